#include "jobs/linear/dense/symmetry.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/method.h"

#include <complex.h>
#include <math.h>

enum { CORNER = 16 };

bool dense_may_use_symmetry(const struct job *job)
{
    return job->spec->job == JOB_LU && !job->spec->factors &&
           job->spec->params.structure != STRUCTURE_GENERAL;
}

bool dense_is_declared_hermitian(const struct job *job)
{
    const struct matrix_info *info = &job->inputs->matrix.info;
    return dense_may_use_symmetry(job) && (is_symmetric(job->spec->params.structure) ||
                                           (info->symmetric && !element_is_complex(info->type)));
}

/* About Cholesky's own backward error, and the rounding of the sketch that measures it. Solutions
 * are still judged against all of A. */
double dense_asymmetry_allowed(const struct job *job)
{
    return is_symmetric(job->spec->params.structure)
               ? 4 * element_epsilon(model_of(job)->shape.type) +
                     (60 + sqrt((double)job->cols)) * DBL_EPSILON
               : 0;
}

/* The minors of order 1 and 2 are positive. */
static bool may_be_definite(struct view a, double asymmetry)
{
    for (int64_t col = 0; col < a.cols; col++)
        for (int64_t row = 0; row <= col; row++) {
            double complex entry = view_get(a, row, col);
            double bound = sqrt(creal(view_get(a, row, row))) * sqrt(creal(view_get(a, col, col)));
            if (cabs(entry - conj(view_get(a, col, row))) > asymmetry * bound ||
                !(row == col ? bound > 0 : cabs(entry) < bound))
                return false;
        }
    return true;
}

bool dense_looks_definite(const struct job *job, struct arena *arena)
{
    if (!dense_may_use_symmetry(job))
        return false;
    double complex entries[4 * CORNER * CORNER];
    int64_t first = min64(CORNER, job->cols), last = min64(CORNER, job->cols - first);
    const struct share ends[] = {{0, first}, {job->cols - last, last}};
    struct view corners = view_of(entries, COMPLEX128, first + last, first + last);
    void *buffer = arena_take(arena, IN_HOST, "input buffers", SOURCE_BUFFER_BYTES);
    int status = arena->status;
    for (int at = 0; at < (last ? 4 : 1) && !status; at++) {
        struct share rows = ends[at % 2], cols = ends[at / 2];
        status = source_read_block(
            job->inputs->matrix.source, rows.first, cols.first,
            view_block(corners, at % 2 * first, at / 2 * first, rows.count, cols.count), false,
            buffer);
    }
    arena_release(arena);
    /* Loading will meet the same fault, in its place among the others. */
    if (status && !arena->status)
        failure_clear();
    return !status && may_be_definite(corners, sqrt(dense_asymmetry_allowed(job)));
}
