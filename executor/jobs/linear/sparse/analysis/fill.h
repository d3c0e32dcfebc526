/* From the counts of a minimum degree ordering to the sizes that a plan needs. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_FILL_H
#define MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_FILL_H

#include "jobs/linear/sparse/analysis.h"
#include "jobs/linear/sparse/ordering/min_degree.h"

/* By each ordering that needs no METIS. One that was not tried has infinite flops. */
struct fills {
    struct fill by_degree, by_levels;
};

/* `fill` is of A + A' for LU, and of M'M for QR, without the rows that QR stretches. */
void estimate_sizes(struct sparse_model *model, const struct job *job, struct fills fills,
                    enum structure structure, int64_t stretched_rows);

#endif
