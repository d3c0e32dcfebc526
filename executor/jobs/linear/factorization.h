/* Factors F of the scaled matrix, whatever made them and wherever they are. Every view is in
 * double precision and host memory. On several nodes each call is collective.
 *
 * Below, M is F, or its adjoint when F is wide. */
#ifndef MATFIT_JOBS_LINEAR_FACTORIZATION_H
#define MATFIT_JOBS_LINEAR_FACTORIZATION_H

#include "backend/backend.h"

#include <jansson.h>

/* What a pass that carried a right-hand side through the factorization knows of its solution. */
struct carried {
    double b_norm, residual_norm;
    double gradient; /* an estimate of the 2-norm of M^H r, or negative for none */
    /* If x solves normal equations in higher precision, a bound on their relative error; or 0. */
    double normal_error;
};

/* Of the scaled matrix. The solver takes the scales out. */
struct determinant {
    double log_abs;
    double _Complex sign; /* 0 when the determinant is not known */
    bool has_inertia;
    int64_t negative_eigenvalues;
};

struct factorization {
    const char *name;  /* result.factorization */
    bool is_stable;    /* on every matrix, as QR is */
    enum element type; /* of the factors */
    void *context;

    /* to = F^+ from, or with ADJOINT (F^+)^H from. */
    int (*solve)(void *context, enum transform op, struct view from, struct view to);
    /* In place of `solve`: the solutions of the right-hand sides from `first` on. */
    int (*solve_carried)(void *context, int64_t first, struct view x, struct carried *each);
    /* x = (M^H M)^-1 x, for factors that are rectangular or have no `solve`. */
    int (*solve_normal)(void *context, struct view x);
    /* For tall factors with a sketch: the residuals of the last solve, in a block of their own. */
    int (*find_residuals)(void *context, int64_t count, struct view *residuals);
    /* Optional: how far the rounding of its own steps may move the solution for b. */
    int (*rounding_noise)(void *context, struct view b, struct view noise);

    /* The column of M with the smallest pivot, for when solving overflows. */
    int (*weakest_pivot)(void *context, int64_t *column);
    /* Set when the factorization itself met null pivots: a vector that they leave undetermined. */
    int (*null_vector)(void *context, struct view x);

    /* Adds the factors' files to `folder`, and what loading needs to the manifest's `layout`. Its
     * "files" is an index of store/file_index.h. A kept_kind loads them. */
    int (*save)(void *context, const char *folder, json_t *layout);

    struct determinant determinant; /* of a square matrix */

    /* Optional, where solve_normal costs more: the root of one diagonal entry of (M^H M)^-1. */
    int (*inverse_norm)(void *context, int64_t column, double *norm);
};

#endif
