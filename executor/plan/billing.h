/* What Slurm would allocate for a plan and bill for it, and the limits that depend on both. */
#ifndef MATFIT_PLAN_BILLING_H
#define MATFIT_PLAN_BILLING_H

#include "plan/plan.h"

/* On each node: the plan's own, raised to what the user set and to what the limits demand. */
struct requested {
    int nodes, cpus, gpus;
    int held_gpus; /* with those that the user asked for and the plan leaves idle */
    uint64_t mem_bytes;
};
struct requested plan_requested(const struct plan *plan);

/* Slurm's billing figure for the whole job. */
double plan_billing(const struct plan *plan);

/* The same, but a GPU has its price even where the site bills none, and so has memory where the
 * site has no weights. */
double plan_price(const struct plan *plan);

/* Time counts as much as the bill, which is price times time. So twice the price must buy 1.41x. */
static inline bool gain_pays(double gain, double price_ratio)
{
    return gain * gain >= price_ratio;
}

/* Predictions closer than this are taken as equal. */
#define NOTICEABLE_GAIN 1.02

/* The longest --time that this request may have; INFINITY for any. */
double plan_max_seconds(const struct plan *plan);

/* The most memory, up to `bytes`, that the limits on billing and on TRES-minutes leave to the
 * plan's cores and GPUs for that long. 0 when those alone exceed one. */
uint64_t plan_affordable_memory(const struct plan *plan, uint64_t bytes, double seconds);

#endif
