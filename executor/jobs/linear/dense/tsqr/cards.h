/* TSQR on GPUs. The cards take turns at the rows. Each has a ring of stacks, which fill
 * while its worker absorbs the full ones; its triangle moves from the top of one to the next. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_TSQR_CARDS_H
#define MATFIT_JOBS_LINEAR_DENSE_TSQR_CARDS_H

#include "base/worker.h"
#include "jobs/linear/dense/tsqr/tsqr.h"
#include "jobs/linear/dense/upload.h"

struct tsqr_card {
    struct device *device;
    struct view stacks;   /* side by side */
    struct view triangle; /* on top of one of them */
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
