#include "jobs/multilogreg/data/survey.h"

#include "base/sizes.h"
#include "base/status.h"

#include <math.h>
#include <string.h>

/* Sums are taken about each feature's first value, so that a large mean costs no digits. Sparse
 * products are the exception: they are taken about zero. */
struct partial {
    double *origins, *counts, *sums, *squares, *cubes, *class_rows, *products, *tile;
};

static struct partial partial_of(const struct survey *survey, int thread)
{
    const struct shape *shape = &survey->rows->reader.shape;
    int64_t features = shape->features;
    double *data = survey->partial + thread * survey->partial_length;
    double *products = data + 5 * features + shape->classes;
    return (struct partial){data,
                            data + features,
                            data + 2 * features,
                            data + 3 * features,
                            data + 4 * features,
                            data + 5 * features,
                            products,
                            survey->products ? products + features * features : NULL};
}

void survey_take(struct survey *survey, struct rows *rows, bool correlates, struct arena *arena)
{
    const struct shape *shape = &rows->reader.shape;
    int64_t features = shape->features;
    correlates = correlates && features <= MOST_CORRELATED_FEATURES;
    *survey = (struct survey){.rows = rows};
    survey->means = arena_keep(arena, IN_HOST, "feature means", features * sizeof(double));
    survey->squares = arena_keep(arena, IN_HOST, "feature variances", features * sizeof(double));
    survey->cubes = arena_keep(arena, IN_HOST, "feature skews", features * sizeof(double));
    survey->class_rows = arena_keep(arena, IN_HOST, "class sizes", shape->classes * sizeof(double));
    if (correlates)
        survey->products =
            arena_keep(arena, IN_HOST, "feature covariances", features * features * sizeof(double));
    survey->partial_length =
        round_up(5 * features + shape->classes +
                     (correlates ? features * (features + SURVEY_PRODUCT_ROWS) : 0),
                 16);
    survey->partial = arena_take(arena, IN_HOST, "sums over features",
                                 bytes_mul3(rows->threads, survey->partial_length, sizeof(double)));
}

static void add_sparse(const struct shape *shape, const struct chunk *chunk, struct partial own)
{
    for (int64_t at = 0; at < chunk->nnz; at++) {
        int32_t col = chunk->columns[at];
        double value = chunk_value(shape, chunk, at);
        if (own.counts[col]++ == 0)
            own.origins[col] = value;
        own.sums[col] += value -= own.origins[col];
        own.squares[col] += value * value;
        own.cubes[col] += value * value * value;
    }
    for (int64_t row = 0; own.tile && row < chunk->rows; row++)
        for (int64_t at = chunk->starts[row]; at < chunk->starts[row + 1]; at++) {
            double *line = own.products + chunk->columns[at] * shape->features;
            double value = chunk_value(shape, chunk, at);
            for (int64_t other = chunk->starts[row]; other < at; other++)
                line[chunk->columns[other]] += value * chunk_value(shape, chunk, other);
        }
}

static void add_dense(struct device *cpu, const struct shape *shape, const struct chunk *chunk,
                      struct partial own)
{
    int64_t features = shape->features;
    for (int64_t col = 0; col < features; col++) {
        if (own.counts[col] == 0)
            own.origins[col] = chunk_value(shape, chunk, col);
        own.counts[col] += (double)chunk->rows;
    }
    for (int64_t row = 0; row < chunk->rows; row++) {
        int64_t place = row % SURVEY_PRODUCT_ROWS;
#pragma omp simd
        for (int64_t col = 0; col < features; col++) {
            double value = chunk_value(shape, chunk, row * features + col) - own.origins[col];
            own.sums[col] += value;
            own.squares[col] += value * value;
            own.cubes[col] += value * value * value;
            if (own.tile)
                own.tile[place * features + col] = value;
        }
        if (own.tile && (place == SURVEY_PRODUCT_ROWS - 1 || row == chunk->rows - 1)) {
            struct view tile = view_of(own.tile, REAL64, features, place + 1);
            cpu->ops->multiply(cpu, LANE_COMPUTE, 1, PLAIN, tile, ADJOINT, tile, 1,
                               view_of(own.products, REAL64, features, features));
        }
    }
}

static int add_chunk(void *context, const struct chunk *chunk, struct chunk_place place)
{
    const struct survey *survey = context;
    const struct shape *shape = &survey->rows->reader.shape;
    struct partial own = partial_of(survey, place.thread);
    for (int64_t row = 0; row < chunk->rows; row++)
        own.class_rows[chunk->labels[row]]++;
    if (shape->sparse)
        add_sparse(shape, chunk, own);
    else
        add_dense(survey->rows->run->cpu, shape, chunk, own);
    return STATUS_OK;
}

/* Merges the threads' moments one after another, the implied zeros last. A constant column comes
 * out with exactly its value and no variance. */
static void merge_feature(struct survey *survey, int64_t col)
{
    /* A node's share of a text may have no rows. */
    double rows = (double)max64(survey->rows->reader.shape.rows, 1);
    double count = 0, mean = 0, squares = 0;
    for (int thread = 0; thread < survey->rows->threads; thread++) {
        struct partial own = partial_of(survey, thread);
        double added = own.counts[col];
        if (added == 0)
            continue;
        double offset = own.sums[col] / added, gap = own.origins[col] + offset - mean;
        double share = added / (count + added);
        squares += own.squares[col] - offset * own.sums[col] + gap * gap * count * share;
        mean += gap * share;
        count += added;
    }
    survey->squares[col] = fmax(0, squares + mean * mean * count * ((rows - count) / rows));
    survey->means[col] = mean *= count / rows;
    survey->cubes[col] = -(rows - count) * mean * mean * mean;
    for (int thread = 0; thread < survey->rows->threads; thread++) {
        struct partial own = partial_of(survey, thread);
        double gap = own.origins[col] - mean;
        survey->cubes[col] +=
            own.cubes[col] +
            gap * (3 * own.squares[col] + gap * (3 * own.sums[col] + gap * own.counts[col]));
    }
}

static double merge_product(const struct survey *survey, int64_t i, int64_t j)
{
    const struct shape *shape = &survey->rows->reader.shape;
    const double *means = survey->means;
    double sum = shape->sparse ? -(double)shape->rows * means[i] * means[j] : 0;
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
    double rows = (double)reader->shape.rows, *means = survey->means;
    double *origins = survey->partial, *gaps = origins + features;
    memcpy(origins, means, features * sizeof *means);
    TRY(ranks_broadcast(ranks, origins, features * sizeof *means, 0));
    for (int64_t i = 0; i < features; i++)
        gaps[i] = (means[i] - origins[i]) * rows / (double)reader->matrix->info.rows;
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
    for (int thread = 0; thread < survey->rows->threads; thread++)
        for (int64_t k = 0; k < shape->classes; k++)
            survey->class_rows[k] += partial_of(survey, thread).class_rows[k];
    return merge_nodes(survey);
}

double survey_raw_squares(const struct survey *survey, int64_t col)
{
    const struct reader *reader = &survey->rows->reader;
    double rows = (double)reader->matrix->info.rows;
    return col < reader->shape.features ? survey->squares[col] + rows * pow(survey->means[col], 2)
                                        : rows;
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
        most = fmax(most, sum);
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
