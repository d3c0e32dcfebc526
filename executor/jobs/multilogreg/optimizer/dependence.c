/* Conjugate gradients minimise |X d|^2 plus the penalty, from a random d. That takes away d's part
 * along each eigenvector whose eigenvalue they come near, and leaves the rest. So if nothing of d
 * is left, no eigenvalue is smaller than those. Otherwise d is a dependence, and X d tells whether
 * it is exact. */
#include "jobs/multilogreg/optimizer/dependence.h"

#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/data/sample.h"

#include <math.h>
#include <string.h>

/* The length at which nothing of d is left. It is also the chance that a dependence is missed. */
#define NOTHING_LEFT 1e-6
/* Relative to its terms, the most that is left of an exact dependence. */
#define EXACT 1e-14
/* The recurrence for the residual is trusted for so great a drop in its square, and then restarts.
 */
#define TRUSTED_DROP 1e-18

/* A sample's X^T X is at most the whole one. It is tried while it is far cheaper than a sweep. */
enum { SAMPLE_ENTRIES_PER_FEATURE = 16, LEAST_EVERY = 32 };

struct search {
    const struct objective *objective;
    int64_t features, every, products_left;
    double *d, *residual, *direction; /* in original units */
    double *scales;                   /* the diagonal's inverse; 0 for a feature that is left out */
    double *product, *sums;           /* see add_row */
    const double *factor;             /* the v in hand */
    double shift;                     /* what centring adds to each entry of X v */
    double inverse_sum;               /* of the inverses of all Ritz values so far */
    double length, rounding;          /* d's squared length, and an exact dependence's |X d|^2 */
};

static int64_t sums_length(const struct objective *objective)
{
    return round_up(objective->shape.features + 2, 32);
}

void dependence_take(struct near_dependence *self, const struct objective *objective,
                     struct arena *arena)
{
    *self = (struct near_dependence){0};
    self->sums =
        arena_take(arena, IN_HOST, "sums of the search for dependences",
                   (objective->pass->rows->threads - 1) * sums_length(objective) * sizeof(double));
}

static double ridge_of(const struct objective *objective, int64_t col)
{
    return objective_least_penalty(objective) /
           (objective->scales ? objective->scales[col] * objective->scales[col] : 1);
}

/* `sums` has X^T X v, and then the sums of X v and of its squares. */
static void add_row(const struct search *self, struct row row, double *sums)
{
    double entry = self->shift;
#pragma omp simd reduction(+ : entry)
    for (int64_t at = 0; at < row.count; at++)
        entry += row_value(row, at) * self->factor[row_column(row, at)];
    double weighted = row.weight * entry;
    for (int64_t at = 0; at < row.count; at++)
        sums[row_column(row, at)] += weighted * row_value(row, at);
    sums[self->features] += weighted;
    sums[self->features + 1] += weighted * entry;
}

static void add_sampled_row(void *context, struct row row)
{
    const struct search *self = context;
    add_row(self, row, self->product);
}

static int add_chunk(void *context, const struct chunk *chunk, struct chunk_place place)
{
    const struct search *self = context;
    const struct shape *shape = &self->objective->shape;
    double *sums = place.thread ? self->sums + (place.thread - 1) * sums_length(self->objective)
                                : self->product;
    for (int64_t i = 0; i < chunk->rows; i++)
        if (chunk_weight(shape, chunk, i) > 0)
            add_row(self, chunk_row(shape, chunk, i), sums);
    return STATUS_OK;
}

/* Sets `product` to (X^T X + ridge) v, and `squares` to |X v|^2. */
static int multiply(struct search *self, const double *v, double *squares)
{
    const struct objective *objective = self->objective;
    struct rows *rows = objective->pass->rows;
    int64_t features = self->features, length = sums_length(objective);
    double *product = memset(self->product, 0, (features + 2) * sizeof *v);
    self->factor = v;
    self->shift = objective->params->icpt ? -vector_dot(features, objective->survey->means, v) : 0;
    self->products_left--;
    if (self->every > 1) {
        TRY(sample_rows(rows, self->every, add_sampled_row, self));
    } else {
        for (int thread = 1; thread < rows->threads; thread++)
            memset(self->sums + (thread - 1) * length, 0, length * sizeof *v);
        TRY(rows_sweep(rows, (struct visitor){add_chunk, self, true}));
        for (int thread = 1; thread < rows->threads; thread++)
            vector_combine(features + 2, product, 1, product, 1,
                           self->sums + (thread - 1) * length);
    }
    TRY(ranks_sum(rows->run->ranks, product, features + 2, REAL64));
    double sum = objective->params->icpt ? product[features] : 0;
    for (int64_t col = 0; col < features; col++)
        product[col] += ridge_of(objective, col) / (double)self->every * v[col] -
                        objective->survey->means[col] * sum;
    *squares = product[features + 1];
    return STATUS_OK;
}

/* Moves d and its residual by `step` directions. Returns the residual's scaled square. */
static double advance(struct search *self, double step)
{
    const struct objective *objective = self->objective;
    double squares = 0, terms = 0;
    self->length = 0;
    for (int64_t col = 0; col < self->features; col++) {
        double entry = self->d[col] += step * self->direction[col];
        double residual = self->residual[col] -= step * self->product[col];
        squares += self->scales[col] * residual * residual;
        self->length +=
            (objective_feature_squares(objective, col) + ridge_of(objective, col)) * entry * entry;
        terms += survey_raw_squares(objective->survey, col) * entry * entry;
    }
    /* Many exact dependences must not add up to hide a near one, as they could in single. */
    double share =
        objective->shape.type == REAL64 ? 0 : pow(FLT_EPSILON, 2) / fmax(1, self->length);
    self->rounding = fmax(share, EXACT * EXACT) * terms / (double)self->every;
    return squares;
}

static bool is_gone(const struct search *self)
{
    return self->length < NOTHING_LEFT * NOTHING_LEFT;
}

/* From a true residual, until what is left to gain is rounding error. */
static int descend(struct search *self, double squares)
{
    double least = TRUSTED_DROP * squares, kept = 0, slope = 0, unused;
    while (self->products_left > 0 && !is_gone(self) && squares > least &&
           (kept == 0 || squares * self->inverse_sum > self->rounding / 4)) {
        for (int64_t col = 0; col < self->features; col++)
            self->direction[col] =
                self->scales[col] * self->residual[col] + kept * self->direction[col];
        TRY(multiply(self, self->direction, &unused));
        double step = squares / vector_dot(self->features, self->direction, self->product);
        if (!(step > 0 && isfinite(step)))
            break;
        /* The sum is the slope at zero of the polynomial that has multiplied d. */
        slope = 1 + kept * slope;
        self->inverse_sum += step * slope;
        double before = squares;
        squares = advance(self, step);
        kept = squares / before;
    }
    return STATUS_OK;
}

/* An exact dependence among features far from zero, such as timestamps, has rounding errors that
 * could hide a near one. Leaving one of them out takes nothing from X's range. */
static bool leave_out_far_feature(struct search *self)
{
    int64_t farthest = -1;
    double most = 1e4 * self->length;
    for (int64_t col = 0; col < self->features; col++) {
        double term =
            survey_raw_squares(self->objective->survey, col) * self->d[col] * self->d[col];
        farthest = term > most ? col : farthest;
        most = fmax(most, term);
    }
    if (farthest >= 0)
        self->d[farthest] = self->direction[farthest] = self->scales[farthest] = 0;
    return farthest >= 0;
}

static double term_of(const struct search *search, int64_t col)
{
    return objective_feature_squares(search->objective, col) * search->d[col] * search->d[col];
}

static void name_features(struct near_dependence *self, const struct search *search)
{
    double above = INFINITY, least = 0;
    for (int i = 0; i < NAMED_FEATURES; i++) {
        double next = least;
        for (int64_t col = 0; col < search->features; col++)
            next = term_of(search, col) < above ? fmax(next, term_of(search, col)) : next;
        least = fmax(least, 1e-6 * next);
        above = next;
    }
    for (int64_t col = 0; col < search->features && self->named < NAMED_FEATURES; col++)
        if (term_of(search, col) >= above)
            self->features[self->named++] = col;
}

int dependence_measure(struct near_dependence *self, const struct objective *objective,
                       int64_t spacing, double *room)
{
    int64_t features = objective->shape.features;
    struct search search = {.objective = objective,
                            .features = features,
                            .every = spacing / SAMPLE_ENTRIES_PER_FEATURE,
                            .products_left =
                                4 * max64(min64(objective->params->moi, INT32_MAX), 100),
                            .d = room,
                            .residual = room + features,
                            .direction = room + 2 * features,
                            .scales = room + 3 * features,
                            .product = room + 4 * features,
                            .sums = self->sums};
    *self = (struct near_dependence){.sums = self->sums};
    for (int64_t col = 0; col < features; col++) {
        double squares = objective_feature_squares(objective, col);
        search.scales[col] = squares > 0 ? 1 / (squares + ridge_of(objective, col)) : 0;
        search.d[col] = (4 * random_unit(1, col) - 2) * sqrt(search.scales[col]);
        search.direction[col] = 0;
    }
    for (double before = INFINITY, left;; before = left) {
        search.every = search.every < LEAST_EVERY ? 1 : search.every;
        TRY(multiply(&search, search.d, &left));
        vector_combine(features, search.residual, -1, search.product, 0, search.product);
        double squares = advance(&search, 0);
        bool exact = left <= search.rounding, stuck = !(left < before / 4);
        if (search.every > 1 ? exact || stuck : exact && leave_out_far_feature(&search)) {
            search.every = sample_grown(search.every);
            left = INFINITY;
            continue;
        }
        if (!exact && !stuck)
            TRY(descend(&search, squares));
        if (exact || is_gone(&search))
            self->least_eigenvalue = 1 / fmax(1, 2 * search.inverse_sum);
        else if (!stuck)
            continue;
        else if (search.products_left > 0)
            name_features(self, &search);
        self->measured = true;
        return STATUS_OK;
    }
}
