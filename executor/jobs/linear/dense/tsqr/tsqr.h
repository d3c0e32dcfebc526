/* Least squares on a tall matrix, in memory that does not grow with its rows. Chunks of the rows of
 * [A B] are stacked under triangles and absorbed into them; the triangles merge into the R of
 * [A B], whose last columns hold Q^H B. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_TSQR_TSQR_H
#define MATFIT_JOBS_LINEAR_DENSE_TSQR_TSQR_H

#include "jobs/linear/dense/method.h"

#include <semaphore.h>

enum {
    CHOICE_THREADS = CHOICE_METHOD + 1,
    CHOICE_WORKING, /* threads that compute at once; the others are reading */
    CHOICE_CHUNK_ROWS,
    CHOICE_CARD_ROWS,
    CHOICE_CARD_STACKS,
    CHOICE_TILE_BYTES, /* of what a thread sends to a card at once */
};

struct tall {
    const struct job *job;
    const struct fit *fit;
    struct run *run;
    int64_t width; /* of [A B] */
    int64_t chunk_rows;
    struct reader reader;
    sem_t cores;
    bool starved;         /* a core was idle when the first thread last finished reading */
    struct view triangle; /* at the end, on every node */
    struct share share;   /* this node's rows */
    int64_t longest;      /* the most rows that any node has */
    json_t *saved_rows;   /* the row set of the last checkpoint */
};

struct chunk_visitor {
    struct view (*place)(void *context, int thread); /* where that thread's rows go */
    int (*visit)(void *context, int thread, struct view rows);
    void *context;
    const json_t *skipped; /* a row set */
};

/* What the meters call the time that a run is held up by its input. */
enum activity tall_reading(const struct tall *tall);
/* The rows in one round of a node's threads. */
int64_t tall_round_rows(const struct tall *tall);
/* Reads the round that starts `offset` rows into this node's share, and visits each chunk. */
int tall_round(struct tall *tall, int64_t offset, struct chunk_visitor visitor);
/* `done` rows of the longest share, in chunks of `step`. */
void tall_show_progress(const struct tall *tall, int64_t done, int64_t step);
/* Sets the library's threads to suit the chunks' own. */
void tall_share_cores(const struct tall *tall);

/* The "factor" and "verify" phases. With no tall->run, each only lays itself out. */
int tall_reduce(struct tall *tall, struct arena *arena);
int tall_solve(struct tall *tall, struct arena *arena);

/* Saves the triangle as the checkpoint after `done` rows of each node's share. */
int tall_save(struct tall *tall, int64_t done);

void tall_fit(const struct job *job, const struct budget *budget, struct fit *fit);

#endif
