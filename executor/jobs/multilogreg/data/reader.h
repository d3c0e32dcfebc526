/* Chunks out of the inputs, with labels in the model's order of classes. */
#ifndef MATFIT_JOBS_MULTILOGREG_DATA_READER_H
#define MATFIT_JOBS_MULTILOGREG_DATA_READER_H

#include "base/arena.h"
#include "jobs/multilogreg/data/chunk.h"
#include "matrix/ingest/inputs.h"

/* Rows are dealt out in blocks. A block is one chunk, or several when its rows are unusually long.
 * Each thread reads into slots of its own. */
struct reader {
    struct shape shape; /* of this node's share, from whose start rows are counted */
    int64_t first_row;
    const struct source *matrix, *target; /* without a target, no labels are read */
    int64_t block_rows, block_nnz, blocks;
    int slots_per_thread;
    uint64_t slot_bytes;
    char *slots, *source_buffers;
};

/* With `slots_per_thread` of 2, one can fill while the other is in use. */
void reader_take(struct reader *reader, const struct shape *shape, const struct inputs *inputs,
                 int64_t block_rows, int threads, int slots_per_thread, struct arena *arena);

/* A slot, as room for rows [row, end) of one block. */
struct chunk reader_slot(const struct reader *reader, int thread, int slot, int64_t row,
                         int64_t end);
/* What the thread brings to a source. */
void *reader_buffer(const struct reader *reader, int thread);

/* The first chunk of rows [row, end), which lie in one block. */
int reader_read_rows(const struct reader *reader, int thread, int slot, int64_t row, int64_t end,
                     struct chunk *chunk);
int reader_read_labels(const struct reader *reader, int thread, struct chunk *chunk);

/* The label <= 0 if there is exactly one, else the largest. */
int64_t baseline_of(const struct source *target);

/* Its place among the target's ascending labels. */
int find_label(const struct source *target, struct named_label label, int64_t *place);

/* The baseline goes last, and the others keep their order. */
static inline int64_t class_of_label(int64_t label, int64_t baseline, int64_t classes)
{
    return label == baseline ? classes - 1 : label - (label > baseline);
}

#endif
