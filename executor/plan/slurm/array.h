/* The tasks of a job array. */
#ifndef MATFIT_PLAN_SLURM_ARRAY_H
#define MATFIT_PLAN_SLURM_ARRAY_H

#include "spec/spec.h"

struct array_task {
    char id[12];
    uint64_t input_bytes;
};

struct array {
    struct array_task *tasks;
    int count;
};

/* Lists the tasks of an --array such as "0-15:4,20%2" that read different inputs, the largest
 * first. The caller frees the tasks whether or not that worked. */
int array_list(struct array *array, const char *expression, const char *spec_path,
               const char *spec_text);

#endif
