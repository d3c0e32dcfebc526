/* The choices of the method that factors slab by slab, which suits any dense job. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_SLABS_SLABS_H
#define MATFIT_JOBS_LINEAR_DENSE_SLABS_SLABS_H

#include "jobs/linear/dense/method.h"

/* A mixed-precision job has a second placement, for when it must factor again in double. */
struct slabs_choices {
    int64_t rhs, durable, tensor, input_copy;
    int64_t slots, resident, fallback_slots, fallback_resident;
};
FIT_CHOICES(slabs_choices)

struct placement slabs_placement(const struct job *job, const struct fit *fit, bool fallback);
struct shape slabs_shape(const struct job *job, bool fallback);

void slabs_fit(const struct job *job, const struct budget *budget, struct fit *fit);
/* Sets the fit's seconds and spilled bytes. */
void slabs_predict(const struct job *job, const struct budget *budget, struct fit *fit);

#endif
