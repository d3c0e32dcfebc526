/* The steps of LU's analysis that need no MUMPS. Places count from 0. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_MUMPS_HELPER_ORDER_H
#define MATFIT_JOBS_LINEAR_SPARSE_MUMPS_HELPER_ORDER_H

#include "jobs/linear/sparse/mumps/mumps.h"
#include "jobs/linear/sparse/ordering/counts.h"

/* For each row, whether its diagonal entry is small beside its largest; NULL if none is. */
bool *find_weak_pivots(const struct triplets *matrix);

/* Moves each weak pivot after a neighbour whose elimination strengthens it. */
void postpone_weak_pivots(const struct triplets *matrix, const bool *weak, int32_t *places);

/* `places` may be NULL. */
struct fill order_by_degree(const struct triplets *matrix, int32_t *places);

/* The one asked for, or else the least work of those that are worth their time. */
int choose_ordering(const struct triplets *matrix, int32_t *places);

struct elimination_tree elimination_tree(const struct triplets *matrix, const int32_t *places);

#endif
