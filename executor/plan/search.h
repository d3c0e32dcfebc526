/* What the two searches, for a request and inside an allocation, have in common. */
#ifndef MATFIT_PLAN_SEARCH_H
#define MATFIT_PLAN_SEARCH_H

#include "plan/plan.h"

/* The memory that the user gave for that many CPUs and GPUs; 0 for none. */
uint64_t given_memory(const struct givens *givens, int cpus, int gpus);

/* Whether the user asked for a GPU, and the job can use one. */
bool gpu_required(const struct planner *planner);

/* Refuses `device: gpu` for a job that has no GPU path, and more nodes than it can use. */
int check_givens(const struct planner *planner);

/* The most GPUs, and nodes, of its node type that the plan could keep busy. */
int usable_gpus(const struct plan *plan);
int usable_nodes(const struct plan *plan);

/* Sets the minimum, the time limit and the reason for the device. `other_seconds` is the time on
 * the other kind of device, or 0 when that was not an option. */
void plan_complete(struct plan *plan, double other_seconds);

/* Says why the leanest plan does not fit. `limit` names its limit_bytes: "--mem is". */
int plan_refuse(const struct plan *plan, const char *limit);

#endif
