/* Slurm's comma-separated lists. A NULL list is an empty one. */
#ifndef MATFIT_PLAN_SLURM_TRES_H
#define MATFIT_PLAN_SLURM_TRES_H

#include "plan/givens.h"

#include <stddef.h>

/* Copies the next item and moves `list` past it. Commas in parentheses do not split. */
bool list_next(const char **list, char *item, size_t size);
bool list_has(const char *list, const char *item);

/* Slurm hands "gpu:1" back as "gres:gpu:1", or from 23.11 as "gres/gpu:1". */
char *gres_without_prefix(char *item);

struct gpu_count {
    char type[NAME_BYTES]; /* empty when untyped */
    int count;
};

/* The GPUs in "gpu:a100:2(S:0,1),nvme:1", "gres:gpu", "gres/gpu:a100=2" and the like.
 * Returns how many entries it filled. */
int gres_gpus(const char *list, struct gpu_count *gpus, int most);

/* One amount in "cpu=8,mem=2G,gres/gpu:a100=1", memory in bytes. Negative when it is absent. */
double tres_amount(const char *list, const char *name);

#endif
