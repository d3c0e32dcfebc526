/* A file's format: from its .mtd file, its first bytes, or else its name. */
#include "matrix/formats/foreign.h"
#include "matrix/formats/formats.h"
#include "matrix/formats/matlab/mat5.h"
#include "matrix/formats/numpy/npy_header.h"
#include "matrix/formats/text/words.h"
#include "matrix/number.h"
#include "matrix/staging/files/byte_stream.h"
#include "matrix/staging/files/parts.h"
#include "matrix/staging/mtd.h"
#include "spec/input.h"

#include <stdlib.h>
#include <strings.h>

enum { HEAD_BYTES = 64 << 10 };

static enum input_format binary_format(struct span head)
{
    /* HDF5's signature follows any user block, such as MATLAB's. */
    for (int64_t offset = 0; offset < HEAD_BYTES; offset = max64(512, 2 * offset))
        if (begins(head, offset, "\x89HDF\r\n\x1a\n"))
            return FORMAT_HDF5;
    if (begins(head, 0, "PAR1\x15"))
        return FORMAT_PARQUET;
    if (begins(head, 0, MAT5_MAGIC))
        return FORMAT_MAT5;
    return begins(head, 0, NPY_MAGIC) ? FORMAT_NPY : begins(head, 0, "PK\3\4") ? FORMAT_NPZ : 0;
}

/* Whether some line's first word, or its second, is index:value. */
static bool looks_like_libsvm(const char *at, const char *end)
{
    for (; at < end; at += strcspn(at, "\r\n") + 1) {
        const char *line_end = at + strcspn(at, "\r\n#");
        for (int i = 0; i < 2; i++) {
            struct span word = word_at(skip_blanks(at, line_end), line_end);
            int64_t index;
            double value;
            const char *colon = index_parse(word.at, &index);
            if (begins(word, 0, "qid:") ||
                (colon && *colon == ':' &&
                 number_parse(colon + 1, word.end, '.', &value) == word.end))
                return true;
            at = word.end;
        }
    }
    return false;
}

static enum input_format text_format(struct span head, enum input_format named)
{
    const char *first = head.at + (begins(head, 0, "\xef\xbb\xbf") ? 3 : 0);
    first += strspn(first, " \t\r\n");
    if (*first == '%' && !strncasecmp(first + strspn(first, "%"), "MatrixMarket", 12))
        return FORMAT_MTX;
    if (formats[named].is_text)
        return named;
    return looks_like_libsvm(first, head.end) ? FORMAT_LIBSVM : FORMAT_CSV;
}

static int judge_head(struct input_spec *spec, const char *part, struct span head, bool compressed)
{
    enum input_format named = format_from_name(spec->path), binary = binary_format(head);
    named = named ? named : format_from_name(part);
    if (binary && compressed)
        return fail(STATUS_INPUT, "%s: is a compressed binary file; decompress it", spec->path);
    if (formats[spec->format].is_text)
        return refuse_unless_text(spec, head);
    /* `format: mat` stands for either of MATLAB's. */
    spec->format = spec->format && binary != FORMAT_MAT5 ? spec->format : binary;
    if (!spec->format && (named == FORMAT_RAW || named == FORMAT_NPY || named == FORMAT_PARQUET)) {
        spec->format = named;
        return spec->rows ? STATUS_OK : refuse_foreign(spec, head);
    }
    if (spec->format)
        return STATUS_OK;
    spec->format = text_format(head, named);
    return refuse_unless_text(spec, head);
}

static int look_into(struct input_spec *spec, const char *path, char *buffer)
{
    struct byte_stream stream;
    uint64_t got = 0;
    char *head = buffer + CODED_BYTES;
    int status = byte_stream_open(&stream, path, buffer);
    if (!status)
        status = byte_stream_read(&stream, head, HEAD_BYTES, &got);
    head[got] = '\0';
    if (!status)
        status =
            judge_head(spec, path, (struct span){head, head + got}, stream.coding != CODING_NONE);
    byte_stream_close(&stream);
    return status;
}

static int identify_path(struct input_spec *spec)
{
    struct parts parts;
    char *buffer = aligned_alloc(FILE_ALIGN, CODED_BYTES + HEAD_BYTES + FILE_ALIGN);
    if (!buffer)
        return fail_errno(STATUS_SYSTEM, "%s: cannot open", spec->path);
    int status = parts_of_input(&parts, spec), first = 0;
    while (!status && first + 1 < parts.count && !parts.items[first].bytes)
        first++;
    if (!status)
        status = look_into(spec, parts.items[first].path, buffer);
    if (!status && parts.count > 1 && !formats[spec->format].has_parts)
        status = fail(STATUS_INPUT, "%s: an input of format %s is one file, not several",
                      spec->path, input_format_names[spec->format]);
    if (!status && parts.partitioned && spec->format != FORMAT_PARQUET)
        status = fail(STATUS_INPUT,
                      "%s: folders named KEY=VALUE are read only for Parquet; list the files "
                      "themselves in 'path'",
                      spec->path);
    parts_free(&parts);
    free(buffer);
    return status;
}

static int identify_files(struct input_spec *spec)
{
    if (spec->format != FORMAT_CSR)
        return spec->format == FORMAT_RAW ? STATUS_OK : identify_path(spec);
    const char *paths[] = {spec->values, spec->indptr, spec->indices};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct input_spec array = *spec;
        array.path = paths[i];
        TRY(identify_path(&array));
    }
    return STATUS_OK;
}

int reading_identify(struct reading *reading)
{
    struct input_spec *spec = &reading->spec;
    TRY(refuse_foreign_folder(spec));
    TRY(mtd_apply(reading));
    TRY(identify_files(spec));
    const json_t *base = reading_trained(spec, "index_base");
    const json_t *header = reading_trained(spec, "header");
    if (base && !spec->one_based)
        spec->one_based = json_integer_value(base) ? STATED_YES : STATED_NO;
    if (header && !spec->header)
        spec->header = json_is_true(header) ? STATED_YES : STATED_NO;
    return format_check_keys(spec, spec->format);
}
