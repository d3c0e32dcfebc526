/* The choices of the method that factors slab by slab, which suits any dense job. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_SLABS_SLABS_H
#define MATFIT_JOBS_LINEAR_DENSE_SLABS_SLABS_H

#include "jobs/linear/dense/method.h"

/* A mixed-precision job has a second holding, for when it must factor again in double. */
enum {
    CHOICE_SIDES = CHOICE_METHOD + 1,
    CHOICE_DURABLE,
    CHOICE_TENSOR,
    CHOICE_INPUT_COPY,
    CHOICE_SLOTS,
    CHOICE_RESIDENT,
    CHOICE_FALLBACK_SLOTS,
    CHOICE_FALLBACK_RESIDENT,
};

struct holding slabs_holding(const struct job *job, const struct fit *fit, bool fallback);
struct shape slabs_shape(const struct job *job, bool fallback);

void slabs_fit(const struct job *job, const struct budget *budget, struct fit *fit);
/* Sets the fit's seconds and spilled bytes. */
void slabs_predict(const struct job *job, const struct budget *budget, struct fit *fit);

#endif
