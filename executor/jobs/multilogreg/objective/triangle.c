/* The substitutions are plain loops, not BLAS calls, so that every node gets the same bits and
 * takes the same decisions. */
#include "jobs/multilogreg/objective/triangle.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/objective/vectors.h"

#include <math.h>
#include <string.h>

/* Relative to the diagonal entry. Past it, Cholesky's error may hide a dependent column. */
#define LEAST_CHOLESKY_PIVOT 1e-7
/* QR's error in a column, relative to the column's norm. */
#define QR_ERROR 3e-14

void triangle_take(struct triangle_factor *self, int64_t most_order, struct arena *arena)
{
    *self = (struct triangle_factor){0};
    self->stack = arena_take_view(arena, IN_HOST, "Hessian's factor", REAL64,
                                  most_order + FACTOR_BATCH_ROWS, most_order + 2);
    self->work = backend_take_host_workspace(arena, REAL64, most_order, 1);
    if (!self->stack.data)
        return;
    self->norms = triangle_column(self, most_order);
    self->spare = triangle_column(self, most_order + 1);
}

void triangle_reset(struct triangle_factor *self, int64_t order)
{
    self->order = order;
    self->batched = 0;
    self->stack = view_of(self->stack.data, REAL64, order + FACTOR_BATCH_ROWS, order);
    view_zero(self->stack);
}

static void absorb_batch(struct triangle_factor *self)
{
    self->cpu->ops->qr_absorb(self->cpu, LANE_COMPUTE,
                              view_rows(self->stack, 0, self->order + self->batched), self->work);
    view_zero(view_rows(self->stack, self->order, self->batched));
    self->batched = 0;
}

double *triangle_next_row(struct triangle_factor *self)
{
    if (self->batched == FACTOR_BATCH_ROWS)
        absorb_batch(self);
    return triangle_column(self, 0) + self->order + self->batched++;
}

/* The first node absorbs the other nodes' triangles, and sends back the result. */
static int merge_nodes(struct triangle_factor *self)
{
    int rank = ranks_rank(self->ranks);
    for (int from = 1; from < ranks_size(self->ranks); from++)
        for (int64_t first = 0; first < self->order; first += FACTOR_BATCH_ROWS) {
            int64_t count = min64(FACTOR_BATCH_ROWS, self->order - first);
            for (int64_t col = first; col < self->order; col++) {
                double *column = triangle_column(self, col);
                if (rank == from)
                    TRY(ranks_send(self->ranks, column + first, count * sizeof(double), 0));
                if (rank == 0)
                    TRY(ranks_receive(self->ranks, column + self->order, count * sizeof(double),
                                      from));
            }
            if (rank == 0) {
                self->batched = count;
                absorb_batch(self);
            }
        }
    return ranks_broadcast(self->ranks, self->stack.data,
                           self->stack.stride * self->order * sizeof(double), 0);
}

void triangle_solve(const struct triangle_factor *self, int64_t order, double *x)
{
    for (int64_t col = order - 1; col >= 0; col--) {
        const double *column = triangle_column(self, col);
        x[col] = column[col] == 0 ? 0 : x[col] / column[col];
        vector_combine(col, x, 1, x, -x[col], column);
    }
}

void triangle_solve_transposed(const struct triangle_factor *self, int64_t order, double *x)
{
    for (int64_t col = 0; col < order; col++) {
        const double *column = triangle_column(self, col);
        x[col] = (x[col] - vector_dot(col, column, x)) / (column[col] == 0 ? 1 : column[col]);
    }
}

/* The diagonal entry is what is left of the column after its best fit by the earlier ones. Each
 * term of that fit adds its own rounding error, and the terms may be far larger than the column. */
static bool is_dependent(const struct triangle_factor *self, int64_t col)
{
    const double *column = triangle_column(self, col);
    double terms = self->norms[col];
    if (fabs(column[col]) > 0.1 * terms)
        return false;
    memcpy(self->spare, column, col * sizeof *column);
    triangle_solve(self, col, self->spare);
    for (int64_t i = 0; i < col; i++)
        terms += fabs(self->spare[i]) * self->norms[i];
    return fabs(column[col]) <= QR_ERROR * terms;
}

/* Rotates the column's row into the rows below it, which leaves it zero (Heath, 1982). */
static void drop(struct triangle_factor *self, int64_t dropped)
{
    double *cosines = self->spare, *sines = self->norms; /* later norms are not yet in use */
    triangle_column(self, dropped)[dropped] = 0;
    for (int64_t col = dropped + 1; col < self->order; col++) {
        double *column = triangle_column(self, col), moved = column[dropped];
        for (int64_t row = dropped + 1; row < col; row++) {
            double entry = column[row];
            column[row] = cosines[row] * entry + sines[row] * moved;
            moved = cosines[row] * moved - sines[row] * entry;
        }
        double length = hypot(column[col], moved);
        cosines[col] = length > 0 ? column[col] / length : 1;
        sines[col] = length > 0 ? moved / length : 0;
        column[col] = length;
        column[dropped] = 0;
    }
}

int triangle_finish_qr(struct triangle_factor *self)
{
    absorb_batch(self);
    TRY(merge_nodes(self));
    self->rank = 0;
    for (int64_t col = 0; col < self->order; col++) {
        self->norms[col] = 0;
        for (int64_t row = 0; row <= col; row++)
            self->norms[col] = hypot(self->norms[col], triangle_column(self, col)[row]);
        if (is_dependent(self, col))
            drop(self, col);
        else
            self->rank++;
    }
    return STATUS_OK;
}

int triangle_finish_cholesky(struct triangle_factor *self, const bool *dependent, int64_t period)
{
    TRY(ranks_sum(self->ranks, self->stack.data, self->stack.stride * self->order, REAL64));
    self->rank = 0;
    for (int64_t col = 0; self->rank >= 0 && col < self->order; col++) {
        double *column = triangle_column(self, col);
        bool zero = column[col] == 0;
        triangle_solve_transposed(self, col, column);
        for (int64_t row = 0; row < col; row++) {
            zero = zero && column[row] == 0;
            column[row] = triangle_dropped(self, row) ? 0 : column[row];
        }
        double pivot = column[col] - vector_dot(col, column, column);
        bool sound = pivot > LEAST_CHOLESKY_PIVOT * column[col] && isnormal(pivot);
        column[col] = sound ? sqrt(pivot) : 0;
        self->rank = sound || zero || dependent[col % period] ? self->rank + sound : -1;
    }
    return STATUS_OK;
}

double triangle_mean_share(const struct triangle_factor *self)
{
    double logs = 0;
    for (int64_t col = 0; col < self->order; col++) {
        const double *column = triangle_column(self, col);
        if (!triangle_dropped(self, col))
            logs += log(column[col] * column[col] / vector_dot(col + 1, column, column));
    }
    return self->rank > 0 ? exp(logs / (double)self->rank) : 1;
}
