/* The random rows W of a summary's sketch: one table of PERIOD columns, repeated, with a random
 * factor for each row of each repeat. Kept factors hold a sketch, so W must never change. */
#ifndef MATFIT_JOBS_LINEAR_MATRIX_SKETCH_H
#define MATFIT_JOBS_LINEAR_MATRIX_SKETCH_H

#include "jobs/linear/matrix/summary.h"

enum { PERIOD = 256 };

typedef double sketch_vector
    __attribute__((vector_size(SKETCH_ROWS * sizeof(double)), aligned(sizeof(double))));

extern double sketch_table[SKETCH_ROWS][PERIOD], sketch_by_rows[PERIOD][SKETCH_ROWS];

/* Fills the table. */
void sketch_prepare(void);
/* The factor of W's row `k` in the repeat that meets `row` of A. */
double sketch_repeat(int64_t row, int k);

#endif
