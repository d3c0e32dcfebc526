#include "matrix/formats/matlab/variable.h"

enum { MI_MATRIX = 14, MI_COMPRESSED = 15 };
enum { CLASS_SPARSE = 5, CLASS_UINT64 = 15, FLAG_LOGICAL = 0x200, FLAG_COMPLEX = 0x800 };

int mat_variable_damaged(const struct mat_variable *variable)
{
    return fail(STATUS_INPUT, "%s: is truncated or damaged near byte %ju",
                variable->stream.file->path, (uintmax_t)variable->stream.offset);
}

static int take(struct mat_variable *variable, void *to, uint64_t bytes)
{
    uint64_t got;
    TRY(byte_stream_read(&variable->stream, to, bytes, &got));
    return got == bytes ? STATUS_OK : mat_variable_damaged(variable);
}

static uint32_t word_of(const struct mat_variable *variable, uint32_t stored)
{
    return variable->swapped ? __builtin_bswap32(stored) : stored;
}

static int take_tag(struct mat_variable *variable, struct mat_element *element)
{
    uint32_t words[2];
    TRY(take(variable, words, sizeof words));
    uint32_t first = word_of(variable, words[0]);
    *element = (struct mat_element){first & 0xffff, first >> 16, .is_small = first >> 16};
    if (element->is_small)
        memcpy(element->small, &words[1], sizeof element->small);
    else
        element->bytes = word_of(variable, words[1]);
    return element->is_small && element->bytes > 4 ? mat_variable_damaged(variable) : STATUS_OK;
}

/* Reads an element. One that is too long is left unread, with *bytes past the capacity. */
static int take_short(struct mat_variable *variable, void *to, uint32_t capacity, uint32_t *bytes)
{
    struct mat_element element;
    TRY(take_tag(variable, &element));
    *bytes = element.bytes;
    if (element.is_small)
        memcpy(to, element.small, element.bytes);
    if (element.is_small || element.bytes > capacity)
        return STATUS_OK;
    return take(variable, to, round_up(element.bytes, 8));
}

static int take_head(struct mat_variable *variable)
{
    uint32_t words[2] = {0}, bytes;
    TRY(take_short(variable, words, sizeof words, &bytes));
    uint32_t flags = word_of(variable, words[0]), class = flags & 0xff;
    if (bytes != sizeof words || class < CLASS_SPARSE || class > CLASS_UINT64)
        return STATUS_OK;
    variable->sparse = class == CLASS_SPARSE;
    variable->is_complex = flags & FLAG_COMPLEX;
    variable->logical = flags & FLAG_LOGICAL;
    TRY(take_short(variable, words, sizeof words, &bytes));
    if (bytes != sizeof words)
        return STATUS_OK;
    variable->rows = word_of(variable, words[0]);
    variable->cols = word_of(variable, words[1]);
    TRY(take_short(variable, variable->name, sizeof variable->name, &bytes));
    /* MATLAB keeps data of its own in a variable with no name. */
    variable->is_matrix = bytes && bytes < sizeof variable->name;
    variable->name[variable->is_matrix ? bytes : 0] = '\0';
    return STATUS_OK;
}

int mat_variable_open(struct mat_variable *variable, const struct file *file, uint64_t offset,
                      bool swapped, char *coded)
{
    struct mat_element element;
    struct byte_stream *stream = &variable->stream;
    *variable = (struct mat_variable){{file, .offset = offset, .coded = coded}, .swapped = swapped};
    TRY(file_size(file, &stream->end));
    TRY(take_tag(variable, &element));
    variable->next = stream->offset + element.bytes;
    if (element.is_small || variable->next > stream->end)
        return mat_variable_damaged(variable);
    stream->end = variable->next;
    if (element.type == MI_COMPRESSED) {
        stream->coding = CODING_ZLIB;
        TRY(take_tag(variable, &element));
    }
    return element.type == MI_MATRIX && element.bytes ? take_head(variable) : STATUS_OK;
}

int mat_variable_next(struct mat_variable *variable, struct mat_element *element,
                      struct dtype *dtype)
{
    static const char *const codes[] = {"",   "i1", "u1", "i2", "u2", "i4", "u4",
                                        "f4", "",   "f8", "",   "",   "i8", "u8"};
    TRY(take_tag(variable, element));
    if (element->type >= COUNT_OF(codes) || !dtype_parse(codes[element->type], dtype))
        return mat_variable_damaged(variable);
    dtype->swapped = variable->swapped;
    return STATUS_OK;
}

int mat_variable_copy(struct mat_variable *variable, const struct mat_element *element,
                      struct spool *to)
{
    if (element->is_small)
        TRY(spool_put(to, element->small, element->bytes));
    for (uint64_t done = 0; !element->is_small && done < element->bytes; done += to->used) {
        TRY(spool_flush(to));
        to->used = min64(to->capacity, element->bytes - done);
        TRY(take(variable, to->buffer, to->used));
    }
    char padding[8];
    uint64_t got;
    TRY(byte_stream_read(&variable->stream, padding, element->is_small ? 0 : -element->bytes % 8,
                         &got));
    return spool_finish(to);
}

int mat_variable_finish(struct mat_variable *variable)
{
    char more;
    uint64_t got;
    TRY(byte_stream_read(&variable->stream, &more, 1, &got));
    return got ? mat_variable_damaged(variable) : STATUS_OK;
}
