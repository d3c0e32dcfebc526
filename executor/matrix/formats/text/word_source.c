#include "matrix/formats/text/word_source.h"

#include "matrix/formats/text/cell.h"

enum { NUMBERS_AT_ONCE = 8192 };

struct word_source {
    struct source source;
    struct data_file file;
    struct stored_array array;
    json_t *words;
};

int word_source_check_use(const struct reading *reading)
{
    const struct input_spec *spec = &reading->spec;
    if (reading->labels == LABELS_ALONE && !spec->columns.count && !spec->ignore.count)
        return STATUS_OK;
    return fail(STATUS_INPUT,
                "%s: holds strings, which are not numeric; only a whole input of labels may",
                spec->path);
}

static int give(const struct source *source, int64_t row, struct span text, label_sink *sink,
                void *context)
{
    struct label label;
    struct cell cell = cell_trimmed((struct cell){text.at, text.end, .quoted = true});
    if (memchr(cell.at, '\0', cell.end - cell.at) || memchr(cell.at, '\n', cell.end - cell.at))
        return fail(STATUS_INPUT, "%s: the label in row %jd holds a line break or a zero byte",
                    source->name, (intmax_t)row + 1);
    enum cell_kind kind = cell_label(cell, (struct notation){'.', false}, &label);
    if (kind == CELL_EMPTY || kind == CELL_MISSING)
        return fail(STATUS_INPUT, "%s: the label in row %jd is '%.*s'; every label must be given",
                    source->name, (intmax_t)row + 1, QUOTED(cell));
    return sink(context, &label);
}

/* From UTF-32. UTF-8 is never longer. */
static struct span as_utf8(char *text, struct dtype dtype)
{
    char *to = text;
    for (const char *at = text; at < text + dtype.size; at += 4) {
        uint32_t code;
        memcpy(&code, at, sizeof code);
        code = dtype.swapped ? __builtin_bswap32(code) : code;
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *to++ = (char)(more ? 0xff80U >> more | code >> 6 * more : code);
        while (more--)
            *to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    return (struct span){text, to};
}

static int read_strings(const struct source *source, int64_t row, int64_t count, label_sink *sink,
                        void *context, void *buffer)
{
    const struct word_source *self = (const struct word_source *)source;
    struct dtype dtype = self->array.dtype;
    int64_t step = (int64_t)(SOURCE_BUFFER_BYTES - 2 * FILE_ALIGN) / dtype.size;
    for (int64_t end = row + count; row < end;) {
        int64_t run = min64(step, end - row);
        char *data;
        TRY(data_file_read(&self->file, self->array.offset + row * dtype.size, run * dtype.size,
                           buffer, &data));
        for (; run--; row++, data += dtype.size) {
            struct span text =
                dtype.kind == 'U' ? as_utf8(data, dtype) : (struct span){data, data + dtype.size};
            while (text.end > text.at && !text.end[-1])
                text.end--;
            TRY(give(source, row, text, sink, context));
        }
    }
    return STATUS_OK;
}

static int read_numbered(const struct source *source, int64_t row, int64_t count, label_sink *sink,
                         void *context, void *buffer)
{
    const struct word_source *self = (const struct word_source *)source;
    double numbers[NUMBERS_AT_ONCE];
    for (int64_t end = row + count; row < end;) {
        struct view run = view_of(numbers, REAL64, min64(NUMBERS_AT_ONCE, end - row), 1);
        TRY(source_read_block(source->inner, row, 0, run, false, buffer));
        for (int64_t i = 0; i < run.rows; i++, row++) {
            const char *word = json_string_value(json_array_get(self->words, (size_t)numbers[i]));
            if (!word)
                return fail(STATUS_INPUT, "%s: the label in row %jd is not UTF-8 text",
                            source->name, (intmax_t)row + 1);
            TRY(give(source, row, (struct span){word, word + strlen(word)}, sink, context));
        }
    }
    return STATUS_OK;
}

static void close_words(struct source *source)
{
    struct word_source *self = (struct word_source *)source;
    data_file_close(&self->file);
    json_decref(self->words);
}

int word_source_of_strings(struct source **source, struct data_file *file,
                           const struct stored_array *array, const char *name)
{
    static const struct source_ops ops = {.read_words = read_strings, .close = close_words};
    struct word_source made = {
        {.ops = &ops, .info = stored_info(array), .name = name}, *file, .array = *array};
    *file = (struct data_file){0};
    return source_create(source, &made, sizeof made);
}

int word_source_of_numbers(struct source **source, json_t *words)
{
    static const struct source_ops ops = {.read_words = read_numbered, .close = close_words};
    struct word_source made = {**source, .words = json_incref(words)};
    made.source.ops = &ops;
    made.source.inner = *source;
    return source_create(source, &made, sizeof made);
}
