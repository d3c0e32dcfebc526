/* One pass over all rows: the unpenalised loss with its gradient, or its Hessian times a direction.
 * Each engine, a thread or a card's lane, sums its own rows. The sums are added at the end, and
 * then across the nodes. */
#ifndef MATFIT_JOBS_MULTILOGREG_OBJECTIVE_PASS_H
#define MATFIT_JOBS_MULTILOGREG_OBJECTIVE_PASS_H

#include "jobs/multilogreg/data/survey.h"
#include "jobs/multilogreg/kernels/kernels.h"

struct engine {
    struct device *device;
    const struct kernels *kernels;
    struct tile_work work;
    /* On the host, for the end of the pass. */
    void *gradient;
    struct totals *totals;
    /* A thread in single precision moves its sums here before they lose digits. */
    double *settled;
    int64_t unsettled_nnz;
};

/* A card copies into one slot while it works on the other. */
struct card {
    pthread_mutex_t queueing;
    char *slots;
    struct event slot_freed[2];
    int next_slot, next_lane;
};

struct pass {
    struct rows *rows;
    struct engine *engines;
    int engine_count;
    struct card cards[MAX_DEVICES];
    int lanes; /* engines on a card: with two, one's kernels fill the gaps between the other's gemms
                */
    int64_t tile_rows;
    void *weights, *direction; /* on the host, in the shape's type */
    /* A lean model in double precision needs no copies on the CPU: the first thread sums into the
     * caller's vector. Unless that also held the weights, `weights` is only their last line. */
    bool sums_in_place, reads_in_place;
    struct totals first_totals; /* of that thread */
    const struct survey *survey;
    int64_t count;
    double seconds; /* of those after the first, which also loads kernels and touches memory */
};

void pass_take(struct pass *pass, struct rows *rows, const struct fit *fit,
               const struct spec_params *params, struct arena *arena);
int pass_start(struct pass *pass, struct run *run, const struct survey *survey);

/* Models are in double precision. `sum` may be `direction`, or with icpt=2 `weights`. */
int pass_run(struct pass *pass, enum pass_kind kind, const double *weights, const double *direction,
             double *sum, struct totals *totals);

/* Meters a pass that began at that time. */
void pass_count(struct pass *pass, enum pass_kind kind, double began);

#endif
