/* Sums of magnitudes over host blocks in double precision. A complex magnitude is |re| + |im|. */
#ifndef MATFIT_JOBS_LINEAR_NORMS_H
#define MATFIT_JOBS_LINEAR_NORMS_H

#include "base/view.h"

/* One entry for each column, or each row. NULL leaves that sum out. */
struct sums {
    double *plain, *squared;
    double *scaled; /* rows only: each entry divided by its column's `column_sums` */
};

/* Both add to what is there. */
void sum_columns(struct view block, struct sums sums);
void sum_rows(struct view block, struct sums sums, const double *column_sums);
struct sums sums_from(struct sums sums, int64_t index);

/* The largest of `count`, or NaN if one is. */
double largest(const double *values, int64_t count);

/* Of one column, of any type. NaN spreads. */
double column_max(struct view block, int64_t col);
double column_norm(struct view block, int64_t col);

/* The 2-norm from the two sums; where the squares left double's range, the 1-norm. */
double norm_from_sums(double plain, double squared);

#endif
