/* How training ended: the fields of `result`, and a warning unless it converged. */
#ifndef MATFIT_JOBS_MULTILOGREG_OPTIMIZER_SUMMARY_H
#define MATFIT_JOBS_MULTILOGREG_OPTIMIZER_SUMMARY_H

#include "jobs/multilogreg/optimizer/solver.h"

void summary_write(const struct optimizer *solver, json_t *result);

#endif
