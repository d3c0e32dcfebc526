#include "jobs/linear/sparse/qr/factors.h"

#include "base/meter.h"
#include "base/status.h"
#include "jobs/linear/sparse/qr/blocks.h"
#include "jobs/linear/sparse/qr/stretch.h"

#include <complex.h>
#include <math.h>

uint64_t qr_r_bytes(const struct analysis *analysis)
{
    return bytes_mul(analysis->qr.r_entries, element_size(analysis->type));
}

uint64_t qr_h_bytes(const struct analysis *analysis)
{
    return bytes_mul(analysis->qr.h_entries, element_size(analysis->type));
}

void qr_keep_factors(struct qr_factors *factors, struct arena *arena,
                     const struct analysis *analysis, bool has_reflectors, bool on_disk,
                     int64_t block)
{
    const struct qr_sizes *sizes = &analysis->qr;
    uint64_t size = element_size(analysis->type);
    factors->analysis = analysis;
    factors->type = analysis->type;
    factors->has_reflectors = has_reflectors;
    factors->r = paged_take(arena, on_disk ? "window on R" : "R", on_disk, qr_r_bytes(analysis),
                            sizes->strip_entries * size, true);
    if (has_reflectors)
        factors->h = paged_take(arena, on_disk ? "window on the reflectors" : "reflectors", on_disk,
                                qr_h_bytes(analysis), sizes->panel_entries * size, true);
    factors->by_rows = arena_keep_view(arena, IN_HOST, "reflected right-hand sides", factors->type,
                                       sizes->rows, block);
}

void qr_keep_mirrors(struct qr_factors *factors, struct arena *arena, uint64_t bytes)
{
    bytes -=
        paged_keep_mirror(&factors->r, arena, "part of R", bytes, qr_r_bytes(factors->analysis));
    paged_keep_mirror(&factors->h, arena, "part of the reflectors", bytes,
                      qr_h_bytes(factors->analysis));
}

void qr_take_solving(struct qr_factors *factors, struct arena *arena)
{
    const struct qr_sizes *sizes = &factors->analysis->qr;
    int64_t block = factors->by_rows.cols, longest = max64(sizes->room.rows, sizes->room.cols);
    struct view both = arena_take_view(arena, IN_HOST, "a front's right-hand sides", factors->type,
                                       block, longest + 2 * WIDEST_PANEL);
    factors->by_cols =
        arena_take_view(arena, IN_HOST, "solutions by place", factors->type, sizes->cols, block);
    factors->gathered = both.data;
    factors->work = both.data ? view_at(both, 0, longest) : NULL;
}

void qr_close(struct qr_factors *factors)
{
    paged_close(&factors->r);
    paged_close(&factors->h);
}

static bool is_wide(const struct qr_factors *factors)
{
    return factors->analysis->rows < factors->analysis->cols;
}

int64_t qr_own_cols(const struct qr_factors *factors)
{
    return min64(factors->analysis->rows, factors->analysis->cols);
}

const double *qr_col_scales(const struct qr_factors *factors)
{
    return is_wide(factors) ? factors->system->scaling.row_scales
                            : factors->system->scaling.col_scales;
}

void qr_move_by_rows(struct qr_factors *factors, enum transform op, struct view own)
{
    const struct dense_row *dense = factors->tables.dense_rows;
    for (int64_t row = 0, at = 0, passed = 0; row < own.rows; row++) {
        bool is_dense = passed < factors->analysis->qr.dense_rows && dense[passed].row == row;
        int64_t pieces = is_dense ? pieces_of(dense[passed++]) : 1;
        double scale = 1 / sqrt((double)pieces);
        for (int64_t col = 0; col < own.cols; col++) {
            double complex sum = 0;
            for (int64_t piece = at; piece < at + pieces; piece++)
                if (op == PLAIN)
                    view_set(factors->by_rows, piece, col, scale * view_get(own, row, col));
                else
                    sum += view_get(factors->by_rows, piece, col);
            if (op == ADJOINT)
                view_set(own, row, col, scale * sum);
        }
        at += pieces;
    }
}

/* Likewise over M's own columns, and by_cols.  */
static void move_by_cols(struct qr_factors *factors, enum transform op, struct view own)
{
    if (op == PLAIN)
        view_zero(view_cols(factors->by_cols, 0, own.cols));
    for (int64_t col = 0; col < own.cols; col++)
        for (int64_t row = 0; row < own.rows; row++) {
            int32_t place = factors->tables.places[row];

            if (op == PLAIN)
                view_set(factors->by_cols, place, col, view_get(own, row, col));
            else
                view_set(own, row, col, view_get(factors->by_cols, place, col));
        }
}

/* Between by_cols and the rows of by_rows that became R's. */
static void move_pivot_rows(struct qr_factors *factors, bool to_cols, int64_t count)
{
    const struct qr_tables *tables = &factors->tables;
    for (int64_t index = 0; index < factors->analysis->qr.fronts; index++) {
        const struct front *front = &tables->fronts[index];
        struct view pivots = view_block(factors->by_cols, tables->columns[front->columns_at], 0,
                                        front->pivots, count);
        if (to_cols)
            gather_rows(pivots, factors->by_rows, tables->rows + front->rows_at);
        else
            scatter_rows(factors->by_rows, pivots, tables->rows + front->rows_at);
    }
}

static int reflect_front(struct qr_factors *factors, enum transform op, const struct front *front,
                         struct view block)
{
    uint64_t size = element_size(factors->type);
    int64_t panels = front_panels(front), at = op == ADJOINT ? front->h_at : front[1].h_at;
    for (int64_t step = 0; step < panels; step++) {
        struct front_panel panel =
            front_panel(&factors->tables, front, op == ADJOINT ? step : panels - 1 - step);
        int64_t entries = panel_entries(panel);
        void *data;
        TRY(paged_read(&factors->h, (op == ADJOINT ? at : at - entries) * size, entries * size,
                       &data));
        at += op == ADJOINT ? entries : -entries;
        struct view v = view_of(data, factors->type, panel.height, panel.width);
        struct view t = view_of(view_at(v, 0, v.cols), factors->type, panel.width, panel.width);
        reflect(factors->cpu, op, v, t, view_rows(block, panel.start, panel.height), factors->work);
    }
    return STATUS_OK;
}

/* by_rows = op(Q) by_rows */
static int apply_q(struct qr_factors *factors, enum transform op, int64_t count)
{
    int64_t fronts = factors->analysis->qr.fronts;
    for (int64_t step = 0; step < fronts; step++) {
        const struct front *front =
            &factors->tables.fronts[op == ADJOINT ? step : fronts - 1 - step];
        const int32_t *rows = factors->tables.rows + front->rows_at;
        struct view block = view_of(factors->gathered, factors->type, front->rows, count);
        gather_rows(block, factors->by_rows, rows);
        TRY(reflect_front(factors, op, front, block));
        scatter_rows(factors->by_rows, block, rows);
    }
    meter_count(COUNT_FLOPS, 4. * (double)(factors->analysis->qr.h_entries * count));
    return STATUS_OK;
}

int qr_read_strip(struct qr_factors *factors, const struct front *front, int64_t start,
                  struct view *strip)
{
    uint64_t size = element_size(factors->type);
    int64_t width = front_width(front);
    int64_t before = start * front->cols - start * (start - width) / 2;
    *strip = view_of(NULL, factors->type, min64(width, front->pivots - start), front->cols - start);
    return paged_read(&factors->r, (front->r_at + before) * size, strip->rows * strip->cols * size,
                      &strip->data);
}

static int solve_front(struct qr_factors *factors, enum transform op, const struct front *front,
                       struct view block)
{
    struct device *cpu = factors->cpu;
    int64_t width = front_width(front), strips = divide_up(front->pivots, width);
    for (int64_t step = 0; step < strips; step++) {
        int64_t start = (op == ADJOINT ? step : strips - 1 - step) * width;
        struct view strip;
        TRY(qr_read_strip(factors, front, start, &strip));
        struct view beside = view_cols(strip, strip.rows, strip.cols - strip.rows);
        struct view own = view_rows(block, start, strip.rows);
        struct view later = view_rows(block, start + strip.rows, beside.cols);
        if (op == PLAIN && beside.cols)
            cpu->ops->multiply(cpu, LANE_COMPUTE, -1, PLAIN, beside, PLAIN, later, 1, own);
        cpu->ops->solve_triangle(cpu, LANE_COMPUTE, UPPER, op, view_cols(strip, 0, strip.rows),
                                 own);
        if (op == ADJOINT && beside.cols)
            cpu->ops->multiply(cpu, LANE_COMPUTE, -1, ADJOINT, beside, PLAIN, own, 1, later);
    }
    return STATUS_OK;
}

static int solve_in_place(struct qr_factors *factors, enum transform op, const struct front *front,
                          int64_t count)
{
    const int32_t *columns = factors->tables.columns + front->columns_at;
    struct view block = view_of(factors->gathered, factors->type, front->cols, count);
    gather_rows(block, factors->by_cols, columns);
    TRY(solve_front(factors, op, front, block));
    scatter_rows(factors->by_cols, block, columns);
    return STATUS_OK;
}

/* by_cols = op(R)^-1 by_cols */
static int solve_r(struct qr_factors *factors, enum transform op, int64_t count)
{
    int64_t fronts = factors->analysis->qr.fronts;
    for (int64_t step = 0; step < fronts; step++)
        TRY(solve_in_place(
            factors, op, &factors->tables.fronts[op == ADJOINT ? step : fronts - 1 - step], count));
    meter_count(COUNT_FLOPS, 2. * (double)(factors->analysis->qr.r_entries * count));
    return STATUS_OK;
}

/* by_rows holds Q^H b. */
static int solve_reflected(struct qr_factors *factors, struct view x)
{
    move_pivot_rows(factors, true, x.cols);
    TRY(solve_r(factors, PLAIN, x.cols));
    move_by_cols(factors, ADJOINT, x);
    return STATUS_OK;
}

static int solve_carried(void *context, int64_t first, struct view x, struct carried *each)
{
    (void)first;
    each->gradient = -1;
    return solve_reflected(context, x);
}

static int solve_least_squares(void *context, struct view b, struct view x)
{
    qr_move_by_rows(context, PLAIN, b);
    TRY(apply_q(context, ADJOINT, b.cols));
    return solve_reflected(context, x);
}

/* The same steps, reversed and adjoint. */
static int solve_least_norm(void *context, struct view b, struct view x)
{
    struct qr_factors *factors = context;
    move_by_cols(factors, PLAIN, b);
    TRY(solve_r(factors, ADJOINT, b.cols));
    view_zero(view_cols(factors->by_rows, 0, b.cols));
    move_pivot_rows(factors, false, b.cols);
    TRY(apply_q(factors, PLAIN, b.cols));
    qr_move_by_rows(factors, ADJOINT, x);
    return STATUS_OK;
}

static int solve(void *context, enum transform op, struct view b, struct view x)
{
    return (is_wide(context) == (op == PLAIN) ? solve_least_norm : solve_least_squares)(context, b,
                                                                                        x);
}

static int solve_normal(void *context, struct view x)
{
    struct qr_factors *factors = context;
    move_by_cols(factors, PLAIN, x);
    TRY(solve_r(factors, ADJOINT, x.cols));
    TRY(solve_r(factors, PLAIN, x.cols));
    move_by_cols(factors, ADJOINT, x);
    return STATUS_OK;
}

static struct view pivots_of(const struct qr_factors *factors, const struct front *front)
{
    int64_t first = front->pivots ? factors->tables.columns[front->columns_at] : 0;
    return view_block(factors->by_cols, first, 0, front->pivots, 1);
}

/* The front that eliminates that place. */
static int64_t find_front(const struct qr_factors *factors, int64_t place)
{
    const struct front *fronts = factors->tables.fronts;
    int64_t low = 0, high = factors->analysis->qr.fronts - 1;
    while (low < high) {
        int64_t middle = (low + high) / 2, at = middle;
        while (at < high && !fronts[at].pivots)
            at++;
        if (fronts[at].pivots &&
            place >= factors->tables.columns[fronts[at].columns_at] + fronts[at].pivots)
            low = at + 1;
        else
            high = middle;
    }
    while (!fronts[low].pivots)
        low++;
    return low;
}

/* The norm of R^-H e. It is nonzero only on the path from the column's front to its root. */
static int inverse_norm(void *context, int64_t column, double *norm)
{
    struct qr_factors *factors = context;
    const struct front *fronts = factors->tables.fronts;
    int64_t place = factors->tables.places[column], own = find_front(factors, place);
    double squares = 0;
    for (int64_t at = own; at >= 0; at = fronts[at].parent)
        view_zero(pivots_of(factors, &fronts[at]));
    view_set(factors->by_cols, place, 0, 1);
    for (int64_t at = own; at >= 0; at = fronts[at].parent) {
        struct view solved = pivots_of(factors, &fronts[at]);
        TRY(solve_in_place(factors, ADJOINT, &fronts[at], 1));
        for (int64_t i = 0; i < solved.rows; i++) {
            double complex entry = view_get(solved, i, 0);
            squares += creal(entry * conj(entry));
        }
    }
    *norm = sqrt(squares);
    return STATUS_OK;
}

static int weakest_pivot(void *context, int64_t *column)
{
    *column = ((const struct qr_factors *)context)->weakest;
    return STATUS_OK;
}

struct factorization qr_factorization(struct qr_factors *factors)
{
    return (struct factorization){"qr",
                                  true,
                                  factors->type,
                                  factors,
                                  solve,
                                  factors->has_reflectors ? NULL : solve_carried,
                                  solve_normal,
                                  .weakest_pivot = weakest_pivot,
                                  .inverse_norm = inverse_norm};
}
