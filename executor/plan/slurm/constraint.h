#ifndef MATFIT_PLAN_SLURM_CONSTRAINT_H
#define MATFIT_PLAN_SLURM_CONSTRAINT_H

#include <stdbool.h>

/* Whether one node with these comma-separated features meets a --constraint such as
 * "intel&(ib|opa)" or "[rack1|rack2]". Slurm itself judges the syntax. */
bool constraint_met(const char *constraint, const char *features);

#endif
