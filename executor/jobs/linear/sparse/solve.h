/* From factors to a checked solution: refinement and its errors, and the condition estimate. Every
 * view here is in double precision, whatever the factors are in. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_SOLVE_H
#define MATFIT_JOBS_LINEAR_SPARSE_SOLVE_H

#include "jobs/linear/sparse/system.h"

enum { MAX_BLOCK = 16 }; /* right-hand sides solved together */

struct factored {
    const struct system *system;
    enum element precision; /* of the factors */
    void *factors;
    int (*solve)(void *factors, struct view b, struct view x);
    /* x = (A^H D^2 A)^-1 x, with D the row scales. Where it is set, corrections go through it and
     * not through `solve`. */
    int (*solve_normal)(void *factors, struct view x);
    /* residual -= A x. It is set where the system is only a share. */
    int (*subtract_product)(void *factors, struct view residual, struct view x);
};

struct refiner {
    struct view b, residual, x, trial, correction;
    struct view complex_b, complex_x; /* for complex rhs of real factors */
    void *read_buffer, *result_buffer;
    double matrix_norm, frobenius_norm; /* zero until first needed */
};

struct accuracy {
    double backward_error, residual_norm; /* the worst of any column */
    int steps;
};

/* How many right-hand sides the job solves together, and in how many rounds. */
int64_t solve_block(const struct job *job);
int64_t solve_rounds(const struct job *job);
/* The columns that factors of `type` get in a round. */
int64_t refiner_block(const struct job *job, enum element type);

struct refiner refiner_take(struct arena *arena, enum element type, int64_t rows, int64_t cols,
                            int64_t block);
/* With what solve_all needs besides. `type` is the factors'. */
struct refiner refiner_take_for_job(struct arena *arena, const struct job *job, enum element type);

/* Finds the matrix's norms, which refining otherwise does. For shares it is collective, and
 * leaves out the Frobenius norm of the whole, which only least squares needs. */
int refiner_measure(struct refiner *refiner, const struct system *system);

/* Solves the first `count` columns of refiner->b into refiner->x, and adds them to `accuracy`. */
int refine(const struct factored *factored, struct refiner *refiner, int64_t count,
           struct accuracy *accuracy);

/* Checks the factors on a random right-hand side. */
int refine_random(const struct factored *factored, struct refiner *refiner,
                  struct accuracy *accuracy);

/* Whether that is what a stable factorization gives. */
bool accuracy_is_full(const struct factored *factored, const struct accuracy *accuracy);
/* Warns when it is less, and fails when half the digits are gone. */
int accuracy_judge(const struct factored *factored, const struct accuracy *accuracy);

/* Writes the solution of every right-hand side, and reports its accuracy. Without B it checks the
 * factors on a random one. */
int solve_all(const struct job *job, const struct factored *factored, struct refiner *refiner,
              struct run *run, struct accuracy *accuracy);

/* The inverse of a scaled factorization, taking `in` to `out`, or with ADJOINT `out` to `in`. */
struct inverse {
    void *factors;
    int (*apply)(void *factors, enum transform op, struct view in, struct view out);
    struct view in, out;
    double matrix_norm;
};

/* Gives it its vectors, for a matrix of rows x cols. */
struct inverse inverse_take(struct arena *arena, enum element type, int64_t rows, int64_t cols,
                            struct inverse inverse);

/* Estimates its norm, and passes the verdict of condition_judge. */
int inverse_judge(const struct job *job, const struct inverse *inverse, json_t *result);

/* For one column. NaN counts as infinite. */
double vector_largest(struct view vector, int64_t *where);

#endif
