/* The factorization: every front in turn, with small subtrees done ahead by threads. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_QR_TRAVERSAL_H
#define MATFIT_JOBS_LINEAR_SPARSE_QR_TRAVERSAL_H

#include "jobs/linear/sparse/qr/front.h"

enum { MAX_SLOTS = 256 };

/* The fit's choices. */
enum qr_choice {
    QR_FACTORS_ON_DISK,
    QR_DISK_CLASS, /* waiting blocks of this class and above go to disk */
    QR_SLOTS,      /* groups done at a time; 0 for none */
    QR_GPU_CLASS,  /* fronts of this class and above go to the GPU */
    QR_SLAB_ENTRIES,
    QR_WRITE_RATE, /* bytes a second, to price a checkpoint */
};

/* The factors' files in the checkpoint's folder, which grow with each checkpoint. Factors that are
 * kept, and not held in memory, are written there in the first place. */
struct qr_shelf {
    bool holds_live_tapes;
    void *window;
    uint64_t *r_sums, *h_sums, *waiting_sums;
    int64_t factors_front; /* the files hold the fronts before it */
    int64_t saved_front;   /* of the last checkpoint; 0 for none */
};

struct walk {
    struct elimination shared;
    struct bench bench;
    struct tape small_blocks, large_blocks;
    struct qr_shelf shelf;
    const struct fit *fit;
    const struct run *run;
    int64_t next_front;

    char *slots;
    uint64_t slot_bytes;
    int64_t groups_ahead, next_slot;
};

/* What factoring needs, but for shared.matrix. */
void walk_take(struct walk *walk, struct qr_factors *factors, const struct fit *fit, bool keeps,
               struct arena *arena);
/* Gives the tapes their files, empty. */
int walk_open(struct walk *walk);
int walk_run(struct walk *walk);
void walk_close(struct walk *walk);

void shelf_keep(struct qr_shelf *shelf, const struct qr_factors *factors, bool keeps,
                struct arena *arena);
double shelf_save_seconds(const struct walk *walk);
/* A checkpoint before next_front. */
int shelf_save(struct walk *walk);
/* Opens the walk at the last checkpoint if there is a sound one, and else at the start. */
int shelf_resume(struct walk *walk);
/* Completes the factors' files and links them, with their sums, into `folder`. */
int shelf_publish(struct walk *walk, const char *folder, json_t *index);

#endif
