/* A fit for each `reg` of a list, from the largest down, each starting where the last ended. The
 * one with the least loss on the held-out rows is kept. */
#ifndef MATFIT_JOBS_MULTILOGREG_OPTIMIZER_VALIDATION_H
#define MATFIT_JOBS_MULTILOGREG_OPTIMIZER_VALIDATION_H

#include "jobs/multilogreg/objective/objective.h"

/* How a fit ended. Checkpoints hold these as they are. */
struct fit_record {
    double held_out_loss; /* the weighted mean */
    double value, gradient_norm, relative_decrement;
    int64_t outcome, iterations, newton_iterations, newton_every;
};

/* `best` and `records` are one buffer of `bytes`, or NULL without params.validation. */
struct validation {
    double *best; /* a point */
    struct fit_record *records;
    uint64_t bytes;
};

struct optimizer;

void validation_take(struct validation *self, const struct objective *objective,
                     struct arena *arena);

/* Once the solver has an outcome: scores the fit, and starts the next, which clears the outcome.
 * After the last it puts the solver back at the best. */
int validation_advance(struct optimizer *solver);

/* validation.csv, and the same in `result`. */
int validation_write(const struct optimizer *solver, const char *folder, json_t *result);

#endif
