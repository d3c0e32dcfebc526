/* The durable copy of the panels: a checkpoint while the job runs, and then the kept factors. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_PANELS_CHECKPOINT_H
#define MATFIT_JOBS_LINEAR_DENSE_PANELS_CHECKPOINT_H

#include "jobs/linear/dense/panels/panels.h"

/* Loads the checkpoint's panels, if it has sound ones; panels->saved says how many. `suits`: they
 * are of this method and type. */
int panels_resume(struct panels *panels, bool suits);

/* Call it with each count of finished panels, once their stores are queued. */
int panels_boundary(struct panels *panels, int64_t finished);
/* Brings the durable file up to those panels, or while stopping as far as time allows. */
int panels_make_durable(struct panels *panels, int64_t finished);
/* The same, and saves the checkpoint. */
int panels_checkpoint(struct panels *panels, int64_t finished);

/* Gives the durable file a name in the factors' folder, and describes it in their layout. */
int panels_keep(const struct panels *panels, const char *folder, json_t *layout);
int panels_open_kept(struct panels *panels, const char *folder, const json_t *layout);

#endif
