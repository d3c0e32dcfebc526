/* An input after ingest: binary, checked, and readable anywhere, from several threads at once.
 * Values are finite: a reader that meets NaN or Inf fails with STATUS_INPUT and says where. */
#ifndef MATFIT_MATRIX_SOURCE_H
#define MATFIT_MATRIX_SOURCE_H

#include "base/ranks.h"
#include "base/view.h"
#include "matrix/column_map.h"

#include <stdbool.h>
#include <stdint.h>

/* BY_BOTH: whole rows and whole columns are equally cheap, as for a generator. */
enum source_order { BY_ROWS, BY_COLUMNS, BY_BOTH };

struct matrix_info {
    int64_t rows, cols;
    int64_t nnz;         /* rows x cols when dense */
    int64_t max_row_nnz; /* at most cols */
    int64_t classes;     /* distinct labels, when it is or carries a label column; else 0 */
    enum element type;   /* the narrowest that holds its values */
    enum source_order order;
    bool sparse;         /* then order is BY_ROWS */
    bool symmetric;      /* A = A', by its file's format */
    bool is_vector;      /* one-dimensional, or one column of text */
    bool carries_target; /* labels or a right-hand side come with the rows, outside `cols` */
    bool estimated;      /* from a sample or a declaration: ingest may correct it */
    bool generated;
    uint64_t read_bytes;     /* from disk, for one pass over the source */
    double read_cpu_seconds; /* on one core, for one pass: generating or converting */
    uint64_t parse_bytes;    /* text that ingest parses first */
    /* When each node holds only the rows that it parsed, the most that any has; otherwise 0. */
    int64_t share_rows, share_nnz;
};

/* Rows in compressed form. Columns ascend within a row, without repeats. */
struct sparse_rows {
    int64_t max_rows, max_nnz; /* capacity, set by the caller; max_nnz >= max_row_nnz */
    enum element type;         /* set by the caller */
    int64_t rows;              /* how many were read */
    int64_t *starts;           /* rows + 1 of them, from 0 */
    int32_t *columns;
    void *values;
};

/* Each concurrent reader brings a page-aligned buffer of this size, from the arena. */
#define SOURCE_BUFFER_BYTES ((uint64_t)2 << 20)
#define SOURCE_LENDING_SLACK ((uint64_t)8 << 10)

/* Checksums of the names that a header gives the matrix's columns; zero without a header. */
struct name_checksums {
    uint64_t in_order, any_order;
};

/* For the matrix's column `col`. */
void name_checksums_add(struct name_checksums *sums, const char *name, size_t length, int64_t col);

struct source;
struct label;

typedef int label_sink(void *context, const struct label *label);

struct source_ops {
    int (*read_block)(const struct source *source, int64_t row, int64_t col, struct view to,
                      bool transposed, void *buffer);
    /* Optional, for whole lines or a run within one, in info.type: reads them with no copy, as
     * the columns of `lines`. Its data comes in as a page-aligned buffer with SOURCE_LENDING_SLACK
     * to spare, and goes out somewhere within. Lines are rows in order BY_ROWS, else columns. */
    int (*lend_lines)(const struct source *source, int64_t line, int64_t at, struct view *lines);
    int (*read_sparse)(const struct source *source, int64_t row, struct sparse_rows *to,
                       void *buffer);
    int (*read_labels)(const struct source *source, int64_t row, int64_t count, int32_t *to,
                       void *buffer);
    /* Only within ingest, for a column of strings: gives the sink each row's label. */
    int (*read_words)(const struct source *source, int64_t row, int64_t count, label_sink *sink,
                      void *context, void *buffer);
    /* Optional: releases what the source holds. */
    void (*close)(struct source *source);
};

/* The first member of each kind of source. */
struct source {
    const struct source_ops *ops;
    struct matrix_info info;
    const char *name; /* for messages */
    /* For labels: info.classes of them, in ascending order. class_values is NULL for words. */
    const char *const *class_names;
    const double *class_values;
    struct name_checksums column_names;
    const struct column_map *columns; /* may be NULL */
    struct share held;    /* with info.share_rows, the only rows that this node can read */
    struct source *inner; /* another that this one reads, and that closes with it; or NULL */
};

/* For a message, after the word "column": the number and name that the file gives column `col`. */
static inline struct column_text source_column_text(const struct source *source, int64_t col)
{
    return matrix_column_text(source ? source->columns : NULL, col);
}

/* This node's rows, in a job that shares them out. */
static inline struct share source_share(const struct source *source, const struct ranks *ranks)
{
    return source->info.share_rows ? source->held : ranks_share(ranks, source->info.rows);
}

struct matrix_info dense_info(int64_t rows, int64_t cols, enum element type,
                              enum source_order order);

/* Copies a kind's struct, of `bytes`, to the heap. If that fails, it closes it. */
int source_create(struct source **source, void *filled, size_t bytes);

/* Replaces a source by one that is alike but for its `ops`, and has it for `inner`. */
int source_wrap(struct source **source, const struct source_ops *ops);

/* Closes it, if there is one, and leaves NULL. */
void source_close(struct source **source);

/* Fills `to`, in its element type, with the block whose first entry is (row, col). With
 * `transposed`, each column of `to` is a row of the source. Every source has it, a sparse one too.
 * It runs in the calling thread, and is fast when the block is a run of whole lines in info.order.
 */
static inline int source_read_block(const struct source *source, int64_t row, int64_t col,
                                    struct view to, bool transposed, void *buffer)
{
    return source->ops->read_block(source, row, col, to, transposed, buffer);
}

/* Of such a block, by the source's rows and columns. */
static inline struct view block_part(struct view to, bool transposed, int64_t row, int64_t col,
                                     int64_t rows, int64_t cols)
{
    return transposed ? view_block(to, col, row, cols, rows) : view_block(to, row, col, rows, cols);
}

/* As many rows from `row` on as fit, and at least one. Sparse sources only. */
static inline int source_read_sparse(const struct source *source, int64_t row,
                                     struct sparse_rows *to, void *buffer)
{
    return source->ops->read_sparse(source, row, to, buffer);
}

/* Each row's index into class_names. Only the target of a multilogreg job has it. */
static inline int source_read_labels(const struct source *source, int64_t row, int64_t count,
                                     int32_t *to, void *buffer)
{
    return source->ops->read_labels(source, row, count, to, buffer);
}

/* A read_block for such a source. It gives a label's value, or for words its class from 1. */
int labels_read_block(const struct source *source, int64_t row, int64_t col, struct view to,
                      bool transposed, void *buffer);

#endif
