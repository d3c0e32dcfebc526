/* As much of a sparse matrix's pattern as fits in some memory, and what one pass shows of the rest.
 */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_SAMPLE_H
#define MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_SAMPLE_H

#include "jobs/linear/sparse/analysis/peel.h"

struct sample {
    /* The whole pattern; or of a square matrix, all that peeling leaves, or a compact part of its
     * graph; of a tall one, all rows of its first rare columns; of a wide one, its first rows. A
     * part numbers its columns as it meets them. */
    int64_t rows, *starts;
    int32_t *columns;
    int64_t peeled_rows;

    uint64_t asymmetry;
    int64_t positive_pivots; /* on a real diagonal */
    int64_t longest;         /* row that is not dense */
    int64_t dense_rows, dense_entries;
    int64_t bandwidth;     /* of the other rows */
    int64_t wrapping_rows; /* those with an entry in the top right corner */
    int64_t shared_cols;   /* of a tall matrix's part: those with entries outside it too */

    /* For a square matrix's part. The share of all rows that are like it; and the share of the
     * others, each counted by how much less it is tied. */
    double alike, others;
    double largest_component, mean_component; /* in rows; the mean is over rows */
};

/* Free the sample whatever the status. The first takes all that `peeled` leaves, or with NULL the
 * whole. The second, in part.c, takes that share of the matrix. */
int sample_take(struct sample *sample, const struct source *source, const struct peeled *peeled);
int sample_take_part(struct sample *sample, const struct source *source, double share,
                     const char *folder);
void sample_free(struct sample *sample);

/* What both start with: room for so many rows and entries, and the facts of each run of rows. */
int sample_start(struct sample *sample, const struct source *source, int64_t rows, int64_t nnz);
void sample_note(struct sample *sample, const struct csr *run, int64_t first_row);

/* Of the entries in the sample's first rows, the share that leads to other rows. */
double sample_leaving_share(const struct sample *sample, int64_t rows);

#endif
