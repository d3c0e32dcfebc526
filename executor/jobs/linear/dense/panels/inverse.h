/* Solving with finished panels. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_PANELS_INVERSE_H
#define MATFIT_JOBS_LINEAR_DENSE_PANELS_INVERSE_H

#include "jobs/linear/dense/panels/panels.h"
#include "jobs/linear/dense/system.h"

struct inverse inverse_of_panels(struct panels *panels);
/* Applies a panel that has just been finished to panels->carried, if there is any. */
void inverse_carry(struct panels *panels, struct panel panel);

#endif
