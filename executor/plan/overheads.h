/* Bounds on the memory that lies outside the arena. */
#ifndef MATFIT_PLAN_OVERHEADS_H
#define MATFIT_PLAN_OVERHEADS_H

#include "plan/plan.h"

/* Lists the overheads of the plan's CPUs and GPUs, around an arena of that size. */
void overheads_list(struct plan *plan, uint64_t arena_bytes);

uint64_t overheads_total(const struct plan *plan, enum space space);

/* The largest host arena that, with its overheads, stays within `mem_bytes`. */
uint64_t overheads_room(struct plan *plan, uint64_t mem_bytes);

/* What this process already holds beyond the bound on its start: a site's preloaded library, a
 * huge environment, 64K pages. */
uint64_t overheads_excess(void);

/* What CUDA has taken on a card by the time its free memory can be read. */
#define CONTEXT_AT_OPEN_BYTES (620 * MIB)

#endif
