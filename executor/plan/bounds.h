/* What bounds a request on one node type: the site's caps, the givens, and the other cards. */
#ifndef MATFIT_PLAN_BOUNDS_H
#define MATFIT_PLAN_BOUNDS_H

#include "plan/plan.h"

/* A cap of 0 is none. */
struct node_type within_site_caps(const struct site *site, struct node_type node_type);

/* The givens as that node type counts them: in its cores, and on no fewer nodes than it grants. */
struct planner in_cores(const struct planner *planner, const struct node_type *node_type);

/* What the user asked for that the node type cannot give, or NULL. */
const char *unmet_given(const struct planner *planner, const struct node_type *node_type);

/* Says why no node type could be tried. */
int refuse_givens(const struct planner *planner, const struct node_type *node_types, int count);

/* The most that leaves the node's other cards usable. */
int fair_cpus(const struct plan *plan);
uint64_t fair_memory(const struct plan *plan);

#endif
