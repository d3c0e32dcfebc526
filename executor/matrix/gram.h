/* The Gram matrix of a table's columns, summed in twice double precision as its rows are parsed.
 * A fit that needs nothing else reads its table once, and keeps none of it. */
#ifndef MATFIT_MATRIX_GRAM_H
#define MATFIT_MATRIX_GRAM_H

#include <stdbool.h>
#include <stdint.h>

typedef float quad __attribute__((mode(TF)));

enum { GRAM_MOST_WIDTH = 320, GRAM_TILE_ROWS = 64 };

/* A row has `cols` values, then the targets, the weight, and a place for each level. */
struct gram_row {
    int32_t cols, targets;
    bool is_weighted;
    bool has_levels[GRAM_MOST_WIDTH]; /* that value is the number of a level */
};

struct gram {
    struct gram_row row;
    int32_t capacity, width, waiting;
    int64_t rows, counted;          /* all, and those whose weight is not zero */
    bool is_spoilt;                 /* by too many levels, or a negative weight */
    double weights[GRAM_TILE_ROWS]; /* of the waiting rows */
    /* Once finished: the places of the matrix's columns, a column of ones, and the targets. */
    int32_t places[GRAM_MOST_WIDTH];
    double values[]; /* the sums' high parts, their low parts, and the waiting rows */
};

/* For a table that seems to have so many columns, levels and targets; 0 if those are too many. */
int32_t gram_capacity(int64_t width);
uint64_t gram_bytes(int32_t capacity);

/* In zeroed memory. */
void gram_start(struct gram *gram, int32_t capacity, const struct gram_row *row);

/* Where the next row's values, targets and any weight go, before gram_add. */
static inline double *gram_next_row(struct gram *gram)
{
    return gram->values + (int64_t)(2 * gram->capacity + gram->waiting) * gram->capacity;
}

void gram_add(struct gram *gram);

/* Takes in the waiting rows of `more`, and adds it to `total` unless that is the same. */
void gram_merge(struct gram *total, struct gram *more);

static inline int32_t gram_level_place(const struct gram *gram, int32_t level)
{
    return gram->row.cols + gram->row.targets + 1 + level;
}

/* After the places of the matrix's `cols` columns, sets the rest. */
void gram_finish(struct gram *gram, int64_t cols);

/* Of two columns in the order of `places`, under the weights. */
quad gram_entry(const struct gram *gram, int64_t i, int64_t j);

/* A bound on an entry's error, over the norms of its two columns. */
double gram_error(const struct gram *gram);

#endif
