/* Labels, probabilities and their scores against Y, from saved coefficients: one pass, on the CPU.
 */
#ifndef MATFIT_JOBS_MULTILOGREG_PREDICT_H
#define MATFIT_JOBS_MULTILOGREG_PREDICT_H

#include "jobs/job.h"

/* That the coefficients suit X. */
int predict_check(const struct job *job);
void predict_layout(const struct job *job, const struct fit *fit, struct arena *arena);
int predict_run(const struct job *job, const struct fit *fit, struct run *run);

#endif
