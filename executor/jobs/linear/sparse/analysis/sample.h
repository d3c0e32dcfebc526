/* As much of a sparse matrix's pattern as fits in some memory, and what one pass shows of the rest.
 */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_SAMPLE_H
#define MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_SAMPLE_H

#include "jobs/linear/sparse/csr.h"

struct sample {
    /* The whole pattern; or of a square matrix, the rows that a breadth-first search reaches first;
     * of a tall one, all rows of its first rare columns; of a wide one, its first rows. A part
     * numbers its columns as it meets them. */
    int64_t rows, *starts;
    int32_t *columns;

    uint64_t asymmetry;
    int64_t positive_pivots; /* on a real diagonal */
    int64_t dense_rows, dense_entries;
    int64_t bandwidth;   /* of the other rows */
    int64_t shared_cols; /* of a tall matrix's part: those with entries outside it too */
};

/* `share` is how much of the matrix to take. Free the sample whatever the status. */
int sample_take(struct sample *sample, const struct source *source, double share,
                const char *folder);
void sample_free(struct sample *sample);

#endif
