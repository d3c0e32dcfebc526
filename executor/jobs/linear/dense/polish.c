#include "jobs/linear/dense/polish.h"

#include "base/status.h"
#include "jobs/linear/norms.h"

#include <complex.h>
#include <math.h>

enum { STEPS = 3 };

static long double complex entry(const struct polishing *polishing, int64_t row, int64_t col)
{
    return polishing->by_rows ? conj(view_get(polishing->a, col, row))
                              : view_get(polishing->a, row, col);
}

/* The corrected seminormal equations: leaves (R^H R)^-1 A^H (b - A x) in the vector. */
static int find_correction(const struct polishing *polishing, struct view x, struct view b)
{
    struct inverse inverse = polishing->inverse;
    for (int64_t col = 0; col < x.rows; col++)
        polishing->gradient[col] = 0;
    for (int64_t row = 0; row < b.rows; row++) {
        long double complex residual = view_get(b, row, 0);
        for (int64_t col = 0; col < x.rows; col++)
            residual -= entry(polishing, row, col) * view_get(x, col, 0);
        for (int64_t col = 0; col < x.rows; col++)
            polishing->gradient[col] += conjl(entry(polishing, row, col)) * residual;
    }
    for (int64_t col = 0; col < x.rows; col++)
        view_set(polishing->vector, col, 0, (double complex)polishing->gradient[col]);
    TRY(inverse.apply(inverse.context, PART_UPPER, ADJOINT, polishing->vector));
    return inverse.apply(inverse.context, PART_UPPER, PLAIN, polishing->vector);
}

int polish(const struct polishing *polishing, struct view x, struct view b)
{
    struct view correction = view_rows(polishing->vector, 0, x.rows);
    struct view previous = view_of(polishing->previous, x.type, x.rows, 1);
    double last = INFINITY;
    view_copy(previous, x);
    for (int step = 0; step < STEPS; step++) {
        TRY(find_correction(polishing, x, b));
        double size = column_max(correction, 0);
        /* The last step left x no nearer. */
        if (!(size < last)) {
            view_copy(x, previous);
            break;
        }
        last = size;
        view_copy(previous, x);
        for (int64_t col = 0; col < x.rows; col++)
            view_set(x, col, 0, view_get(x, col, 0) + view_get(correction, col, 0));
    }
    return STATUS_OK;
}
