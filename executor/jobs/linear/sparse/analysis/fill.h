/* From the counts of a minimum degree ordering to the sizes that a plan needs. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_FILL_H
#define MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_FILL_H

#include "jobs/linear/sparse/analysis.h"
#include "jobs/linear/sparse/ordering/min_degree.h"

/* `fill` is of A + A' for LU, and of M'M for QR, without the rows that QR stretches. */
void estimate_sizes(struct sparse_model *model, const struct job *job, struct fill fill,
                    enum structure structure, int64_t stretched_rows);

#endif
