/* The solver's checkpoint: its progress as JSON, and its lasting vectors as one part. */
#ifndef MATFIT_JOBS_MULTILOGREG_OPTIMIZER_SAVED_STATE_H
#define MATFIT_JOBS_MULTILOGREG_OPTIMIZER_SAVED_STATE_H

#include "jobs/multilogreg/optimizer/solver.h"

/* With `logs` the first node also opens the log, where the checkpoint left it. */
int saved_state_load(struct optimizer *solver, struct run *run, bool logs, bool *resumed);
int saved_state_save(struct optimizer *solver, struct checkpoint *checkpoint);
double saved_state_seconds(const struct optimizer *solver);

#endif
