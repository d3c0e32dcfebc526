#include "jobs/multilogreg/objective/hessian.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/data/sample.h"
#include "jobs/multilogreg/objective/precise.h"

#include <math.h>

/* A row with fewer than 1 / SPARSE_GAIN of the features is summed entry by entry, not by gemm. */
enum { SPARSE_GAIN = 6, LEAST_ROWS_PER_FEATURE = 8, HALF_BATCH = FACTOR_BATCH_ROWS / 2 };

/* Rows whose scales differ by less hide no rank from QR. */
#define HARMLESS_SPREAD 1e4

static int64_t width_of(const struct shape *shape, const struct spec_params *params)
{
    return shape->features + (params->icpt > 0);
}

bool hessian_is_small(const struct shape *shape, const struct spec_params *params)
{
    return shape->features <= HESSIAN_MOST_ORDER &&
           width_of(shape, params) * (shape->classes - 1) <= HESSIAN_MOST_ORDER + 1;
}

bool hessian_is_whole(const struct shape *shape, const struct spec_params *params)
{
    return hessian_is_small(shape, params) &&
           (params->reg == 0 || params->moi > ITERATIONS_BEFORE_NEWTON);
}

int64_t hessian_order(const struct shape *shape, const struct spec_params *params)
{
    int64_t width = width_of(shape, params);
    if (hessian_is_whole(shape, params))
        return width * (shape->classes - 1);
    return shape->features <= HESSIAN_MOST_ORDER ? width : 0;
}

void hessian_take(struct hessian *self, const struct objective *objective, struct arena *arena)
{
    const struct shape *shape = &objective->shape;
    int64_t order = hessian_order(shape, objective->params);
    *self = (struct hessian){.objective = objective, .width = width_of(shape, objective->params)};
    self->probabilities =
        arena_take(arena, IN_HOST, "probabilities of a row", 2 * shape->stride * sizeof(double));
    self->line = self->probabilities ? self->probabilities + shape->stride : NULL;
    if (order)
        triangle_take(&self->factor, order, arena);
}

double hessian_row_flops(const struct shape *shape, const struct spec_params *params)
{
    double width = (double)width_of(shape, params);
    double blocks = (double)hessian_order(shape, params) / width;
    double entries = fmin(width, SPARSE_GAIN * ((double)shape->nnz / (double)shape->rows + 1));
    return pow(blocks * entries, 2) + 100 * blocks * (entries + 10);
}

int64_t hessian_sample_within(const struct shape *shape, const struct spec_params *params,
                              double flops)
{
    double least_rows = LEAST_ROWS_PER_FEATURE * (double)width_of(shape, params);
    return (int64_t)fmax(1, (double)shape->rows /
                                fmax(flops / hessian_row_flops(shape, params), least_rows));
}

static bool finds_rank(enum hessian_kind kind)
{
    return kind == HESSIAN_OVERLAP_RANK || kind == HESSIAN_FEATURE_RANK;
}

static bool has_outlier(const struct hessian *self, struct row row)
{
    const struct survey *survey = self->objective->survey;
    for (int64_t at = 0; at < row.count; at++) {
        int64_t col = row_column(row, at);
        double large = MOST_OUTLYING_FACTOR * self->typical_squares[col];
        if (pow(row_value(row, at), 2) * survey->weight > large &&
            survey_raw_squares(survey, col) > MOST_OUTLYING_FACTOR * large)
            return true;
    }
    return false;
}

/* Sets the row's p, and returns the scale of its x. */
static double weigh_row(struct hessian *self, struct row row)
{
    const struct shape *shape = &self->objective->shape;
    double *p = self->probabilities, largest = self->objective->params->icpt > 0, kept = 1;
    bool doubtful = self->kind == HESSIAN_UNCERTAIN && has_outlier(self, row);
    if (self->kind < HESSIAN_FEATURES || doubtful) {
        row_scores(shape, row, self->weights, p);
        scores_to_probabilities(shape->classes, row.label, p);
    }
    for (int64_t k = 0; doubtful && k < shape->classes; k++)
        kept = p[k] > self->ruled_out ? kept : 0;
    if (self->kind >= HESSIAN_FEATURES)
        p[0] = p[1] = 0.5;
    if (!finds_rank(self->kind))
        return (self->kind == HESSIAN_WHOLE ? 1 : 2 * kept) * sqrt(row.weight);
    if (self->kind == HESSIAN_OVERLAP_RANK) {
        double count = 0;
        for (int64_t k = 0; k < self->classes; k++)
            count += p[k] = k == row.label || p[k] > self->ruled_out;
        for (int64_t k = 0; k < self->classes; k++)
            p[k] /= count;
    }
    for (int64_t at = 0; at < row.count; at++)
        largest = fmax(largest, fabs(row_value(row, at)));
    if (self->unscaled || !isnormal(largest))
        return 1;
    self->extremes[0] = fmax(self->extremes[0], largest);
    self->extremes[1] = fmax(self->extremes[1], 1 / largest);
    return 1 / largest;
}

/* Adds factor x to one class's part of `to`, whose entries are `step` apart. */
static void add_row(const struct hessian *self, struct row row, double factor, int64_t class,
                    double *to, int64_t step)
{
    to += class * self->width * step;
    for (int64_t at = 0; at < row.count; at++)
        to[row_column(row, at) * step] += factor * row_value(row, at);
    if (self->objective->params->icpt)
        to[(self->width - 1) * step] += factor;
}

static int64_t likeliest(const struct hessian *self)
{
    int64_t top = 0;
    for (int64_t k = 1; k < self->classes; k++)
        top = self->probabilities[k] > self->probabilities[top] ? k : top;
    return top;
}

/* diag p - p p^T is the sum over classes k of p_k s / (s + p_k) v v^T. Here s is the probability of
 * the classes taken before k, and v is e_k less their shares of s. The likeliest is taken first. */
static void add_to_qr(void *context, struct row row)
{
    struct hessian *self = context;
    double scale = weigh_row(self, row);
    const double *p = self->probabilities;
    int64_t top = likeliest(self), step = self->factor.stack.stride;
    double before = p[top];
    for (int64_t k = 0; k < self->classes; k++) {
        if (k == top || p[k] == 0)
            continue;
        double size = scale * sqrt(p[k] * before / (before + p[k]));
        double *to = triangle_next_row(&self->factor);
        for (int64_t other = 0; other < self->classes - 1; other++)
            if (other <= k || other == top)
                add_row(self, row, other == k ? size : -size * p[other] / before, other, to, step);
        before += p[k];
    }
}

/* The batch's first half has the rows p (x) x, for the blocks off the diagonal. Its second half has
 * sqrt(p (1 - p)) (x) x, for those on it. */
static void multiply_batch(struct hessian *self)
{
    struct triangle_factor *factor = &self->factor;
    struct device *cpu = factor->cpu;
    struct view off = view_rows(factor->stack, factor->order, factor->batched);
    struct view on = view_rows(factor->stack, factor->order + HALF_BATCH, factor->batched);
    int64_t width = self->width;
    for (int64_t first = 0; factor->batched && first < factor->order; first += width) {
        if (first)
            cpu->ops->multiply(cpu, LANE_COMPUTE, -1, ADJOINT, view_cols(off, 0, first), PLAIN,
                               view_cols(off, first, width), 1,
                               view_block(factor->stack, 0, first, first, width));
        cpu->ops->multiply(cpu, LANE_COMPUTE, 1, ADJOINT, view_cols(on, first, width), PLAIN,
                           view_cols(on, first, width), 1,
                           view_block(factor->stack, first, first, width, width));
    }
    view_zero(off);
    view_zero(on);
    factor->batched = 0;
}

static void add_to_gram(void *context, struct row row)
{
    struct hessian *self = context;
    struct triangle_factor *factor = &self->factor;
    double scale = weigh_row(self, row), others = 0;
    const double *p = self->probabilities;
    int64_t top = likeliest(self), step = factor->stack.stride;
    for (int64_t k = 0; k < self->classes; k++)
        others += k == top ? 0 : p[k];
    bool batches = row.count * SPARSE_GAIN >= self->width;
    for (int64_t k = 0; k < self->classes - 1; k++) {
        double variance = p[k] * (k == top ? others : 1 - p[k]);
        if (batches) {
            double *to = triangle_column(factor, 0) + factor->order + factor->batched;
            add_row(self, row, scale * p[k], k, to, step);
            add_row(self, row, scale * sqrt(variance), k, to + HALF_BATCH, step);
            continue;
        }
        for (int64_t at = 0; at < row.count + (self->objective->params->icpt > 0); at++) {
            int64_t col = at < row.count ? row_column(row, at) : self->width - 1;
            double value = scale * (at < row.count ? row_value(row, at) : 1) * scale;
            for (int64_t other = 0; other <= k; other++)
                add_row(self, row, value * (other == k ? variance : -p[k] * p[other]), other,
                        triangle_column(factor, k * self->width + col), 1);
        }
    }
    if (batches && ++factor->batched == HALF_BATCH)
        multiply_batch(self);
}

static bool is_penalised(const struct hessian *self, enum hessian_kind kind)
{
    return !finds_rank(kind) && self->objective->reg > 0;
}

/* Entry (i, k), for i <= k, of the penalty's Hessian among the classes, or of its Cholesky factor.
 * With `baseline: none` that Hessian is I - 1 1^T / classes. */
static double penalty_entry(const struct hessian *self, int64_t i, int64_t k, bool as_root)
{
    double classes = (double)self->classes, left = classes - (double)i;
    if (!self->objective->params->symmetric || self->kind != HESSIAN_WHOLE)
        return i == k;
    if (!as_root)
        return (i == k) - 1 / classes;
    return i == k ? sqrt((left - 1) / left) : -1 / sqrt(left * (left - 1));
}

/* Starts the sum with the penalty, on the first node. */
static void begin(struct hessian *self, enum hessian_kind kind, int64_t every, bool as_root)
{
    const struct objective *objective = self->objective;
    self->kind = kind;
    self->every = every;
    self->extremes[0] = self->extremes[1] = 0;
    self->classes = kind >= HESSIAN_FEATURES ? 2 : objective->shape.classes;
    self->factor.cpu = objective->pass->rows->run->cpu;
    self->factor.ranks = objective->pass->rows->run->ranks;
    triangle_reset(&self->factor, self->width * (self->classes - 1));
    if (!is_penalised(self, kind) || ranks_rank(self->factor.ranks))
        return;
    for (int64_t col = 0; col < self->factor.order; col++) {
        int64_t feature = col % self->width;
        if (feature == objective->shape.features)
            continue;
        double reg = kind == HESSIAN_WHOLE ? objective->reg : self->ridge;
        double root =
            sqrt(reg / (double)every) / (objective->scales ? objective->scales[feature] : 1);
        for (int64_t row = col % self->width; row <= col; row += self->width)
            triangle_column(&self->factor, col)[row] =
                (as_root ? root : root * root) *
                penalty_entry(self, row / self->width, col / self->width, as_root);
    }
}

/* BLAS has all the threads meanwhile, since the sample is read by one. */
static int add_sample(struct hessian *self, int64_t every, sample_visit *add)
{
    const struct rows *rows = self->objective->pass->rows;
    struct device *cpu = rows->run->cpu;
    cpu->ops->set_threads(cpu, rows->threads);
    int status = sample_rows(rows, every, add, self);
    cpu->ops->set_threads(cpu, 1);
    return status;
}

static int factor_by_cholesky(struct hessian *self, enum hessian_kind kind, int64_t every)
{
    /* A penalty makes even a repeated feature count. */
    static const bool none[1];
    bool drops = self->ranked_every == every && !is_penalised(self, kind);
    begin(self, kind, every, false);
    TRY(add_sample(self, every, add_to_gram));
    multiply_batch(self);
    return triangle_finish_cholesky(&self->factor, drops ? self->dependent : none,
                                    drops ? self->width : 1);
}

static int factor_by_qr(struct hessian *self, enum hessian_kind kind, int64_t every,
                        double most_flops)
{
    begin(self, kind, every, true);
    double rows = (double)self->objective->shape.rows / (double)every * (double)(self->classes - 1);
    self->factor.rank = -1;
    if (2 * rows * pow((double)self->factor.order, 2) > most_flops)
        return STATUS_OK;
    TRY(add_sample(self, every, add_to_qr));
    return triangle_finish_qr(&self->factor);
}

/* Scaling keeps rows of huge codes from hiding the others. But it lets rows that lack a timestamp
 * hide those that have one, so a rank that falls short is sought again without it. */
static int choose_scaling(struct hessian *self, int64_t enough)
{
    TRY(ranks_max(self->factor.ranks, self->extremes, 2));
    self->unscaled = self->factor.rank >= 0 && self->factor.rank < enough &&
                     self->extremes[0] * self->extremes[1] > HARMLESS_SPREAD;
    return STATUS_OK;
}

int hessian_rank_features(struct hessian *self, int64_t every, double most_flops)
{
    if (self->ranked_every == every)
        return STATUS_OK;
    self->feature_rank = -1;
    do {
        TRY(factor_by_cholesky(self, HESSIAN_FEATURE_RANK, every));
        if (self->factor.rank < 0)
            TRY(factor_by_qr(self, HESSIAN_FEATURE_RANK, every, most_flops));
        for (int64_t col = 0; self->factor.rank > self->feature_rank && col < self->width; col++)
            self->dependent[col] = triangle_dropped(&self->factor, col);
        self->feature_rank = max64(self->feature_rank, self->factor.rank);
        TRY(choose_scaling(self, self->width));
    } while (self->unscaled);
    self->ranked_every = self->feature_rank < 0 ? 0 : every;
    return STATUS_OK;
}

int hessian_rank_overlap(struct hessian *self, int64_t enough, double most_flops, int64_t *rank)
{
    *rank = -1;
    TRY(hessian_rank_features(self, 1, most_flops));
    if (self->feature_rank < 0)
        return STATUS_OK;
    do {
        TRY(hessian_factor(self, HESSIAN_OVERLAP_RANK, self->weights, 1, most_flops));
        *rank = max64(*rank, self->factor.rank);
        TRY(choose_scaling(self, enough));
    } while (self->unscaled);
    return STATUS_OK;
}

int hessian_factor(struct hessian *self, enum hessian_kind kind, const double *weights,
                   int64_t every, double most_flops)
{
    /* X^T X does not change with the model. */
    if (kind == HESSIAN_FEATURES && self->kind == kind && self->every == every &&
        self->factor.rank >= 0)
        return STATUS_OK;
    self->weights = weights;
    TRY(factor_by_cholesky(self, kind, every));
    if (self->factor.rank >= 0)
        return STATUS_OK;
    /* A repeated feature, as in a full set of dummies, is the commonest cause. It is found once. */
    if (!is_penalised(self, kind) && self->ranked_every != every) {
        TRY(hessian_rank_features(self, every, most_flops));
        if (self->feature_rank >= 0 && self->feature_rank < self->width)
            return hessian_factor(self, kind, weights, every, most_flops);
    }
    return factor_by_qr(self, kind, every, most_flops);
}
