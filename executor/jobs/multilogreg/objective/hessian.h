/* Factors of the sum over rows of (diag p - p p^T) (x) x x^T, for a sample of the rows x. With p
 * the row's probabilities that is the Hessian in original units, and a sample's is never larger
 * than the whole one. Its columns go by class, then by feature, with any intercept last. */
#ifndef MATFIT_JOBS_MULTILOGREG_OBJECTIVE_HESSIAN_H
#define MATFIT_JOBS_MULTILOGREG_OBJECTIVE_HESSIAN_H

#include "jobs/multilogreg/objective/objective.h"
#include "jobs/multilogreg/objective/triangle.h"

enum { HESSIAN_MOST_ORDER = 1024 };

/* A feature has outliers if its norm is this many times its typical norm. */
#define MOST_OUTLYING_FACTOR 1e3

/* The most work on a sample that may not be needed, by Cholesky and by QR. */
#define CHEAP_HESSIAN_FLOPS 3e10
#define MOST_CHEAP_QR_FLOPS 3e11

/* The iterations that L-BFGS or TRON gets before slow progress hands over to Newton's method. */
enum { ITERATIONS_BEFORE_NEWTON = 30 };

enum hessian_kind {
    HESSIAN_WHOLE,        /* with the penalty, divided by `every` */
    HESSIAN_OVERLAP_RANK, /* p is uniform over the label and the classes that are not ruled out */
    HESSIAN_FEATURES,     /* X^T X, of order `width`, with `ridge` */
    HESSIAN_UNCERTAIN,    /* the same, without the rows with an outlier and a class ruled out */
    HESSIAN_FEATURE_RANK, /* X^T X, for hessian_rank_features */
};

struct hessian {
    const struct objective *objective;
    struct triangle_factor factor;
    int64_t width; /* features, and any intercept */
    enum hessian_kind kind;
    int64_t every;
    int64_t classes; /* 2 for the kinds of X alone, which come last */
    const double *weights;
    /* The caller sets these: what the penalty adds to X^T X; the probability up to which a class is
     * ruled out; and for each feature, its sum of squares without outliers. */
    double ridge, ruled_out;
    const double *typical_squares;
    double *probabilities, *line;
    /* The kinds that find a rank scale each row to a largest entry of 1, unless `unscaled`. These
     * are the greatest of those entries and of their inverses. */
    bool unscaled;
    double extremes[2];
    /* For the sample `ranked_every`: X's rank, and which features repeat earlier ones. */
    int64_t ranked_every, feature_rank;
    bool dependent[HESSIAN_MOST_ORDER + 1];
};

/* The order of the largest factor that training uses: the Hessian's if that is used whole, else
 * that of X^T X, or 0 if that too is large. */
int64_t hessian_order(const struct shape *shape, const struct spec_params *params);
bool hessian_is_small(const struct shape *shape, const struct spec_params *params);
/* A penalised run with a `moi` too small for that handover takes no memory for the Hessian. */
bool hessian_is_whole(const struct shape *shape, const struct spec_params *params);

void hessian_take(struct hessian *self, const struct objective *objective, struct arena *arena);

/* The `every` of the largest sample that Cholesky factors in about that many flops. A sample has
 * at least a few rows for each feature. */
int64_t hessian_sample_within(const struct shape *shape, const struct spec_params *params,
                              double flops);
double hessian_row_flops(const struct shape *shape, const struct spec_params *params);

/* Collective. It tries Cholesky and then QR, but if QR would take more than `most_flops`, it leaves
 * the factor's rank at -1. `weights` is a model in original units. */
int hessian_factor(struct hessian *self, enum hessian_kind kind, const double *weights,
                   int64_t every, double most_flops);

/* Collective. The rank of HESSIAN_OVERLAP_RANK on all rows, or -1; it need not find more than
 * `enough`. It replaces the factor. */
int hessian_rank_overlap(struct hessian *self, int64_t enough, double most_flops, int64_t *rank);

/* Collective. Sets feature_rank for that sample, or to -1, and may replace the factor. */
int hessian_rank_features(struct hessian *self, int64_t every, double most_flops);

#endif
