/* Equilibration by Sinkhorn and Knopp's sweeps: rows and columns in turn get a unit 1-norm. */
#include "jobs/linear/matrix/scaling.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/matrix/entries.h"

#include <string.h>

enum { MOST_SWEEPS = 8, MOST_THOROUGH_SWEEPS = 128, CHEAP_ENTRIES = 1 << 22 };
enum { FEW_STEPS = 64, MANY_STEPS = 512 };
/* What other scales must gain in potential, to be worth factoring again. */
enum { WORTHWHILE_BITS = 8 };

/* A matrix in bands is a fit, whatever its shape: only its columns are scaled. */
static bool is_square(const struct linear_operator *matrix)
{
    return !matrix->band_rows && matrix->scaling->rows == matrix->scaling->cols;
}

static bool is_wide(const struct linear_operator *matrix)
{
    return !matrix->band_rows && matrix->scaling->rows < matrix->scaling->cols;
}

struct scaler scaler_take(struct linear_operator *matrix, enum element type, bool thorough,
                          const struct view *lent, struct arena *arena)
{
    int64_t rows = matrix->scaling->rows, cols = matrix->scaling->cols;
    int64_t side = is_wide(matrix) ? rows : cols;
    int64_t longer = lent ? 0 : matrix->band_rows ? matrix->band_rows : max64(rows, cols);
    int64_t logarithms = thorough && is_square(matrix) ? LOGARITHM_VECTORS : 0;
    int64_t rest =
        is_square(matrix) ? logarithms * side : side + longer + (thorough ? BID_DOUBLES * side : 0);
    double *sums =
        arena_take(arena, IN_HOST, "sums for scaling", bytes_mul(side + rest, sizeof *sums));
    struct scaler scaler = {matrix, type, .short_sums = sums};
    if (sums && !is_square(matrix)) {
        scaler.short_counts = sums + side;
        scaler.long_sums = lent ? lent->data : sums + 2 * side;
        scaler.bids = thorough ? (struct bid *)(sums + 2 * side + longer) : NULL;
    }
    for (int at = 0; sums && at < logarithms; at++)
        scaler.logarithms[at] = (float *)(sums + (1 + at) * side);
    return scaler;
}

/* Going to the end takes a thousand passes or more. */
static bool has_cheap_passes(const struct linear_operator *matrix)
{
    return matrix->is_sparse ||
           bytes_mul(matrix->scaling->rows, matrix->scaling->cols) <= CHEAP_ENTRIES;
}

struct sweep {
    double *sums;
    bool of_rows, largest;
    int64_t entries;
};

static inline void add_entry(void *context, int64_t row, int64_t col, double size)
{
    struct sweep *sweep = context;
    double *sum = &sweep->sums[sweep->of_rows ? row : col];
    *sum = !sweep->largest ? *sum + size : size > *sum ? size : *sum;
    sweep->entries++;
}

static void add_block(void *context, const struct matrix_block *block)
{
    struct sweep sweep = *(struct sweep *)context;
    visit_entries(block, add_entry, &sweep);
    *(struct sweep *)context = sweep;
}

struct outcome {
    double spread;  /* of the lines' sizes before the sweep; infinite if one is zero */
    double entries; /* that are not zero */
    /* log2 of what the scales multiply the determinant by, with those lines exactly unit. The
     * larger it is, the smaller Hadamard's bound on the condition. */
    double potential;
};

static int run_sweep(struct scaler *scaler, bool of_rows, bool largest, struct outcome *outcome)
{
    struct linear_operator *matrix = scaler->matrix;
    struct scaling *scaling = matrix->scaling;
    struct sweep sweep = {scaler->short_sums, of_rows, largest, 0};
    double *scales = of_rows ? scaling->row_scales : scaling->col_scales;
    int64_t count = of_rows ? scaling->rows : scaling->cols;
    memset(sweep.sums, 0, count * sizeof *sweep.sums);
    FOR_EACH_BAND(band, matrix)
    TRY(matrix->visit(matrix, band, add_block, &sweep));
    *outcome = (struct outcome){.entries = (double)sweep.entries};
    TRY(ranks_sum(matrix->ranks, &outcome->entries, 1, REAL64));
    TRY(largest ? ranks_max(matrix->ranks, sweep.sums, count)
                : ranks_sum(matrix->ranks, sweep.sums, count, REAL64));
    double least = INFINITY, most = 0;
    for (int64_t line = 0; line < count; line++) {
        double sum = fmin(sweep.sums[line], DBL_MAX);
        least = fmin(least, sum);
        most = fmax(most, sum);
        if (!largest && !of_rows && sum > 0)
            outcome->potential += log2(scaling->row_scales[line]) + log2(scales[line]) - log2(sum);
        scales[line] = fmax(DBL_MIN, fmin(scales[line] * scale_for(sum), 1 / DBL_MIN));
    }
    outcome->spread = ratio(most, least);
    scaling->version++;
    return STATUS_OK;
}

int scaler_normalize(struct scaler *scaler)
{
    return run_sweep(scaler, is_wide(scaler->matrix), true, &(struct outcome){0});
}

static int sweep_both(struct scaler *scaler, struct outcome *outcome)
{
    TRY(run_sweep(scaler, true, false, outcome));
    return run_sweep(scaler, false, false, outcome);
}

/* Until a sweep gains under a bit for each eight lines; when thorough, under half a bit in all. */
static int sweep_on(struct scaler *scaler, bool thorough, struct outcome *outcome)
{
    double before = -INFINITY, gain = thorough ? 0.5 : (double)scaler->matrix->scaling->rows / 8;
    for (int sweep = 0; sweep < (thorough ? MOST_THOROUGH_SWEEPS : MOST_SWEEPS); sweep++) {
        TRY(sweep_both(scaler, outcome));
        if (outcome->potential < before + gain)
            break;
        before = outcome->potential;
    }
    return STATUS_OK;
}

/* A change of units spreads by one neighbour a step, and must cross a plane mesh a few times. */
static int fitting_steps(const struct linear_operator *matrix, bool to_the_end)
{
    if (to_the_end)
        return (int)fmax(MANY_STEPS, 4 * sqrt((double)matrix->scaling->rows));
    return matrix->is_sparse ? MANY_STEPS : FEW_STEPS;
}

/* Sweeps again from least_logs.c's scales, or with no steps of that from the columns' own, and
 * keeps the better result. */
static int start_again(struct scaler *scaler, int steps, bool to_the_end, struct outcome *best)
{
    struct scaling *scaling = scaler->matrix->scaling;
    struct outcome other;
    float *saved = scaler->logarithms[LOGARITHM_VECTORS - 1];
    for (int64_t line = 0; line < 2 * scaling->rows; line++)
        saved[line] = (float)ilogb(scaling->row_scales[line]);
    scaling_reset(scaling);
    TRY(steps ? scaler_fit_logarithms(scaler, steps) : run_sweep(scaler, false, true, &other));
    TRY(sweep_on(scaler, to_the_end, &other));
    for (int64_t line = 0; line < 2 * scaling->rows && !(other.potential > best->potential); line++)
        scaling->row_scales[line] = ldexp(1, (int)saved[line]);
    best->potential = fmax(best->potential, other.potential);
    scaling->version++;
    return STATUS_OK;
}

/* Sweeps undo the units of a full matrix at once. Along the chains of a sparse one they gain only
 * a factor of two each, so when its columns are far apart they also start from other scales. */
static int equilibrate_square(struct scaler *scaler, bool thorough, struct outcome *best)
{
    double order = (double)scaler->matrix->scaling->rows;
    struct outcome first;
    bool to_the_end = thorough && has_cheap_passes(scaler->matrix);
    TRY(sweep_both(scaler, &first));
    if (!thorough && first.spread <= BALANCED_SPREAD)
        return STATUS_OK;
    TRY(sweep_on(scaler, to_the_end, best));
    bool is_full = first.entries > 0.9 * order * order && isfinite(first.spread);
    bool is_near = first.spread <= cbrt(1 / element_epsilon(scaler->type));
    if (!scaler->logarithms[0] || (!thorough && (is_full || is_near)))
        return STATUS_OK;
    TRY(start_again(scaler, fitting_steps(scaler->matrix, to_the_end), to_the_end, best));
    return thorough ? start_again(scaler, 0, to_the_end, best) : STATUS_OK;
}

int scaler_try_thorough(struct scaler *scaler, bool *is_better)
{
    struct scaling *scaling = scaler->matrix->scaling;
    struct outcome present, best;
    /* A large matrix that has shown no units is refused without more passes. */
    bool has_units = spread_of(scaling->row_scales, scaling->rows) *
                         spread_of(scaling->col_scales, scaling->cols) >
                     BALANCED_SPREAD;
    if (!has_units && !has_cheap_passes(scaler->matrix))
        return STATUS_OK;
    TRY(run_sweep(scaler, false, false, &present));
    if (!has_units && present.entries > CHEAP_ENTRIES)
        return STATUS_OK;
    scaling_reset(scaling);
    scaling->level = SCALING_THOROUGH;
    TRY(equilibrate_square(scaler, true, &best));
    *is_better = best.potential > present.potential + WORTHWHILE_BITS;
    return STATUS_OK;
}

int scaler_run(struct scaler *scaler, int level)
{
    struct scaling *scaling = scaler->matrix->scaling;
    scaling_reset(scaling);
    scaling->level = level;
    if (level == SCALING_NONE)
        return STATUS_OK;
    if (is_square(scaler->matrix))
        return equilibrate_square(scaler, level == SCALING_THOROUGH, &(struct outcome){0});
    if (level >= SCALING_TRY_FEW)
        TRY(scaler_cap(scaler, level));
    return scaler_normalize(scaler);
}

static void note_diagonal(void *context, const struct matrix_block *block)
{
    double *sizes = context;
    int64_t row = block->adjoint ? block->col : block->row;
    int64_t col = block->adjoint ? block->row : block->col;
    for (int64_t at = max64(row, col);
         at < min64(row + block->values.rows, col + block->values.cols); at++)
        sizes[at] = fabs(column_of(block->values, at - col)[(at - row) * parts_of(block->values)]);
}

/* By van der Sluis (1969), no scales do much better for a positive definite matrix. */
int scaler_run_definite(struct scaler *scaler, int level)
{
    struct linear_operator *matrix = scaler->matrix;
    struct scaling *scaling = matrix->scaling;
    double *sizes = scaler->short_sums;
    scaling_reset(scaling);
    scaling->level = level;
    if (level == SCALING_NONE)
        return STATUS_OK;
    memset(sizes, 0, scaling->cols * sizeof *sizes);
    TRY(matrix->visit(matrix, operator_band(matrix, 0), note_diagonal, sizes));
    TRY(ranks_sum(matrix->ranks, sizes, scaling->cols, REAL64));
    for (int64_t line = 0; line < scaling->cols; line++)
        scaling->row_scales[line] = scaling->col_scales[line] = scale_for(sqrt(sizes[line]));
    scaling->version++;
    return STATUS_OK;
}
