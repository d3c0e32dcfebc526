/* Newton's method on the factored Hessian, for models with few coefficients. Its steps and its
 * decrement do not depend on the features' units, offsets or correlations. */
#ifndef MATFIT_JOBS_MULTILOGREG_OPTIMIZER_NEWTON_H
#define MATFIT_JOBS_MULTILOGREG_OPTIMIZER_NEWTON_H

#include "jobs/multilogreg/objective/hessian.h"
#include "jobs/multilogreg/objective/precise.h"

struct newton {
    struct hessian hessian;
    struct precise_pass pass;
    /* Models in original units: the point, and the step that the sample alone would give. */
    double *weights, *step;
    double *column; /* of the factor's order */
    int64_t every;
    /* g^T H^-1 g with the sample's H, which is about `every` times the whole Hessian's; and an
     * estimate of what the gradient in dropped columns would add to it. */
    double decrement, dropped_decrement;
    /* What rounding in a gradient of single precision could hide of the decrement. */
    double hidden_decrement;
};

enum certificate {
    CERTIFICATE_NONE,
    CERTIFICATE_MINIMUM,   /* one exists, and is within `decrement` of the objective */
    CERTIFICATE_SEPARABLE, /* none exists */
};

void newton_take(struct newton *self, struct objective *objective, struct arena *arena);

/* What the last step proves. `stalled` tells that the decrement has stopped falling, so that the
 * step may be rounding error; `last`, that no iteration can follow. It replaces the factor. */
int newton_certify(struct newton *self, bool stalled, bool last, double most_flops,
                   enum certificate *certificate);

#endif
