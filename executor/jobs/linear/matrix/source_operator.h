/* An operator that reads its matrix from a source, a chunk at a time. Nodes share the chunks. */
#ifndef MATFIT_JOBS_LINEAR_MATRIX_SOURCE_OPERATOR_H
#define MATFIT_JOBS_LINEAR_MATRIX_SOURCE_OPERATOR_H

#include "jobs/linear/matrix/reader.h"

struct source_operator {
    struct linear_operator base;
    struct block_reader reader; /* of the source, with the scaling */
    struct checkpoint *checkpoint;
    bool by_rows; /* the chunk's columns are the rows, conjugated */
    struct view chunk;
    struct sparse_rows sparse;
    int64_t chunk_first, chunk_version; /* what the chunk holds, which is not read again */
};

struct operator_choices {
    enum element type;
    int64_t least_lines; /* in a chunk */
    int64_t band_rows;   /* for an operator with bands */
    bool sparse;         /* a sparse source stays so */
    struct view spare;   /* optional: memory that is free during visits, and may hold the chunk */
};

/* The reader has the source, or NULL in a plan. Call source_operator_start before a visit. */
void source_operator_take(struct source_operator *matrix, const struct matrix_info *info,
                          struct block_reader reader, struct scaling *scaling,
                          struct operator_choices choices, struct arena *arena);
void source_operator_start(struct source_operator *matrix, const struct run *run);

#endif
