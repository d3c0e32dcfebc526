/* A job's output folder. What is unfinished lives in its hidden folder `.matfit`, under a lock. */
#ifndef MATFIT_RUN_FILES_OUTPUT_H
#define MATFIT_RUN_FILES_OUTPUT_H

#include "run/files/lock.h"
#include "run/files/scratch.h"

#include <jansson.h>

#define OUTPUT_WORK_FOLDER ".matfit"
#define EARLIER_REPORT "report.previous.json"

struct output {
    char dir[PATH_MAX], work[PATH_MAX];
    char stage[PATH_MAX];        /* results, while they are written */
    char ready[PATH_MAX];        /* the stage once it is complete: renaming it is the commit */
    char committed[PATH_MAX];    /* the names last committed, until a report lists them */
    char checkpoint[PATH_MAX];   /* a folder */
    char scratch_link[PATH_MAX]; /* leads to the run's scratch folder */
    struct lock lock;
};

/* Only fills in the paths. */
int output_name(struct output *output, const char *dir);

/* Makes and locks the folder; see lock.held. It completes a commit that was cut short. */
int output_open(struct output *output, const char *dir);

int output_empty_stage(const struct output *output);

/* Removes the scratch folder of an earlier run that was killed, and records this one's. */
int output_track_scratch(const struct output *output, const char *dir);

/* Removes what is unfinished, a checkpoint apart, and unlocks. Safe on a zeroed struct. */
void output_close(struct output *output);

#endif
