/* Recursive LU of a panel (Toledo, 1997), with its rows shared among the team as in Dongarra et
 * al., "Achieving numerical accuracy and high performance using recursive tile LU" (2014). */
#include "backend/cpu/blas.h"
#include "backend/cpu/operations.h"
#include "backend/cpu/team.h"
#include "backend/scalar.h"
#include "base/sizes.h"

#include <complex.h>
#include <math.h>
#include <omp.h>

enum { LEAF_WIDTH = 8, MOST_THREADS = 32, THREAD_ROWS = 512, THREAD_COLUMNS = 32 };

/* A row's part within the leaf. */
struct candidate {
    _Alignas(64) double complex entries[LEAF_WIDTH];
    double size;
    int64_t row;
};

struct factoring {
    struct view panel;
    int swaps[MAX_PANEL_WIDTH]; /* rows count from 1, as in LAPACK */
    /* For even and odd columns: each thread's best pivot, and last the row on the diagonal. */
    struct candidate candidates[2][MOST_THREADS + 1];
    struct barrier barrier;
};

static void swap(struct view view, const int *swaps, int64_t first, int64_t end, enum transform op)
{
    if (view.cols)
        blas_laswp[view.type](COUNT(view.cols), MATRIX(view), COUNT(first + 1), COUNT(end), swaps,
                              COUNT(op == PLAIN ? 1 : -1));
}

static struct share rows_from(struct share own, int64_t top)
{
    int64_t first = max64(own.first, top);
    return (struct share){first, max64(0, own.first + own.count - first)};
}

static void offer(struct candidate *candidate, struct view leaf, int64_t row, int64_t col)
{
    for (int64_t each = 0; each < leaf.cols; each++)
        candidate->entries[each] = view_get(leaf, row, each);
    candidate->size = fabs(creal(candidate->entries[col])) + fabs(cimag(candidate->entries[col]));
    candidate->row = row;
}

static void place(struct view leaf, struct share own, int64_t row, const struct candidate *from)
{
    for (int64_t col = 0; row >= own.first && row < own.first + own.count && col < leaf.cols; col++)
        view_set(leaf, row, col, from->entries[col]);
}

/* Brings the largest entry of the leaf's column `col`, from row `top` down, to that row. */
static const struct candidate *choose_pivot(struct factoring *self, struct view leaf,
                                            struct share own, int64_t top, int64_t col)
{
    struct candidate *all = self->candidates[top % 2], *diagonal = &all[MOST_THREADS];
    struct share rows = rows_from(own, top);
    all[omp_get_thread_num()].size = -1;
    if (rows.count) {
        int at =
            blas_iamax[leaf.type](COUNT(rows.count), view_at(leaf, rows.first, col), COUNT(1)) - 1;
        offer(&all[omp_get_thread_num()], leaf, rows.first + max64(0, min64(at, rows.count - 1)),
              col);
    }
    if (rows.count && rows.first == top)
        offer(diagonal, leaf, top, col);
    cpu_team_wait(&self->barrier);
    const struct candidate *best = diagonal;
    for (int thread = 0; thread < omp_get_num_threads(); thread++)
        best = all[thread].size > best->size ? &all[thread] : best;
    place(leaf, own, best->row, diagonal);
    place(leaf, own, top, best);
    if (!omp_get_thread_num())
        self->swaps[top] = (int)best->row + 1;
    return best;
}

static void factor_leaf(struct factoring *self, struct share own, int64_t first, int64_t width)
{
    struct view panel = self->panel, leaf = view_cols(panel, first, width);
    for (int64_t col = 0; col < width; col++) {
        const struct candidate *pivot = choose_pivot(self, leaf, own, first + col, col);
        struct share rows = rows_from(own, first + col + 1);
        if (!rows.count || pivot->size == 0)
            continue;
        void *column = view_at(leaf, rows.first, col);
        union scalar times = scalar_of(leaf.type, 1 / pivot->entries[col]);
        blas_scal[leaf.type](COUNT(rows.count), &times, column, COUNT(1));
        for (int64_t later = col + 1; later < width; later++) {
            times = scalar_of(leaf.type, -pivot->entries[later]);
            blas_axpy[leaf.type](COUNT(rows.count), &times, column, COUNT(1),
                                 view_at(leaf, rows.first, later), COUNT(1));
        }
    }
    cpu_team_wait(&self->barrier);
    struct share left = cpu_team_share(first), right = cpu_team_share(panel.cols - first - width);
    swap(view_cols(panel, left.first, left.count), self->swaps, first, first + width, PLAIN);
    swap(view_cols(panel, first + width + right.first, right.count), self->swaps, first,
         first + width, PLAIN);
    cpu_team_wait(&self->barrier);
}

static void factor(struct factoring *self, struct share own, int64_t first, int64_t width)
{
    if (width <= LEAF_WIDTH) {
        factor_leaf(self, own, first, width);
        return;
    }
    int64_t half = round_up(width / 2, LEAF_WIDTH), middle = first + half, rest = width - half;
    struct view panel = self->panel, upper = view_block(panel, first, middle, half, rest);
    struct share rows = rows_from(own, middle),
                 groups = cpu_team_share(divide_up(rest, THREAD_COLUMNS));
    int64_t col = groups.first * THREAD_COLUMNS;

    factor(self, own, first, half);
    if (groups.count)
        cpu_solve_triangle(NULL, LANE_COMPUTE, UNIT_LOWER, PLAIN,
                           view_block(panel, first, first, half, half),
                           view_cols(upper, col, min64(groups.count * THREAD_COLUMNS, rest - col)));
    cpu_team_wait(&self->barrier);
    if (rows.count)
        cpu_multiply(NULL, LANE_COMPUTE, -1, PLAIN,
                     view_block(panel, rows.first, first, rows.count, half), PLAIN, upper, 1,
                     view_block(panel, rows.first, middle, rows.count, rest));
    factor(self, own, middle, rest);
}

void cpu_lu_panel(struct device *device, enum lane lane, struct view panel, struct view pivots,
                  struct workspace work)
{
    (void)device, (void)lane, (void)work;
    struct factoring factoring = {.panel = panel};
#pragma omp parallel num_threads(cpu_team_for(min64(MOST_THREADS, panel.rows / THREAD_ROWS)))
    factor(&factoring, cpu_team_share(panel.rows), 0, panel.cols);
    view_zero(pivots);
    for (int64_t col = 0; col < panel.cols; col++)
        *(int32_t *)view_at(pivots, 0, col) = factoring.swaps[col] - 1;
}

void cpu_swap_rows(struct device *device, enum lane lane, enum transform op, struct view pivots,
                   struct view view)
{
    (void)device, (void)lane;
    int swaps[MAX_PANEL_WIDTH];
    for (int64_t col = 0; col < pivots.cols; col++)
        swaps[col] = *(const int32_t *)view_at(pivots, 0, col) + 1;
#pragma omp parallel num_threads(cpu_team_for(view.cols / THREAD_COLUMNS))
    {
        struct share own = cpu_team_share(view.cols);
        swap(view_cols(view, own.first, own.count), swaps, 0, pivots.cols, op);
    }
}
