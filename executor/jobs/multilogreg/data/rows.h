/* Sweeps over this node's rows. Blocks are dealt in turn to threads and to cards, so that a sum
 * does not depend on timing. The first sweep fills what room the plan has, on the cards and then on
 * the host; later ones read again only the rest. */
#ifndef MATFIT_JOBS_MULTILOGREG_DATA_ROWS_H
#define MATFIT_JOBS_MULTILOGREG_DATA_ROWS_H

#include "base/worker.h"
#include "jobs/job.h"
#include "jobs/multilogreg/data/weighting.h"

struct held_chunk {
    struct chunk chunk;
    bool on_card;
    struct held_chunk *next; /* of the same thread */
};

struct pool {
    char *data;
    uint64_t bytes;
    _Atomic uint64_t used;
};

/* One thread's blocks. */
struct stream {
    struct rows *rows;
    int thread;
    struct held_chunk *held;
    struct worker read_ahead;
    struct chunk slots[2];
};

/* The card that gets a chunk, and whether the chunk's arrays are already there. */
struct chunk_place {
    int thread, card;
    bool on_card;
};

/* Called from each stream's thread. It must be done with host memory when it returns. */
struct visitor {
    int (*visit)(void *context, const struct chunk *chunk, struct chunk_place place);
    void *context;
    bool on_host; /* what the cards hold is read again */
};

struct rows {
    struct reader reader;
    struct weighting weighting;
    struct run *run;
    int threads, gpus;
    struct stream *streams;
    struct pool host_pool, card_pools[MAX_DEVICES], records;
    double spread; /* the share of X to hold, evenly, so that reads overlap work on held rows */
    int32_t *labels;
    bool filled;
    _Atomic int status;
};

/* Its buffers last through the later phases. Stop it whether or not it started. */
void rows_take(struct rows *rows, const struct job *job, const struct fit *fit,
               struct arena *arena);
int rows_start(struct rows *rows, struct run *run);
void rows_stop(struct rows *rows);

/* It may return STATUS_MUST_STOP. */
int rows_sweep(struct rows *rows, struct visitor visitor);

/* Gives a chunk that was just read its labels and weights. */
int rows_read_labels(const struct rows *rows, int thread, struct chunk *chunk);

/* The dense rows that a card holds lie end to end, in no set order, to make long gemms. */
struct chunk rows_dense_on_card(const struct rows *rows, int card);

/* Queues on LANE_IN the copy of a host chunk into `room` of its size, and returns it there. */
struct chunk rows_copy(const struct shape *shape, struct device *device, const struct chunk *chunk,
                       struct chunk room);

#endif
