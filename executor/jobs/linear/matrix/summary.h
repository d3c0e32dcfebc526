/* What is learned of the scaled matrix A as it passes on its way to be factored: the sizes of its
 * lines, and a sketch S = W A, where W is a few random rows. W b - S x then estimates the residual
 * of any x, with no second reading of A.
 *
 * Below, M is A, or its adjoint when A is wide. */
#ifndef MATFIT_JOBS_LINEAR_MATRIX_SUMMARY_H
#define MATFIT_JOBS_LINEAR_MATRIX_SUMMARY_H

#include "base/arena.h"
#include "jobs/linear/operator.h"

enum { SKETCH_ROWS = 8 };

enum summary_fact {
    SUMMARY_ENTRIES,  /* how many have passed */
    SUMMARY_NORM,     /* about the 2-norm of |M| with unit columns */
    SUMMARY_FULLNESS, /* the least (1-norm / 2-norm)^2 of a row's entries off the diagonal */
    SUMMARY_FACTS
};

struct summary {
    int64_t rows, cols;
    struct view all; /* every array below, as one column: kept factors store it */
    double *facts;
    /* The 2-norms of M's columns, and their reciprocals. Until it is finished, their squares and
     * the 1-norms. */
    double *units, *per_unit;
    struct view sketch; /* without data, there is none */
    /* Beside the sketch, unless A is tall. row_sums leaves out the diagonal. */
    double *row_sums, *row_squares, *diagonal;
    bool finished;
    bool watches_symmetry;
    double asymmetry_allowed;   /* what summary_is_hermitian lets pass; 0 for none */
    _Atomic uint64_t asymmetry; /* see asymmetry.h */
};

/* That of a matrix that passes whole in dense blocks is kept, and nearly always has a sketch. */
void summary_take(struct summary *summary, enum element type, int64_t rows, int64_t cols,
                  bool is_dense, struct arena *arena);

/* A dense block of any type, at (row, col) of A or of its adjoint. Any thread may call. */
void summary_add(struct summary *summary, bool adjoint, int64_t row, int64_t col, struct view block,
                 int threads);

/* Both are collective. The first finishes it if all of A has passed, and the second takes a pass
 * of its own unless it is finished. */
int summary_gather(struct summary *summary, struct ranks *ranks);
int summary_complete(struct summary *summary, struct linear_operator *matrix);

/* Finishes one whose `units` the caller has set. `norm` is its SUMMARY_NORM. */
void summary_adopt_units(struct summary *summary, double norm);

/* Whether factors of `type` need the matrix scaled: its sizes are out of their range, or its
 * equations are in different units. */
bool summary_needs_scaling(const struct summary *summary, enum element type);
/* The same, from the first `count` columns of a square matrix or of its adjoint, when those leave
 * no doubt. */
bool summary_foresees_scaling(struct summary *summary, bool adjoint, int64_t count);
/* The largest of the units over the least. */
double summary_spread(const struct summary *summary);
bool size_is_in_range(double size, enum element type);

/* Whether A = A^H, or the Frobenius norm of their difference is within the allowed share of A's. */
bool summary_is_hermitian(const struct summary *summary);
/* Estimates the 2-norm of one column of b - A x. It is under a third of the truth once in 1000. */
double summary_residual(const struct summary *summary, struct view b, struct view x, int64_t col);
/* A lower bound on the least entry of that column of |A| |x| + |b|. */
double summary_least_terms(const struct summary *summary, struct view b, struct view x,
                           int64_t col);

#endif
