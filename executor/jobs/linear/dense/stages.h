/* A dense job's stages: Cholesky gives way to LU, single precision to double, and LU to QR. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_STAGES_H
#define MATFIT_JOBS_LINEAR_DENSE_STAGES_H

#include "jobs/linear/dense/method.h"

/* The job's first stage with that fit, and what the later ones need beyond it at their leanest. */
void stages_layout(const struct dense_method *method, const struct job *job, const struct fit *fit,
                   struct arena *arena);
int stages_run(const struct dense_method *method, const struct job *job, const struct fit *fit,
               struct run *run);

#endif
