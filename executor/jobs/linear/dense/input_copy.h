/* An input in memory, as a source: A, which refinement reads at every step, or a B that is stored
 * by rows and solved by blocks of columns. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_INPUT_COPY_H
#define MATFIT_JOBS_LINEAR_DENSE_INPUT_COPY_H

#include "jobs/linear/matrix/reader.h"

struct input_copy {
    struct source source;
    const struct source *original;
    bool by_rows;
    struct view lines; /* by rows, it is the adjoint */
};

void input_copy_layout(struct input_copy *copy, const struct input *input, enum element type,
                       const char *name, struct arena *arena);

/* Besides the usual statuses it returns STATUS_MUST_STOP. */
int input_copy_fill(const struct input_copy *copy, const struct block_reader *reader,
                    struct run *run);

#endif
