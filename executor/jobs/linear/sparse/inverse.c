/* Hager's estimate of an inverse's 1-norm, from a random start. Each solve is a pass over the
 * factors, so it goes past the first two only when the verdict could change. */
#include "jobs/linear/sparse/solve.h"

#include "base/random.h"
#include "base/status.h"
#include "jobs/linear/verdict.h"

#include <complex.h>
#include <math.h>

enum { MAX_ROUNDS = 3 };
#define SAFETY 100.0

struct inverse inverse_take(struct arena *arena, enum element type, int64_t rows, int64_t cols,
                            struct inverse inverse)
{
    struct view both =
        arena_take_view(arena, IN_HOST, "condition estimate", double_of(type), rows + cols, 1);
    inverse.out = view_rows(both, 0, rows);
    inverse.in = view_rows(both, both.data ? rows : 0, cols);
    return inverse;
}

/* Returns the 1-norm that the vector had. */
static double reduce_to_signs(struct view vector)
{
    double sum = 0;
    for (int64_t row = 0; row < vector.rows; row++) {
        double complex value = view_get(vector, row, 0);
        double size = cabs(value);
        sum += size;
        view_set(vector, row, 0, size > 0 ? value / size : 1);
    }
    return sum;
}

int inverse_judge(const struct job *job, const struct inverse *inverse, json_t *result)
{
    struct view in = inverse->in, out = inverse->out;
    double norm = 0, clearly_fine = 1 / (SAFETY * sqrt(element_epsilon(job->type)));
    int64_t weakest = 0;
    for (int64_t row = 0; row < in.rows; row++)
        view_set(in, row, 0, (2 * random_unit(1, row) - 0.5) / (1.5 * (double)in.rows));
    for (int round = 0; round < MAX_ROUNDS; round++) {
        double before = norm;
        int64_t next = 0;
        TRY(inverse->apply(inverse->factors, PLAIN, in, out));
        if (isinf(vector_largest(out, &weakest))) {
            norm = INFINITY;
            break;
        }
        norm = fmax(norm, reduce_to_signs(out));
        TRY(inverse->apply(inverse->factors, ADJOINT, in, out));
        norm = fmax(norm, vector_largest(in, &next));
        if (norm * inverse->matrix_norm < clearly_fine || norm < 1.1 * before)
            break;
        view_zero(in);
        view_set(in, next, 0, 1);
    }
    return condition_judge(job, job->type, fmin(1, 1 / (norm * inverse->matrix_norm)), weakest,
                           result);
}
