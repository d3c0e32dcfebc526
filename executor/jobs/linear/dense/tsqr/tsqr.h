/* TSQR: least squares on a tall matrix, in memory that does not grow with its rows. Chunks of the
 * rows of [A B] are stacked under triangles and absorbed into them; the triangles merge into the R
 * of [A B], whose last columns hold Q^H B. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_TSQR_TSQR_H
#define MATFIT_JOBS_LINEAR_DENSE_TSQR_TSQR_H

#include "base/meter.h"
#include "jobs/linear/dense/method.h"
#include "jobs/linear/dense/tsqr/sketch.h"

/* What starting a read costs, as bytes read. */
#define SEEK_BYTES (64 * KIB)

struct tsqr_choices {
    int64_t threads;
    int64_t working; /* threads that compute at once; the others are reading */
    int64_t chunk_rows, card_rows, card_chunks;
    int64_t tile_bytes; /* of what a thread sends to a card at once */
};
FIT_CHOICES(tsqr_choices)

struct tsqr {
    struct dense_system system;
    const struct job *job;
    const struct fit *fit;
    struct run *run;
    int64_t width; /* of [A B] */
    int64_t chunk_rows;
    struct scaling rhs_scaling;
    struct block_reader rhs_reader;
    struct view triangle; /* at the end, on every node */
    struct share share;   /* this node's rows */
    int64_t longest;      /* the most rows that any node has */
    struct view sketch;   /* at the end, on every node */
    bool resumed;         /* then the sketch lacks rows */
    struct view column;   /* of the triangle, in double precision */
    quad *gram_factor;    /* with fit->sums_rows */
    json_t *saved_rows;   /* the row set of the last checkpoint */
};

/* What the meters call the time that a run is held up by its input. */
enum activity tsqr_reading(const struct tsqr *tsqr);

/* The "factor" and "solve" phases. With no tsqr->run, each only lays itself out. */
int tsqr_reduce(struct tsqr *tsqr, struct arena *arena);
int tsqr_solve(struct tsqr *tsqr, struct arena *arena);

/* In place of tsqr_solve, under params.rcond. */
int tsqr_solve_least_norm(struct tsqr *tsqr, struct arena *arena);

/* These serve columns.c too, which sets only the job, the run, the system and the triangle. */

/* Saves the triangle in a checkpoint with that state, which is consumed. */
int tsqr_store(const struct tsqr *tsqr, json_t *state);
/* Loads it from a checkpoint of that method, and gives its state. Any other is discarded. */
int tsqr_load(struct tsqr *tsqr, const char *method, const json_t **state);
/* For a struct inverse, whose context starts with a struct tsqr. */
int tsqr_apply_triangle(void *tsqr, enum part part, enum transform op, struct view block);
int tsqr_copy_diagonal(void *tsqr, struct view to);
/* Finishes a summary without a sketch, from the norms of the triangle's columns. */
void tsqr_summarize(struct tsqr *tsqr);

/* Saves the triangle as the checkpoint after `done` rows of each node's share. */
int tsqr_save(struct tsqr *tsqr, int64_t done);

void tsqr_fit(const struct job *job, const struct budget *budget, struct fit *fit);

#endif
