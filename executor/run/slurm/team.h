/* The ranks of one run, outside the job itself: they agree on what they have, and end together.
 * Rank 0 leads. It owns the output folder and the report, and the others tell it how they ended.
 * There is one team per process; on one node the process leads a team of one. */
#ifndef MATFIT_RUN_SLURM_TEAM_H
#define MATFIT_RUN_SLURM_TEAM_H

#include "base/ranks.h"
#include "plan/plan.h"

#include <stdnoreturn.h>

/* Known before joining. */
bool team_is_follower(void);

int team_join(void);

/* NULL on one node. */
struct ranks *team_ranks(void);

/* Collective. Reduces both to the least that any node has, so that all ranks make one plan. */
int team_agree(struct allocation *allocation, struct storage *storage);

/* From any thread; the status that the run must end with now, or STATUS_OK. The leader learns of a
 * follower's failure here, and a follower that the leader has ended. */
int team_trouble(void);

/* The leader waits for the others' jobs to end, or to fail. */
int team_wait(void);

/* The leader halts those that still work, and gives every rank's figures, by rank, borrowed.
 * `own_figures` is consumed. NULL on one node. */
json_t *team_gather(json_t *own_figures);

/* The leader's last act: on several nodes it does not return. */
void team_dismiss(int status);

/* A follower's last act, from any thread. */
noreturn void team_leave(int status, json_t *figures);

#endif
