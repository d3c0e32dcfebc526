/* The report's folder, and the tasks of one srun that share it. No task waits for another: each
 * leaves its figures there, and the last to end reports for all. */
#ifndef MATFIT_MEASURE_TASKS_H
#define MATFIT_MEASURE_TASKS_H

#include <jansson.h>
#include <limits.h>
#include <stdbool.h>

struct tasks {
    int rank, count;
    char folder[PATH_MAX]; /* absolute; empty when there is none */
    char meeting[PATH_MAX];
};

/* Makes the folder: `named`, or when that is NULL a new one in the current folder. The rank and the
 * count are set whether or not that worked. */
int tasks_open(struct tasks *tasks, const char *named);

/* Leaves this task's figures, which are taken over. For the last task, returns each node's, with
 * `*wait_status` that of the first task that failed. For the others, NULL. */
json_t *tasks_meet(const struct tasks *tasks, json_t *figures, int *wait_status);

/* Whether some task has not come to the folder, so that none may ever be the last. */
bool tasks_are_missing(const struct tasks *tasks);

#endif
