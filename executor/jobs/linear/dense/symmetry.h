/* Whether to try Cholesky. Only the summary, which sees every entry, vouches for symmetry. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_SYMMETRY_H
#define MATFIT_JOBS_LINEAR_DENSE_SYMMETRY_H

#include "jobs/job.h"

bool dense_may_use_symmetry(const struct job *job);
/* By the spec or by the file's format. Then the plan is Cholesky's. */
bool dense_is_declared_hermitian(const struct job *job);
/* The share of A's norm by which it may differ from its adjoint: none, or under params.structure
 * what rounding leaves. */
double dense_asymmetry_allowed(const struct job *job);

/* Whether the matrix's corners leave Cholesky a chance. It releases the arena. */
bool dense_looks_definite(const struct job *job, struct arena *arena);

#endif
