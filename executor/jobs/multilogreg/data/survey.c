#include "jobs/multilogreg/data/survey.h"

#include "base/sizes.h"
#include "base/status.h"

#include <math.h>
#include <string.h>

/* Sums are taken about each feature's first value, so that a large mean costs no digits. Sparse
 * products are the exception: they are taken about zero. */
struct partial {
    double *origins, *counts, *sums, *squares, *cubes;
    double *weight, *held_out_weight, *class_rows, *products, *tile;
    int64_t step; /* between features: a sparse entry's sums share a cache line */
};

enum { MOMENTS = 5, TOTALS = 2 };

/* A feature that is not zero adds at least DBL_MIN to its squares, so that underflow shows. */
#define LEAST_SQUARES 1e-280

static struct partial partial_of(const struct survey *survey, int thread)
{
    const struct shape *shape = &survey->rows->reader.shape;
    int64_t features = shape->features, apart = shape->sparse ? 1 : features;
    double *data = survey->partial + thread * survey->partial_length;
    double *totals = data + MOMENTS * features, *products = totals + TOTALS + shape->classes;
    return (struct partial){data,
                            data + apart,
                            data + 2 * apart,
                            data + 3 * apart,
                            data + 4 * apart,
                            totals,
                            totals + 1,
                            totals + TOTALS,
                            products,
                            survey->products ? products + features * features : NULL,
                            shape->sparse ? MOMENTS : 1};
}

void survey_take(struct survey *survey, struct rows *rows, bool correlates, struct arena *arena)
{
    const struct shape *shape = &rows->reader.shape;
    int64_t features = shape->features;
    correlates = correlates && features <= MOST_CORRELATED_FEATURES;
    *survey = (struct survey){.rows = rows, .underflowing_feature = -1};
    survey->means = arena_keep(arena, IN_HOST, "feature means", features * sizeof(double));
    survey->squares = arena_keep(arena, IN_HOST, "feature variances", features * sizeof(double));
    survey->cubes = arena_keep(arena, IN_HOST, "feature skews", features * sizeof(double));
    survey->class_rows = arena_keep(arena, IN_HOST, "class sizes", shape->classes * sizeof(double));
    if (correlates)
        survey->products =
            arena_keep(arena, IN_HOST, "feature covariances", features * features * sizeof(double));
    survey->partial_length =
        round_up(MOMENTS * features + TOTALS + shape->classes +
                     (correlates ? features * (features + SURVEY_PRODUCT_ROWS) : 0),
                 16);
    survey->partial = arena_take(arena, IN_HOST, "sums over features",
                                 bytes_mul3(rows->threads, survey->partial_length, sizeof(double)));
}

static void add_sparse(const struct shape *shape, struct row row, struct partial own)
{
    for (int64_t at = 0; at < row.count; at++)
        __builtin_prefetch(own.origins + row.columns[at] * (int64_t)MOMENTS + MOMENTS / 2);
    for (int64_t at = 0; at < row.count; at++) {
        int64_t col = row.columns[at] * (int64_t)MOMENTS;
        double value = row_value(row, at);
        if (own.counts[col] == 0)
            own.origins[col] = value;
        value -= own.origins[col];
        own.counts[col] += row.weight;
        own.sums[col] += row.weight * value;
        own.squares[col] += row.weight * value * value + (value != 0 ? DBL_MIN : 0);
        own.cubes[col] += row.weight * value * value * value;
    }
    for (int64_t at = 0; own.tile && at < row.count; at++) {
        double *line = own.products + row.columns[at] * shape->features;
        double value = row.weight * row_value(row, at);
        for (int64_t other = 0; other < at; other++)
            line[row.columns[other]] += value * row_value(row, other);
    }
}

/* `place` is the row's in the tile. */
static void add_dense(struct row row, struct partial own, int64_t place)
{
    for (int64_t col = 0; *own.weight == 0 && col < row.count; col++)
        own.origins[col] = row_value(row, col);
    double root = sqrt(row.weight);
#pragma omp simd
    for (int64_t col = 0; col < row.count; col++) {
        double value = row_value(row, col) - own.origins[col];
        own.sums[col] += row.weight * value;
        own.squares[col] += row.weight * value * value + (value != 0 ? DBL_MIN : 0);
        own.cubes[col] += row.weight * value * value * value;
        if (own.tile)
            own.tile[place * row.count + col] = root * value;
    }
}

static void multiply_tile(const struct survey *survey, struct partial own, int64_t rows)
{
    struct device *cpu = survey->rows->run->cpu;
    int64_t features = survey->rows->reader.shape.features;
    struct view tile = view_of(own.tile, REAL64, features, rows);
    if (own.tile && rows)
        cpu->ops->multiply(cpu, LANE_COMPUTE, 1, PLAIN, tile, ADJOINT, tile, 1,
                           view_of(own.products, REAL64, features, features));
}

static int add_chunk(void *context, const struct chunk *chunk, struct chunk_place place)
{
    const struct survey *survey = context;
    const struct shape *shape = &survey->rows->reader.shape;
    struct partial own = partial_of(survey, place.thread);
    int64_t tiled = 0;
    for (int64_t i = 0; i < chunk->rows; i++) {
        struct row row = chunk_row(shape, chunk, i);
        if (row.weight <= 0) {
            *own.held_out_weight -= row.weight;
            continue;
        }
        if (shape->sparse)
            add_sparse(shape, row, own);
        else
            add_dense(row, own, tiled++);
        *own.weight += row.weight;
        own.class_rows[row.label] += row.weight;
        if (tiled == SURVEY_PRODUCT_ROWS) {
            multiply_tile(survey, own, tiled);
            tiled = 0;
        }
    }
    multiply_tile(survey, own, tiled);
    for (int64_t col = 0; !shape->sparse && col < shape->features; col++)
        own.counts[col] = *own.weight;
    return STATUS_OK;
}

/* Merges the threads' moments one after another, the implied zeros last. A constant column comes
 * out with exactly its value and no variance. */
static void merge_feature(struct survey *survey, int64_t col)
{
    /* A node's share of a text may have no rows. */
    double rows = survey->weight > 0 ? survey->weight : 1;
    double count = 0, mean = 0, squares = 0;
    for (int thread = 0; thread < survey->rows->threads; thread++) {
        struct partial own = partial_of(survey, thread);
        int64_t at = col * own.step;
        double added = own.counts[at];
        if (added == 0)
            continue;
        double offset = own.sums[at] / added, gap = own.origins[at] + offset - mean;
        double share = added / (count + added);
        squares += own.squares[at] - offset * own.sums[at] + gap * gap * count * share;
        mean += gap * share;
        count += added;
    }
    survey->squares[col] = fmax(0, squares + mean * mean * count * ((rows - count) / rows));
    survey->means[col] = mean *= count / rows;
    survey->cubes[col] = -(rows - count) * mean * mean * mean;
    for (int thread = 0; thread < survey->rows->threads; thread++) {
        struct partial own = partial_of(survey, thread);
        int64_t at = col * own.step;
        double gap = own.origins[at] - mean;
        survey->cubes[col] +=
            own.cubes[at] +
            gap * (3 * own.squares[at] + gap * (3 * own.sums[at] + gap * own.counts[at]));
    }
}

static double merge_product(const struct survey *survey, int64_t i, int64_t j)
{
    const struct shape *shape = &survey->rows->reader.shape;
    const double *means = survey->means;
    double sum = shape->sparse ? -survey->weight * means[i] * means[j] : 0;
    for (int thread = 0; thread < survey->rows->threads; thread++) {
        struct partial own = partial_of(survey, thread);
        double gap_i = own.origins[i] - means[i], gap_j = own.origins[j] - means[j];
        sum += own.products[i * shape->features + j];
        if (!shape->sparse)
            sum += gap_i * own.sums[j] + gap_j * own.sums[i] + own.counts[i] * gap_i * gap_j;
    }
    return sum;
}

/* Moves each node's sums from its own means to the common ones, and adds them. */
static int merge_nodes(struct survey *survey)
{
    const struct reader *reader = &survey->rows->reader;
    struct ranks *ranks = survey->rows->run->ranks;
    int64_t features = reader->shape.features;
    double rows = survey->weight, *means = survey->means;
    TRY(ranks_sum(ranks, &survey->weight, 1, REAL64));
    TRY(ranks_sum(ranks, &survey->held_out_weight, 1, REAL64));
    double *origins = survey->partial, *gaps = origins + features;
    memcpy(origins, means, features * sizeof *means);
    TRY(ranks_broadcast(ranks, origins, features * sizeof *means, 0));
    for (int64_t i = 0; i < features; i++)
        gaps[i] = (means[i] - origins[i]) * rows / survey->weight;
    TRY(ranks_sum(ranks, gaps, features, REAL64));
    for (int64_t i = 0; i < features; i++) {
        double common = origins[i] + gaps[i];
        gaps[i] = means[i] - common;
        means[i] = common;
        survey->cubes[i] += gaps[i] * (3 * survey->squares[i] + rows * gaps[i] * gaps[i]);
        survey->squares[i] += rows * gaps[i] * gaps[i];
        for (int64_t j = 0; survey->products && j < i; j++)
            survey->products[i * features + j] += rows * gaps[i] * gaps[j];
    }
    if (survey->products)
        TRY(ranks_sum(ranks, survey->products, features * features, REAL64));
    TRY(ranks_sum(ranks, survey->squares, features, REAL64));
    TRY(ranks_sum(ranks, survey->cubes, features, REAL64));
    return ranks_sum(ranks, survey->class_rows, reader->shape.classes, REAL64);
}

int survey_run(struct survey *survey)
{
    const struct shape *shape = &survey->rows->reader.shape;
    int64_t features = shape->features;
    TRY(rows_sweep(survey->rows, (struct visitor){add_chunk, survey, true}));
    for (int thread = 0; thread < survey->rows->threads; thread++) {
        struct partial own = partial_of(survey, thread);
        survey->weight += *own.weight;
        survey->held_out_weight += *own.held_out_weight;
        for (int64_t k = 0; k < shape->classes; k++)
            survey->class_rows[k] += own.class_rows[k];
    }
    for (int64_t col = 0; col < features; col++) {
        merge_feature(survey, col);
        double mean = survey->means[col];
        double greatest = shape->type == REAL64 ? 1e90 : 1e30;
        if (!(survey->squares[col] + mean * mean < greatest * greatest))
            return fail(STATUS_NUMERIC, "%s: column %s is too large for %s precision; rescale it",
                        survey->rows->reader.matrix->name,
                        source_column_text(survey->rows->reader.matrix, col).text,
                        shape->type == REAL64 ? "double" : "single");
    }
    for (int64_t i = 0; survey->products && i < features; i++)
        for (int64_t j = 0; j < i; j++)
            survey->products[i * features + j] = merge_product(survey, i, j);
    TRY(merge_nodes(survey));
    for (int64_t col = features - 1; col >= 0; col--)
        if (survey_raw_squares(survey, col) < LEAST_SQUARES &&
            (survey->squares[col] > 0 || survey->means[col] != 0)) {
            survey->underflowing_feature = col;
            survey->squares[col] = 0;
        }
    return STATUS_OK;
}

struct longest {
    const struct shape *shape;
    const double *centre, *scale;
    double most; /* of a row's squared norm, less an empty row's */
};

static int find_longest(void *context, const struct chunk *chunk, struct chunk_place place)
{
    (void)place;
    struct longest *longest = context;
    const struct shape *shape = longest->shape;
    double most = -INFINITY;
    for (int64_t i = 0; i < chunk->rows; i++) {
        struct row row = chunk_row(shape, chunk, i);
        double sum = 0;
        for (int64_t at = 0; at < row.count; at++) {
            int64_t col = row_column(row, at);
            double value = row_value(row, at);
            double centre = longest->centre ? longest->centre[col] : 0;
            double scale = longest->scale ? longest->scale[col] : 1;
            sum += value * (value - 2 * centre) * scale * scale;
        }
        most = row.weight > 0 ? fmax(most, sum) : most;
    }
#pragma omp critical(longest_row)
    longest->most = fmax(longest->most, most);
    return STATUS_OK;
}

int survey_longest_row(struct rows *rows, const double *centre, const double *scale, double *norm)
{
    struct longest longest = {&rows->reader.shape, centre, scale, -INFINITY};
    TRY(rows_sweep(rows, (struct visitor){find_longest, &longest, true}));
    TRY(ranks_max(rows->run->ranks, &longest.most, 1));
    for (int64_t col = 0; centre && col < longest.shape->features; col++)
        longest.most += pow(centre[col] * scale[col], 2);
    *norm = sqrt(fmax(0, longest.most));
    return STATUS_OK;
}
