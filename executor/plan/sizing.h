/* Sizing the memory of a plan whose node type, CPUs and GPUs are settled. */
#ifndef MATFIT_PLAN_SIZING_H
#define MATFIT_PLAN_SIZING_H

#include "plan/plan.h"

/* The fastest fit within plan->limit_bytes, the card and the scratch space. When there is none it
 * returns false, and the plan is the leanest. */
bool size_fastest(struct plan *plan);

/* From the fastest fit to the least memory that is nearly as fast. */
void size_down(struct plan *plan);

/* The least memory that runs, whatever the limit. */
void size_leanest(struct plan *plan);

/* The plan's limits on each GPU, context included, and in the scratch folder. */
uint64_t gpu_limit(const struct plan *plan);
uint64_t scratch_limit(const struct plan *plan);

struct gpu_type node_gpu(const struct site *site, const struct node_type *node_type);

#endif
