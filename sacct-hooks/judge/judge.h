/* What a run's figures mean, and what to do about them. */
#ifndef MATFIT_JUDGE_JUDGE_H
#define MATFIT_JUDGE_JUDGE_H

#include "accounting/run.h"
#include "text/words.h"

extern const char *const ENDING_NAMES[];
extern const char *const TIME_PART_NAMES[TIME_PARTS];
extern const char *const RESOURCE_UNITS[RESOURCES];

/* "37% of 4 cores". */
struct sentence use_of(const struct job_run *run, enum resource resource);

struct sentence verdict_of(const struct job_run *run, bool with_use);

/* Where an unfinished matfit run last was; empty when that is unknown. */
struct sentence progress_of(const struct job_run *run);

enum { ADVICE_MAX = 1 + RECORD_ADVICE_MAX + RESOURCES + 2 };

struct advice {
    struct sentence items[ADVICE_MAX];
    int count;
};

void advice_for(struct advice *advice, const struct job_run *run);

/* Whether `enough`, of enough.h, is so far below what the run had that it is worth a change. */
bool is_worth_cutting(const struct job_run *run, enum resource resource, double enough);
bool is_worth_shortening(const struct job_run *run, double enough);
/* Whether a measured peak might allow a cut that the polled one does not. */
bool is_worth_measuring(const struct job_run *run);

/* For another try: bytes for each node, and seconds. NAN when the site allows no more. */
double mem_after_kill(const struct job_run *run);
double time_after_timeout(const struct job_run *run);

/* As --mem or --mem-per-cpu, whichever the run used. */
void say_mem_option(struct sentence *sentence, const struct job_run *run, double node_bytes);

/* The shell command for another try, to be freed. NULL for a run that needs none, or whose
 * submission Slurm did not keep. */
char *resubmit_command(const struct job_run *run);

/* The option that another try should change; empty when there is none. */
struct sentence resubmit_option(const struct job_run *run);

#endif
