/* What matfit-seff was asked about, and all that it found. */
#ifndef MATFIT_ACCOUNTING_REVIEW_H
#define MATFIT_ACCOUNTING_REVIEW_H

#include "accounting/run.h"

/* Lists joined by commas, or NULL for all. */
struct selection {
    const char *users, *accounts, *partitions, *states, *jobs, *names, *clusters;
    struct period window; /* infinite for none */
};

struct review {
    struct runs runs;
    bool is_survey;    /* a selection of jobs, sorted by waste; otherwise named ones, in order */
    const char *owner; /* of a digest, which has only that user's jobs */
    struct period window;
    bool knows_version;
    bool sums_peaks;      /* Slurm is 24.11 or later */
    bool comments_unkept; /* slurmdbd gets no comments, and so no records */
    double deadline;      /* for Slurm's answers, by meter_now; 0 for none */
    /* What the runs point into. */
    void **blocks;
    size_t block_count;
};

/* `names` are job ids, report files and output folders. What is found stays, on failure too. Of
 * `among`, only the users and the clusters count. Without `opens_files`, no report is looked for.
 */
int review_named(struct review *review, char *const *names, int count,
                 const struct selection *among, bool opens_files);
/* Job ids come round again: drops the runs of older jobs with the same one, which may be anyone's.
 */
void review_keep_latest(struct review *review);
int review_survey(struct review *review, const struct selection *selection);
void review_free(struct review *review);

/* Frees `block` with the review. NULL, with the block freed, when either allocation failed. */
void *review_keep(struct review *review, void *block);

/* Adds the selection's runs as slurmdbd has them, with one query. */
int slurm_accounted_runs(struct review *review, const struct selection *selection);

/* The same, arranged, and with the live figures. */
int slurm_find_runs(struct review *review, const struct selection *selection);

/* Gives a run the report that its record names. With `search`, looks under its work folder. */
void reports_find(struct review *review, struct job_run *run, bool search);

/* Gives the report to its run among those found, or else makes it a run of its own. */
int reports_add(struct review *review, const char *path);

/* sstat asks the nodes, and answers only a job's owner and root. */
void slurm_add_running_steps(struct runs *runs, bool only_with_gpus, double seconds);

#endif
