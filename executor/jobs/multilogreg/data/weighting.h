/* A row's weight is its own, times its class's. The rows' weights are divided by their mean, so
 * that no threshold depends on their unit. A row that is held out has its weight negated. */
#ifndef MATFIT_JOBS_MULTILOGREG_DATA_WEIGHTING_H
#define MATFIT_JOBS_MULTILOGREG_DATA_WEIGHTING_H

#include "jobs/multilogreg/data/reader.h"

struct weighting {
    const struct spec_params *params;
    const struct source *source; /* of the rows' own weights, or NULL */
    double unit;                 /* the mean of the weights above zero, as the user gave them */
    double least;                /* of those, in that unit */
    double *factors;             /* for each class: its weight, divided by the unit */
    double *first_rows;          /* for each class; that row is never held out */
    double *partial;             /* each thread's sums */
    int threads;
};

bool weighting_applies(const struct spec *spec);
void weighting_take(struct weighting *self, const struct spec *spec, const struct inputs *inputs,
                    const struct shape *shape, int threads, struct arena *arena);

/* Collective. Reads all labels and weights once. */
int weighting_start(struct weighting *self, const struct reader *reader, struct ranks *ranks);

/* Fills the weights of a chunk that has its labels. */
int weighting_apply(const struct weighting *self, const struct reader *reader, int thread,
                    struct chunk *chunk);

#endif
