/* TSQR on GPUs. The cards take turns at the rows. Each has a ring of chunks, which fill in the
 * input's own order while its worker stacks the full ones under the triangle and absorbs them. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_TSQR_CARDS_H
#define MATFIT_JOBS_LINEAR_DENSE_TSQR_CARDS_H

#include "base/worker.h"
#include "jobs/linear/dense/tsqr/tsqr.h"
#include "jobs/linear/dense/upload.h"

struct tsqr_card {
    const struct tsqr *tsqr;
    struct device *device;
    struct view ring; /* a column for each chunk */
    struct view stack;
    struct workspace work;
    struct fit_sketch sketch;
    struct worker worker;
};

struct cards {
    const struct tsqr *tsqr;
    struct uploader uploader;
    struct tsqr_card each[MAX_DEVICES];
    int64_t turn;
};

void cards_layout(struct cards *cards, const struct tsqr *tsqr, struct arena *arena);
/* `weights` are the sketch's. */
int cards_start(struct cards *cards, struct view weights);
/* Sends a run of at most card_rows rows to the next card, which absorbs them later. */
int cards_absorb(struct cards *cards, struct share rows);
/* Waits for a card, and moves its triangle and its sketch to the host. */
int cards_collect(struct cards *cards, int gpu, struct view to, struct view sketch);
/* Safe after cards_layout and any failure. */
void cards_stop(struct cards *cards);

#endif
