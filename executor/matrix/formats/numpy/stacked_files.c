#include "matrix/formats/numpy/npy_header.h"
#include "matrix/formats/numpy/numpy.h"
#include "matrix/formats/text/word_source.h"

#include <stdlib.h>

/* Their list is on the heap, so it must be small. */
enum { MAX_STACKED_FILES = 4096 };

struct stacked_files {
    struct source source;
    struct parts parts;
    struct stored_array *arrays;
};

static int open_part(const struct stacked_files *self, int part, struct source **source)
{
    const char *path = self->parts.items[part].path;
    return npy_array_open(source, &(struct data_file){0}, path, &self->arrays[part], path);
}

static int read_part(const struct stacked_files *self, int part, int64_t row, int64_t col,
                     struct view to, bool transposed, void *buffer)
{
    struct source *source;
    TRY(open_part(self, part, &source));
    int status = source_read_block(source, row, col, to, transposed, buffer);
    source_close(&source);
    return status;
}

static int read_words(const struct source *source, int64_t row, int64_t count, label_sink *sink,
                      void *context, void *buffer)
{
    const struct stacked_files *self = (const struct stacked_files *)source;
    int64_t end = row + count, start = 0;
    for (int i = 0; i < self->parts.count && start < end; start += self->arrays[i++].rows) {
        int64_t from = max64(row, start), run = min64(end, start + self->arrays[i].rows) - from;
        struct source *part;
        if (run <= 0)
            continue;
        TRY(open_part(self, i, &part));
        int status = part->ops->read_words(part, from - start, run, sink, context, buffer);
        source_close(&part);
        TRY(status);
    }
    return STATUS_OK;
}

static int read_block(const struct source *source, int64_t row, int64_t col, struct view to,
                      bool transposed, void *buffer)
{
    const struct stacked_files *self = (const struct stacked_files *)source;
    int64_t end = row + (transposed ? to.cols : to.rows), start = 0;
    for (int i = 0; i < self->parts.count && start < end; start += self->arrays[i++].rows) {
        int64_t from = max64(row, start), count = min64(end, start + self->arrays[i].rows) - from;
        if (count > 0)
            TRY(read_part(self, i, from - start, col,
                          transposed ? view_cols(to, from - row, count)
                                     : view_rows(to, from - row, count),
                          transposed, buffer));
    }
    return STATUS_OK;
}

static void close_files(struct source *source)
{
    struct stacked_files *self = (struct stacked_files *)source;
    parts_free(&self->parts);
    free(self->arrays);
}

static int stack(struct stacked_files *self, int part)
{
    struct matrix_info *all = &self->source.info, more = stored_info(&self->arrays[part]);
    if (!part) {
        *all = more;
        return STATUS_OK;
    }
    if (more.cols != all->cols)
        return fail(STATUS_INPUT, "%s: has %jd columns, but %s has %jd; parts are stacked by rows",
                    self->parts.items[part].path, (intmax_t)more.cols, self->parts.items[0].path,
                    (intmax_t)all->cols);
    all->rows = (int64_t)bytes_add(all->rows, more.rows);
    all->nnz = (int64_t)bytes_add(all->nnz, more.nnz);
    all->read_bytes = bytes_add(all->read_bytes, more.read_bytes);
    all->read_cpu_seconds += more.read_cpu_seconds;
    all->is_vector &= more.is_vector;
    all->type = element_of(element_is_complex(all->type) || element_is_complex(more.type),
                           element_is_double(all->type) || element_is_double(more.type));
    return STATUS_OK;
}

/* The first part with rows shows what they all hold. */
static int check_kind(struct stacked_files *self, int part, const struct reading *reading)
{
    static const struct source_ops word_ops = {.read_words = read_words, .close = close_files};
    bool has_strings = npy_has_strings(&self->arrays[part]);
    if (has_strings && !self->source.info.rows) {
        self->source.ops = &word_ops;
        return word_source_check_use(reading);
    }
    if (has_strings != (self->source.ops == &word_ops))
        return fail(STATUS_INPUT, "%s: some parts hold strings and others numbers",
                    self->parts.items[part].path);
    return STATUS_OK;
}

int stacked_files_open(struct reading *reading, struct parts *parts)
{
    static const struct source_ops ops = {.read_block = read_block, .close = close_files};
    const char *name = reading->spec.path;
    if (parts->count > MAX_STACKED_FILES)
        return fail(STATUS_INPUT, "%s: has %d parts; the limit for binary ones is %d", name,
                    parts->count, MAX_STACKED_FILES);
    struct stacked_files made = {{.ops = &ops, .name = name}, .parts = *parts};
    *parts = (struct parts){0};
    TRY(source_create(&reading->matrix, &made, sizeof made));
    struct stacked_files *self = (struct stacked_files *)reading->matrix;
    self->arrays = calloc(self->parts.count, sizeof *self->arrays);
    if (!self->arrays)
        return fail_errno(STATUS_SYSTEM, "%s: cannot open", name);
    for (int i = 0; i < self->parts.count; i++) {
        TRY(in_place_find(&reading->spec, &self->parts.items[i], true, &self->arrays[i]));
        if (self->arrays[i].rows)
            TRY(check_kind(self, i, reading));
        TRY(stack(self, i));
    }
    return STATUS_OK;
}
