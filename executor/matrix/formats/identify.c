/* A file's format: from its .mtd file, its first bytes, or else its name. */
#include "matrix/formats/formats.h"
#include "matrix/formats/numpy/npy_header.h"
#include "matrix/formats/text/words.h"
#include "matrix/number.h"
#include "matrix/staging/files/byte_stream.h"
#include "matrix/staging/files/parts.h"
#include "matrix/staging/mtd.h"

#include <stdlib.h>
#include <strings.h>

enum { HEAD_BYTES = 64 << 10 };

static bool begins(struct span head, int64_t offset, const char *magic)
{
    int64_t length = (int64_t)strlen(magic);
    return head.end - head.at >= offset + length && !memcmp(head.at + offset, magic, length);
}

static enum input_format binary_format(struct span head)
{
    /* HDF5's signature follows any user block, such as MATLAB's. */
    for (int64_t offset = 0; offset < HEAD_BYTES; offset = max64(512, 2 * offset))
        if (begins(head, offset, "\x89HDF\r\n\x1a\n"))
            return FORMAT_HDF5;
    return begins(head, 0, NPY_MAGIC) ? FORMAT_NPY : begins(head, 0, "PK\3\4") ? FORMAT_NPZ : 0;
}

static int refuse_foreign(const struct input_spec *spec, struct span head)
{
    static const char *const known[][2] = {
        {"\xff\xfe", "is UTF-16 text; save it as UTF-8"},
        {"\xfe\xff", "is UTF-16 text; save it as UTF-8"},
        {"MATLAB 5.0", "is a MATLAB file before version 7.3; save it with -v7.3"},
        {"BZh91AY", "is compressed with bzip2; decompress it, or use gzip or zstd"},
        {"\3757zXZ", "is compressed with xz; decompress it, or use gzip or zstd"},
        {"PAR1\x15", "is a Parquet file; save it as CSV or .npy"},
        {"\xd0\xcf\x11\xe0", "is a spreadsheet; save it as CSV"},
        {"version https://git-lfs", "is a Git LFS pointer; fetch the file with git lfs pull"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (begins(head, 0, known[i][0]))
            return fail(STATUS_INPUT, "%s: %s", spec->path, known[i][1]);
    if (begins(head, 257, "ustar") && memchr(head.at, '\0', 257))
        return fail(STATUS_INPUT, "%s: is a tar archive; unpack it", spec->path);
    if (memchr(head.at, '\0', head.end - head.at))
        return fail(STATUS_INPUT,
                    "%s: is neither text nor in a binary format that matfit knows; for bare "
                    "numbers set %s.format: raw, with rows and cols",
                    spec->path, spec->key);
    return STATUS_OK;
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

static int judge_head(struct input_spec *spec, struct span head, bool compressed)
{
    enum input_format named = format_from_name(spec->path), binary = binary_format(head);
    if (binary && compressed)
        return fail(STATUS_INPUT, "%s: is a compressed binary file; decompress it", spec->path);
    if (formats[spec->format].is_text)
        return refuse_foreign(spec, head);
    spec->format = binary;
    if (!binary && (named == FORMAT_RAW || named == FORMAT_NPY))
        spec->format = named;
    if (spec->format)
        return STATUS_OK;
    spec->format = text_format(head, named);
    return refuse_foreign(spec, head);
}

static int look_into(struct input_spec *spec, const char *path, char *buffer)
{
    struct file file;
    struct byte_stream stream = {0};
    uint64_t got = 0;
    char *head = buffer + CODED_BYTES;
    TRY(file_open(&file, path, FILE_INPUT));
    int status = byte_stream_of_file(&stream, &file, buffer);
    if (!status)
        status = byte_stream_read(&stream, head, HEAD_BYTES, &got);
    head[got] = '\0';
    if (!status)
        status = judge_head(spec, (struct span){head, head + got}, stream.coding != CODING_NONE);
    byte_stream_close(&stream);
    file_close(&file);
    return status;
}

static int identify_path(struct input_spec *spec)
{
    struct parts parts;
    char *buffer = aligned_alloc(FILE_ALIGN, CODED_BYTES + HEAD_BYTES + FILE_ALIGN);
    if (!buffer)
        return fail_errno(STATUS_SYSTEM, "%s: cannot open", spec->path);
    int status = parts_list(&parts, spec->path), first = 0;
    while (!status && first + 1 < parts.count && !parts.items[first].bytes)
        first++;
    if (!status)
        status = look_into(spec, parts.items[first].path, buffer);
    parts_free(&parts);
    free(buffer);
    return status;
}

int reading_identify(struct reading *reading)
{
    struct input_spec *spec = &reading->spec;
    TRY(mtd_apply(reading));
    if (spec->format != FORMAT_CSR)
        return spec->format && !formats[spec->format].is_text ? STATUS_OK : identify_path(spec);
    const char *paths[] = {spec->values, spec->indptr, spec->indices};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct input_spec array = *spec;
        array.path = paths[i];
        TRY(identify_path(&array));
    }
    return STATUS_OK;
}
