/* A private scratch folder, locked while its run lives, so that a dead run's can be removed. */
#ifndef MATFIT_RUN_FILES_SCRATCH_H
#define MATFIT_RUN_FILES_SCRATCH_H

#include "run/files/lock.h"

#include <stdint.h>

#define SCRATCH_PREFIX "matfit-scratch-"

struct scratch {
    char dir[PATH_MAX]; /* empty when there is none */
    struct lock lock;
};

int scratch_make(struct scratch *scratch, const char *parent);

/* The same in two steps, so that a kill cannot come between making the folder and recording it. */
int scratch_name(char dir[PATH_MAX], const char *parent);
int scratch_make_named(struct scratch *scratch, const char *dir);

/* Takes over `dir` if it is this user's scratch folder and its run has ended. Otherwise
 * scratch->dir stays empty, and scratch->lock.holder names a run that lives. */
int scratch_adopt(struct scratch *scratch, const char *dir);

/* Safe on a zeroed struct. */
void scratch_remove(struct scratch *scratch);

#endif
