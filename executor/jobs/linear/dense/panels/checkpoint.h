/* The durable copy of the panels: a checkpoint while the job runs, and then the kept factors. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_PANELS_CHECKPOINT_H
#define MATFIT_JOBS_LINEAR_DENSE_PANELS_CHECKPOINT_H

#include "jobs/linear/dense/panels/panels.h"

/* The element type of the checkpoint's panels, or `otherwise` when it has none. */
enum element saving_saved_type(struct checkpoint *checkpoint, enum element otherwise);

/* Loads the checkpoint's panels, if it has sound ones; panels->saved says how many. */
int saving_resume(struct panels *panels);

/* Call it with each count of finished panels, once their stores are queued. */
int saving_boundary(struct panels *panels, int64_t finished);
/* Saves those panels, or while stopping as many as time allows. */
int saving_commit(struct panels *panels, int64_t finished);

/* Stages the finished factors, with what `run->result` says of their quality. */
int saving_keep(struct panels *panels);

/* Factors that an earlier job kept. */
struct kept {
    struct shape shape;
    uint64_t identity;
    double rcond, backward_error;
    int64_t weakest;
};

int kept_describe(const char *output_dir, struct kept *kept);
int kept_open(struct panels *panels, const char *output_dir, const struct kept *kept);

#endif
