/* Gilbert and Peierls's elimination (1988), a row at a time, with threshold pivoting. */
#include "jobs/linear/sparse/kept/row_lu.h"

#include "base/sizes.h"
#include "base/vectorized.h"

#include <complex.h>

/* The ordering's own pivot stays while it is this much of the largest in its row. */
#define THRESHOLD 0.01
enum { LISTS = 6, NO_STEP = -1 };

void row_lu_take(struct row_lu *lu, enum element type, int64_t order, int64_t entries,
                 struct arena *arena)
{
    uint64_t size = element_size(double_of(type));
    *lu = (struct row_lu){order, entries + entries / 2 + order,
                          .is_complex = element_is_complex(type)};
    lu->starts = arena_take(arena, IN_HOST, "starts of L and U", (2 * order + 1) * sizeof(int64_t));
    lu->indices = arena_take(arena, IN_HOST, "indices of L and U", lu->capacity * sizeof(int32_t));
    lu->values = arena_take(arena, IN_HOST, "L and U", bytes_mul(lu->capacity, size));
    lu->rows = arena_take(arena, IN_HOST, "rows of the pivots", order * sizeof(int32_t));
    lu->columns = arena_take(arena, IN_HOST, "columns of the pivots", order * sizeof(int32_t));
    lu->inverses = arena_take(arena, IN_HOST, "pivots", order * size);
    lu->links = arena_take(arena, IN_HOST, "entries beside them", 2 * order * size);
    lu->work = arena_take(arena, IN_HOST, "row being eliminated", order * size);
    lu->lists = arena_take(arena, IN_HOST, "its pattern", LISTS * order * sizeof(int32_t));
}

INLINE double complex get(const double *values, int64_t at, bool is_complex)
{
    return is_complex ? __builtin_complex(values[2 * at], values[2 * at + 1]) : values[at];
}

INLINE void put(double *values, int64_t at, double complex value, bool is_complex)
{
    values[at << is_complex] = creal(value);
    if (is_complex)
        values[2 * at + 1] = cimag(value);
}

/* Without C's care for infinities, which costs a call. */
INLINE double complex times(double complex a, double complex b, bool is_complex)
{
    if (!is_complex)
        return creal(a) * creal(b);
    return __builtin_complex(creal(a) * creal(b) - cimag(a) * cimag(b),
                             creal(a) * cimag(b) + cimag(a) * creal(b));
}

struct elimination {
    struct row_lu *lu;
    int32_t *step_of, *seen_at; /* by column */
    int32_t *path, *progress;   /* of the depth-first search */
    int32_t *pattern;           /* from `first` on: each column before those that it updates */
    int64_t first;
    double most_l, most_u;
};

static void reach_from(struct elimination *self, int32_t start, int32_t step)
{
    const struct row_lu *lu = self->lu;
    if (self->seen_at[start] == step)
        return;
    self->seen_at[start] = step;
    self->path[0] = start;
    self->progress[0] = 0;
    for (int64_t depth = 0; depth >= 0;) {
        int64_t own = self->step_of[self->path[depth]], at = self->progress[depth];
        int64_t from = own == NO_STEP ? 0 : lu->starts[2 * own + 1];
        int64_t count = own == NO_STEP ? 0 : lu->starts[2 * own + 2] - from;
        while (at < count && self->seen_at[lu->indices[from + at]] == step)
            at++;
        if (at == count) {
            self->pattern[--self->first] = self->path[depth--];
            continue;
        }
        self->progress[depth++] = (int32_t)at;
        self->path[depth] = lu->indices[from + at];
        self->progress[depth] = 0;
        self->seen_at[self->path[depth]] = step;
    }
}

/* Stores the step's row of L. Returns the column of the largest entry that is left, or -1. */
INLINE int32_t eliminate(struct elimination *self, int64_t step, bool is_complex)
{
    struct row_lu *lu = self->lu;
    int64_t end = lu->starts[2 * step];
    int32_t largest = -1;
    double most = 0;
    for (int64_t i = self->first; i < lu->order; i++) {
        int32_t col = self->pattern[i];
        int64_t own = self->step_of[col];
        double size = magnitude(lu->work, col, is_complex);
        if (own == NO_STEP) {
            largest = size > most ? col : largest;
            most = larger(most, size);
            continue;
        }
        double complex factor = get(lu->work, col, is_complex);
        self->most_l = larger(self->most_l, size);
        put(lu->work, col, 0, is_complex);
        put(lu->values, end, factor, is_complex);
        lu->indices[end++] = (int32_t)own;
        for (int64_t at = lu->starts[2 * own + 1]; at < lu->starts[2 * own + 2]; at++)
            put(lu->work, lu->indices[at],
                get(lu->work, lu->indices[at], is_complex) -
                    times(factor, get(lu->values, at, is_complex), is_complex),
                is_complex);
    }
    self->most_l = larger(self->most_l, most);
    lu->starts[2 * step + 1] = end;
    return largest;
}

static void store_upper(struct elimination *self, int32_t step, int32_t pivot)
{
    struct row_lu *lu = self->lu;
    int64_t end = lu->starts[2 * (int64_t)step + 1];
    double complex inverse = 1 / get(lu->work, pivot, lu->is_complex);
    lu->columns[step] = pivot;
    self->step_of[pivot] = step;
    put(lu->inverses, step, inverse, lu->is_complex);
    for (int64_t i = self->first; i < lu->order; i++) {
        int32_t col = self->pattern[i];
        if (self->step_of[col] == NO_STEP) {
            put(lu->values, end, times(inverse, get(lu->work, col, lu->is_complex), true),
                lu->is_complex);
            self->most_u = larger(self->most_u, magnitude(lu->values, end, lu->is_complex));
            lu->indices[end++] = col;
        }
        put(lu->work, col, 0, lu->is_complex);
    }
    lu->starts[2 * (int64_t)step + 2] = end;
}

static void load_row(struct elimination *self, const struct system *system, int32_t step)
{
    const struct csr *matrix = &system->matrix;
    struct row_lu *lu = self->lu;
    int32_t row = lu->rows[step];
    self->first = lu->order;
    for (int64_t entry = matrix->starts[row]; entry < matrix->starts[row + 1]; entry++) {
        int32_t col = matrix->columns[entry];
        reach_from(self, col, step);
        put(lu->work, col,
            get(matrix->values, entry, lu->is_complex) * system->scaling.row_scales[row] *
                system->scaling.col_scales[col],
            lu->is_complex);
    }
}

/* A row that needs the last one's result then has it from a register, and waits for one product. */
static void split_off_links(struct row_lu *lu)
{
    int64_t end = 0;
    for (int64_t part = 0, at = 0; part < 2 * lu->order; part++) {
        int64_t step = part / 2;
        int64_t linked = part % 2 == 0          ? step - 1
                         : step + 1 < lu->order ? lu->columns[step + 1]
                                                : -1;
        double complex link = 0;
        for (; at < lu->starts[part + 1]; at++)
            if (lu->indices[at] == linked) {
                link = get(lu->values, at, lu->is_complex);
            } else {
                put(lu->values, end, get(lu->values, at, lu->is_complex), lu->is_complex);
                lu->indices[end++] = lu->indices[at];
            }
        lu->starts[part + 1] = end;
        put(lu->links, part, part % 2 ? link : link * get(lu->inverses, step, lu->is_complex),
            lu->is_complex);
    }
}

double row_lu_factor(struct row_lu *lu, const struct system *system, const int32_t *tables)
{
    int64_t order = lu->order;
    int32_t *lists = lu->lists, *planned = lists + 5 * order; /* each step's pivot column */
    struct elimination self = {
        lu,         lists, lists + order, lists + 2 * order, lists + 3 * order, lists + 4 * order,
        .most_u = 1};
    for (int32_t i = 0; i < order; i++) {
        lu->rows[tables[order + i]] = planned[tables[order + tables[i]]] = i;
        self.step_of[i] = self.seen_at[i] = NO_STEP;
    }
    for (int32_t step = 0; step < order; step++) {
        load_row(&self, system, step);
        if (lu->starts[2 * (int64_t)step] + order - self.first > lu->capacity)
            return INFINITY;
        int32_t pivot = planned[step], largest = lu->is_complex ? eliminate(&self, step, true)
                                                                : eliminate(&self, step, false);
        if (largest < 0)
            return INFINITY;
        /* A column that an earlier row took is replaced by the one that row left. */
        while (self.step_of[pivot] != NO_STEP)
            pivot = planned[self.step_of[pivot]];
        planned[step] = pivot;
        bool is_weak = magnitude(lu->work, pivot, lu->is_complex) <
                       THRESHOLD * magnitude(lu->work, largest, lu->is_complex);
        store_upper(&self, step, is_weak ? largest : pivot);
    }
    split_off_links(lu);
    return self.most_l * self.most_u;
}

/* `from` less the product. A long one has four sums, so that none waits for the last. */
INLINE double complex less_dot(double complex from, const struct row_lu *lu, int64_t part,
                               const double *by, bool is_complex)
{
    int64_t at = lu->starts[part], end = lu->starts[part + 1];
    if (at + 4 <= end) {
        double complex sums[4] = {0};
        for (; at + 4 <= end; at += 4)
#pragma GCC unroll 4
            for (int lane = 0; lane < 4; lane++)
                sums[lane] += times(get(lu->values, at + lane, is_complex),
                                    get(by, lu->indices[at + lane], is_complex), is_complex);
        from -= sums[0] + sums[1] + (sums[2] + sums[3]);
    }
    for (; at < end; at++)
        from -= times(get(lu->values, at, is_complex), get(by, lu->indices[at], is_complex),
                      is_complex);
    return from;
}

INLINE void substitute(const struct row_lu *lu, const double *b, double *x, bool is_complex)
{
    double *y = lu->work;
    double complex last = 0;
    for (int64_t step = 0; step < lu->order; step++) {
        double complex rest =
            less_dot(get(b, lu->rows[step], is_complex), lu, 2 * step, y, is_complex);
        last = times(rest, get(lu->inverses, step, is_complex), is_complex) -
               times(get(lu->links, 2 * step, is_complex), last, is_complex);
        put(y, step, last, is_complex);
    }
    for (int64_t step = lu->order - 1; step >= 0; step--) {
        last = less_dot(get(y, step, is_complex), lu, 2 * step + 1, x, is_complex) -
               times(get(lu->links, 2 * step + 1, is_complex), last, is_complex);
        put(x, lu->columns[step], last, is_complex);
    }
}

void row_lu_solve(const struct row_lu *lu, const double *b, double *x)
{
    if (lu->is_complex)
        substitute(lu, b, x, true);
    else
        substitute(lu, b, x, false);
}
