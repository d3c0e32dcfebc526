/* Whether the time that a larger request saves is worth what it takes. */
#ifndef MATFIT_PLAN_TRADEOFF_H
#define MATFIT_PLAN_TRADEOFF_H

#include "plan/plan.h"

/* More cores use up a limit on TRES-minutes sooner. They are not taken past this margin. */
#define MINUTES_MARGIN 2

/* How many times over the limits on TRES-minutes hold the prediction. */
double minutes_margin(const struct plan *plan);

/* False when nothing larger could pay. */
bool worth_more_resources(const struct plan *plan);

/* Whether to take `then`, which has 2^doublings times the CPUs, GPUs or nodes. Both fit. */
bool plan_pays(const struct plan *now, const struct plan *then, double doublings);

#endif
