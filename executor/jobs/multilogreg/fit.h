/* Choosing a blocking, and predicting its cost. */
#ifndef MATFIT_JOBS_MULTILOGREG_FIT_H
#define MATFIT_JOBS_MULTILOGREG_FIT_H

#include "jobs/multilogreg/data/blocking.h"

void blocking_fit(const struct job *job, const struct budget *budget, struct fit *fit);

/* Fills the fit's chunks, flops, seconds, spilled bytes and method. */
void cost_estimate(const struct job *job, const struct rates *rates, struct fit *fit);
double cost_expected_passes(const struct job *job);

#endif
