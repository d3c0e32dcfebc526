#include "matrix/gram.h"

#include "base/doubled.h"
#include "base/sizes.h"
#include "base/vectorized.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Levels that a sample missed. */
enum { SPARE_COLUMNS = 64 };
/* The sums of BAND x LANES pairs of columns stay in registers. */
enum { BAND = 2, LANES = 8 };

int32_t gram_capacity(int64_t width)
{
    return width + SPARE_COLUMNS > GRAM_MOST_WIDTH
               ? 0
               : (int32_t)round_up(width + SPARE_COLUMNS, LANES);
}

uint64_t gram_bytes(int32_t capacity)
{
    return sizeof(struct gram) + sizeof(double) * capacity * (2 * capacity + GRAM_TILE_ROWS);
}

void gram_start(struct gram *gram, int32_t capacity, const struct gram_row *row)
{
    *gram = (struct gram){*row, capacity, .width = row->cols + row->targets + 1};
}

/* BAND columns of a tile times the weights, and what rounding took from those products. */
struct band {
    int64_t first;
    double high[GRAM_TILE_ROWS][BAND], low[GRAM_TILE_ROWS][BAND];
};

/* Each sum starts from an offset that outweighs all its products. What a product adds to it is
 * then exact, and one more fma gives the rest of that product. */
INLINE void add_block(struct gram *gram, const struct band *band, const double *sizes,
                      int64_t first_j, bool is_weighted)
{
    int64_t capacity = gram->capacity;
    const double *tile = gram_next_row(gram) + first_j;
    double offset[BAND][LANES], high[BAND][LANES], low[BAND][LANES] = {{0}};
    for (int i = 0; i < BAND; i++)
#pragma omp simd
        for (int j = 0; j < LANES; j++)
            high[i][j] = offset[i][j] =
                4 * GRAM_TILE_ROWS * sizes[band->first + i] * sizes[first_j + j];
    for (int row = 0; row < GRAM_TILE_ROWS; row++)
        for (int i = 0; i < BAND; i++)
#pragma omp simd
            for (int j = 0; j < LANES; j++) {
                double left = band->high[row][i], right = tile[row * capacity + j];
                double next = fma(left, right, high[i][j]);
                double rest = fma(left, right, high[i][j] - next);
                low[i][j] += is_weighted ? fma(band->low[row][i], right, rest) : rest;
                high[i][j] = next;
            }
    for (int i = 0; i < BAND; i++) {
        double *sums = gram->values + (band->first + i) * capacity + first_j;
#pragma omp simd
        for (int j = 0; j < LANES; j++)
            doubled_merge(&sums[j], &sums[capacity * capacity + j], high[i][j] - offset[i][j],
                          low[i][j]);
    }
}

VECTORIZED static void add_tile(struct gram *gram)
{
    int64_t capacity = gram->capacity, width = round_up(gram->width, LANES);
    double sizes[GRAM_MOST_WIDTH] = {0};
    gram->waiting = 0;
    double *tile = gram_next_row(gram);
    for (int row = 0; row < GRAM_TILE_ROWS; row++) {
        double root = sqrt(gram->weights[row]);
#pragma omp simd
        for (int64_t j = 0; j < width; j++) {
            double size = root * fabs(tile[row * capacity + j]);
            sizes[j] = size > sizes[j] ? size : sizes[j];
        }
    }
    struct band band;
    for (band.first = 0; band.first < gram->width; band.first += BAND) {
        for (int row = 0; row < GRAM_TILE_ROWS; row++)
            for (int i = 0; i < BAND; i++) {
                double weight = gram->weights[row], value = tile[row * capacity + band.first + i];
                band.high[row][i] = weight * value;
                band.low[row][i] = fma(weight, value, -band.high[row][i]);
            }
        for (int64_t j = band.first - band.first % LANES; j < width; j += LANES)
            if (gram->row.is_weighted)
                add_block(gram, &band, sizes, j, true);
            else
                add_block(gram, &band, sizes, j, false);
    }
    for (int row = 0; row < GRAM_TILE_ROWS; row++)
        memset(tile + row * capacity, 0, width * sizeof *tile);
}

void gram_add(struct gram *gram)
{
    double *row = gram_next_row(gram), *ones = row + gram->row.cols + gram->row.targets;
    double weight = gram->row.is_weighted ? *ones : 1;
    *ones = 1;
    for (int32_t col = 0; col < gram->row.cols; col++) {
        if (!gram->row.has_levels[col])
            continue;
        int32_t place = gram_level_place(gram, (int32_t)row[col]);
        gram->is_spoilt |= place >= gram->capacity;
        place = (int32_t)min64(place, gram->capacity - 1);
        gram->width = (int32_t)max64(gram->width, place + 1);
        row[col] = 0;
        row[place] = 1;
    }
    gram->weights[gram->waiting] = weight;
    gram->is_spoilt |= weight < 0;
    gram->counted += weight > 0;
    gram->rows++;
    if (++gram->waiting == GRAM_TILE_ROWS)
        add_tile(gram);
}

void gram_merge(struct gram *total, struct gram *more)
{
    int64_t entries = (int64_t)total->capacity * total->capacity;
    add_tile(more);
    if (total == more)
        return;
    for (int64_t at = 0; at < entries; at++)
        doubled_merge(&total->values[at], &total->values[entries + at], more->values[at],
                      more->values[entries + at]);
    total->rows += more->rows;
    total->counted += more->counted;
    total->is_spoilt |= more->is_spoilt;
}

void gram_finish(struct gram *gram, int64_t cols)
{
    gram->places[cols] = gram->row.cols + gram->row.targets;
    for (int32_t target = 0; target < gram->row.targets; target++)
        gram->places[cols + 1 + target] = gram->row.cols + target;
}

quad gram_entry(const struct gram *gram, int64_t i, int64_t j)
{
    int64_t row = min64(gram->places[i], gram->places[j]);
    const double *at =
        gram->values + row * gram->capacity + gram->places[i] + gram->places[j] - row;
    return (quad)at[0] + at[(int64_t)gram->capacity * gram->capacity];
}

/* A tile's low parts are rounded beside its offset, and each tile's sum beside the total. */
double gram_error(const struct gram *gram)
{
    double tile = GRAM_TILE_ROWS;
    return DBL_EPSILON * DBL_EPSILON * (tile * tile * tile + (double)gram->rows / tile);
}
