/* A square matrix in the memory of several nodes, and then its factors. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_SCALAPACK_FACTORS_H
#define MATFIT_JOBS_LINEAR_DENSE_SCALAPACK_FACTORS_H

#include "jobs/linear/dense/scalapack/library.h"
#include "jobs/linear/dense/system.h"

int64_t spread_block_size(int cpus);

/* The "load" and "factor" phases. Without a run, each only lays itself out. */
int spread_load(struct spread_factors *factors, struct dense_system *system, const struct fit *fit,
                const struct run *run, struct arena *arena);
int spread_factor(struct spread_factors *factors, int64_t rhs, int cpus, const struct run *run,
                  struct arena *arena);

struct inverse spread_inverse(struct spread_factors *factors);

#endif
