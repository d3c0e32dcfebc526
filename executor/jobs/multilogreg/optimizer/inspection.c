#include "jobs/multilogreg/optimizer/inspection.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/data/sample.h"
#include "jobs/multilogreg/objective/precise.h"
#include "jobs/multilogreg/optimizer/reference_level.h"

#include <math.h>
#include <string.h>

/* Flags that stay apart when the nodes' are added. */
enum { POSITIVE = 1, NEGATIVE = 1 << 20 };
enum { FIRST_SAMPLE_ROWS = 4096 };

/* A class that overlaps another has rows near the boundary, and each adds up to 1/4. */
#define LEAST_CLASS_CURVATURE 0.02

/* Of a feature's nonzeros: the count, and the count and the sum of the logs of the lesser ones. */
struct sizes {
    double count, lesser, logs;
};

struct tally {
    struct inspection *inspection;
    const struct shape *shape;
    const double *weights; /* NULL once every class has shown some curvature */
    double *signs;         /* a model of flags: the signs that a feature has in a class */
    struct sizes *sizes;
    double *greatest; /* for each feature, the log of its greatest size */
};

void inspection_take(struct inspection *self, const struct shape *shape, struct arena *arena)
{
    *self = (struct inspection){0};
    self->typical_squares = arena_take(arena, IN_HOST, "typical sizes of features",
                                       (shape->features + 2 * shape->classes) * sizeof(double));
    if (!self->typical_squares)
        return;
    self->curvatures = self->typical_squares + shape->features;
    self->line = self->curvatures + shape->classes;
}

/* Sizes within 1% of the greatest count as equal to it. */
static void tally_size(struct sizes *sizes, double *greatest, double size)
{
    if (!sizes->count || size > *greatest + 0.01) {
        sizes->logs += sizes->count ? (sizes->count - sizes->lesser) * *greatest : 0;
        sizes->lesser = sizes->count;
        *greatest = size;
    } else if (size < *greatest - 0.01) {
        sizes->logs += size;
        sizes->lesser++;
    }
    sizes->count++;
}

static void tally_row(void *context, struct row row)
{
    const struct tally *tally = context;
    const struct shape *shape = tally->shape;
    for (int64_t at = 0; at < row.count; at++) {
        int64_t col = row_column(row, at);
        double value = row_value(row, at), *signs = &tally->signs[col * shape->stride + row.label];
        if (value == 0)
            continue;
        *signs = (int)*signs | (value > 0 ? POSITIVE : NEGATIVE);
        tally_size(&tally->sizes[col], &tally->greatest[col], log(fabs(value)));
    }
    if (!tally->weights)
        return;
    double *p = tally->inspection->line;
    row_scores(shape, row, tally->weights, p);
    scores_to_probabilities(shape->classes, row.label, p);
    for (int64_t k = 0; k < shape->classes; k++)
        tally->inspection->curvatures[k] += row.weight * p[k] * (1 - p[k]);
}

/* If no class has both signs of a feature, and not all have the same sign, then its coefficients
 * can grow without end in a way that lowers some rows' losses and raises none. */
static bool separates(const double *signs, int64_t classes)
{
    int64_t positives = 0, negatives = 0;
    for (int64_t k = 0; k < classes; k++) {
        bool positive = (int64_t)signs[k] % NEGATIVE, negative = signs[k] >= NEGATIVE;
        if (positive && negative)
            return false;
        positives += positive;
        negatives += negative;
    }
    return positives < classes && negatives < classes;
}

static int tally_sample(struct tally *tally, const struct objective *objective, int64_t every)
{
    struct inspection *self = tally->inspection;
    const struct shape *shape = tally->shape;
    const struct rows *rows = objective->pass->rows;
    memset(tally->signs, 0, (objective->length + 3 * shape->features) * sizeof(double));
    memset(self->curvatures, 0, shape->classes * sizeof(double));
    TRY(sample_rows(rows, every, tally_row, tally));
    TRY(ranks_sum(rows->run->ranks, tally->signs, objective->length + 3 * shape->features, REAL64));
    TRY(ranks_sum(rows->run->ranks, self->curvatures, shape->classes, REAL64));
    bool curved = true;
    for (int64_t k = 0; tally->weights && k < shape->classes; k++)
        curved = curved && self->curvatures[k] > LEAST_CLASS_CURVATURE * rows->weighting.least;
    if (curved)
        tally->weights = NULL;
    self->separating_feature = -1;
    for (int64_t col = shape->features - 1; objective->reg == 0 && col >= 0; col--)
        if (survey_raw_squares(objective->survey, col) > 0 &&
            separates(tally->signs + col * shape->stride, shape->classes))
            self->separating_feature = col;
    self->separable = !curved || self->separating_feature >= 0;
    return STATUS_OK;
}

int inspection_run(struct inspection *self, const struct objective *objective, const double *point,
                   double *room)
{
    const struct shape *shape = &objective->shape;
    struct tally tally = {
        self, shape, NULL, room, (struct sizes *)(room + objective->length), self->typical_squares};
    if (objective->reg == 0)
        tally.weights =
            objective_weights(objective, point, room + objective->length + 3 * shape->features);
    self->separating_category = (struct share){0};
    /* A sample can show that classes overlap, but only all rows can show that they do not. */
    int64_t every = max64(1, shape->rows / FIRST_SAMPLE_ROWS);
    for (;; every = sample_grown(every)) {
        TRY(tally_sample(&tally, objective, every));
        if (!self->separable || every == 1)
            break;
    }
    self->outlying_factor = 0;
    self->spacing = shape->rows / shape->features;
    for (int64_t col = 0; col < shape->features; col++) {
        struct sizes sizes = tally.sizes[col];
        double raw = survey_raw_squares(objective->survey, col);
        double typical = sizes.lesser
                             ? (double)every * sizes.lesser * exp(2 * sizes.logs / sizes.lesser)
                         : sizes.count ? raw
                                       : 0;
        double factor = sizes.count ? sqrt(raw / typical) : 0;
        self->typical_squares[col] = typical;
        if (raw > 0)
            self->spacing = min64(self->spacing, every * (int64_t)sizes.count);
        if (factor > self->outlying_factor) {
            self->outlying_factor = factor;
            self->outlying_feature = col;
        }
    }
    for (; objective->reg == 0 && !self->separable; every = sample_grown(every)) {
        TRY(reference_level_find(objective, every, room, self->line, &self->separating_category));
        self->separable = every == 1 && self->separating_category.count;
        if (!self->separating_category.count)
            break;
    }
    self->done = true;
    return STATUS_OK;
}
