/* The factorization: every front in turn, with small subtrees done ahead by threads. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_QR_TRAVERSAL_H
#define MATFIT_JOBS_LINEAR_SPARSE_QR_TRAVERSAL_H

#include "jobs/linear/sparse/qr/front.h"

enum { MAX_SLOTS = 256 };

struct qr_choices {
    int64_t factors_on_disk, mirror_bytes;
    int64_t disk_class; /* waiting blocks of this class and above go to disk */
    int64_t slots;      /* groups done at a time; 0 for none */
    int64_t gpu_class;  /* fronts of this class and above go to the GPU */
    int64_t slab_entries;
    int64_t write_rate; /* bytes a second, to price a checkpoint */
};
FIT_CHOICES(qr_choices)

/* The factors' files in the checkpoint's folder, which grow with each checkpoint. Factors that are
 * kept, and not held in memory, are written there in the first place. */
struct qr_checkpoint {
    bool holds_live_files;
    void *window;
    uint64_t *r_sums, *h_sums, *waiting_sums;
    int64_t factors_front; /* the files hold the fronts before it */
    int64_t saved_front;   /* of the last checkpoint; 0 for none */
};

struct traversal {
    struct elimination shared;
    struct front_workspace workspace;
    struct paged_file small_blocks, large_blocks;
    struct qr_checkpoint checkpoint;
    const struct fit *fit;
    const struct run *run;
    int64_t next_front;

    char *slots;
    uint64_t slot_bytes;
    int64_t groups_ahead, next_slot;
};

/* What factoring needs, but for shared.matrix. */
void traversal_take(struct traversal *traversal, struct qr_factors *factors, const struct fit *fit,
                    bool keeps, struct arena *arena);
/* Gives the files their files, empty. */
int traversal_open(struct traversal *traversal);
int traversal_run(struct traversal *traversal);
void traversal_close(struct traversal *traversal);

void qr_checkpoint_keep(struct qr_checkpoint *checkpoint, const struct qr_factors *factors,
                        bool keeps, struct arena *arena);
double qr_checkpoint_save_seconds(const struct traversal *traversal);
/* A checkpoint before next_front. */
int qr_checkpoint_save(struct traversal *traversal);
/* Opens the traversal at the last checkpoint if there is a sound one, and else at the start. */
int qr_checkpoint_resume(struct traversal *traversal);
/* Completes the factors' files and links them, with their sums, into `folder`. */
int qr_checkpoint_publish(struct traversal *traversal, const char *folder, json_t *index);

#endif
