/* The first sweep: what standardising and preconditioning need to know of X and the labels. */
#ifndef MATFIT_JOBS_MULTILOGREG_DATA_SURVEY_H
#define MATFIT_JOBS_MULTILOGREG_DATA_SURVEY_H

#include "jobs/multilogreg/data/rows.h"

/* Up to here, correlations between features cost a few passes to find, and save many. */
enum { MOST_CORRELATED_FEATURES = 256 };
enum { SURVEY_PRODUCT_ROWS = 128 };

/* Sums are over the training rows of all nodes, each row by its weight. */
struct survey {
    double *means;
    double *squares; /* for each feature, the sum of (x - mean)^2 */
    double *cubes;   /* and of (x - mean)^3 */
    double
        *products; /* sums of centred products: features x features, below the diagonal; or NULL */
    double *class_rows;
    double weight, held_out_weight;
    int64_t underflowing_feature; /* one whose squares are too small to hold, or -1 */
    /* Each thread's own sums, which last for this phase only. */
    double *partial;
    int64_t partial_length;
    struct rows *rows;
};

void survey_take(struct survey *survey, struct rows *rows, bool correlates, struct arena *arena);
int survey_run(struct survey *survey);

/* The sum of x^2 over all nodes' rows. The column past the last is the intercept's. */
static inline double survey_raw_squares(const struct survey *survey, int64_t col)
{
    if (col == survey->rows->reader.shape.features)
        return survey->weight;
    return survey->squares[col] + survey->weight * (survey->means[col] * survey->means[col]);
}

/* The greatest norm of scale * (x - centre) over the rows x. Both are NULL for x itself.
 */
int survey_longest_row(struct rows *rows, const double *centre, const double *scale, double *norm);

#endif
