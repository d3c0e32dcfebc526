#include "jobs/linear/matrix/summary.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/matrix/asymmetry.h"
#include "jobs/linear/matrix/entries.h"
#include "jobs/linear/matrix/scaling.h"
#include "jobs/linear/matrix/sketch.h"

void summary_take(struct summary *summary, enum element type, int64_t rows, int64_t cols,
                  bool is_dense, struct arena *arena)
{
    /* The sketch of a few long rows would rival the matrix, which is as cheaply read again. */
    bool sketches = is_dense && !(rows < 8 * SKETCH_ROWS && bytes_mul(rows, cols) > 1 << 20);
    int64_t side = min64(rows, cols), equations = sketches && rows <= cols ? rows : 0;
    int64_t sketched = sketches ? SKETCH_ROWS * cols << element_is_complex(type) : 0;
    *summary = (struct summary){rows, cols,
                                .all = (is_dense ? arena_keep_view : arena_take_view)(
                                    arena, IN_HOST, sketches ? "norms and sketch" : "norms", REAL64,
                                    sketched + SUMMARY_FACTS + 2 * side + 3 * equations, 1)};
    double *data = summary->all.data;
    if (!data)
        return;
    summary->sketch = view_of(sketches ? data : NULL, double_of(type), SKETCH_ROWS, cols);
    summary->facts = data + sketched;
    summary->units = summary->facts + SUMMARY_FACTS;
    summary->per_unit = summary->units + side;
    if (equations) {
        summary->row_sums = summary->per_unit + side;
        summary->row_squares = summary->row_sums + rows;
        summary->diagonal = summary->row_squares + rows;
    }
    sketch_prepare();
}

void summary_adopt_units(struct summary *summary, double norm)
{
    for (int64_t line = 0; line < min64(summary->rows, summary->cols); line++)
        summary->per_unit[line] = 1 / summary->units[line];
    summary->facts[SUMMARY_NORM] = norm;
    summary->finished = true;
}

static int finish(struct summary *summary, struct ranks *ranks)
{
    int64_t side = min64(summary->rows, summary->cols);
    double mass = 0, fullness = INFINITY;
    TRY(ranks_sum(ranks, summary->all.data, summary->all.rows, REAL64));
    if (summary->watches_symmetry)
        TRY(asymmetry_gather(&summary->asymmetry, ranks));
    for (int64_t line = 0; line < side; line++) {
        /* Where the squares left double's range, the 1-norm stands in. */
        double sum = summary->per_unit[line], square = summary->units[line];
        summary->units[line] = square > 1e-290 && square < 1e290 ? sqrt(square) : sum;
        mass += ratio(sum, summary->units[line]);
    }
    for (int64_t row = 0; summary->row_sums && row < summary->rows; row++) {
        double sum = summary->row_sums[row], *square = &summary->row_squares[row];
        /* A complex magnitude's square is up to twice the entry's. */
        if (sum > 0)
            fullness = fmin(fullness, sum * sum / *square / (double)parts_of(summary->sketch));
        *square += summary->diagonal[row] * summary->diagonal[row];
    }
    summary->facts[SUMMARY_FULLNESS] = isfinite(fullness) ? fullness : 0;
    summary_adopt_units(summary,
                        fmax(1, mass / sqrt((double)summary->rows * (double)summary->cols)));
    return STATUS_OK;
}

int summary_gather(struct summary *summary, struct ranks *ranks)
{
    if (summary->finished)
        return STATUS_OK;
    double entries;
#pragma omp atomic read seq_cst
    entries = summary->facts[SUMMARY_ENTRIES];
    TRY(ranks_sum(ranks, &entries, 1, REAL64));
    return entries == (double)summary->rows * (double)summary->cols ? finish(summary, ranks)
                                                                    : STATUS_OK;
}

static inline void add_entry(void *context, int64_t row, int64_t col, double size)
{
    struct summary *summary = context;
    int64_t line = summary->rows < summary->cols ? row : col;
    summary->units[line] += size * size;
    summary->per_unit[line] += size;
}

struct passing {
    struct summary *summary;
    int threads;
};

static void add_block(void *context, const struct matrix_block *block)
{
    const struct passing *passing = context;
    bool adjoint = block->adjoint;
    if (block->starts)
        visit_entries(block, add_entry, passing->summary);
    else
        summary_add(passing->summary, adjoint, adjoint ? block->col : block->row,
                    adjoint ? block->row : block->col, block->values, passing->threads);
}

int summary_complete(struct summary *summary, struct linear_operator *matrix)
{
    TRY(summary_gather(summary, matrix->ranks));
    if (summary->finished)
        return STATUS_OK;
    view_zero(summary->all);
    summary->asymmetry = 0;
    TRY(matrix->visit(matrix, operator_band(matrix, 0), add_block,
                      &(struct passing){summary, matrix->threads}));
    return finish(summary, matrix->ranks);
}

/* Products of two entries, and the inverse of one such, must stay well in range. */
bool size_is_in_range(double size, enum element type)
{
    double limit = element_is_double(type) ? 0x1p250 : 0x1p30;
    return size > 1 / limit && size < limit;
}

double summary_spread(const struct summary *summary)
{
    return spread_of(summary->units, min64(summary->rows, summary->cols));
}

bool summary_needs_scaling(const struct summary *summary, enum element type)
{
    int64_t side = min64(summary->rows, summary->cols);
    for (int64_t line = 0; line < side; line++)
        if (!size_is_in_range(summary->units[line], type))
            return true;
    /* A large column can hide the rows' units. */
    if (summary->rows == summary->cols && summary_spread(summary) > cbrt(1 / element_epsilon(type)))
        return true;
    return summary->row_sums && sqrt(spread_of(summary->row_squares, side)) > BALANCED_SPREAD;
}
