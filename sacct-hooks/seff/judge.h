/* What a run's figures mean, and what to do about them. */
#ifndef MATFIT_SEFF_JUDGE_H
#define MATFIT_SEFF_JUDGE_H

#include "seff/run.h"
#include "seff/words.h"

extern const char *const ENDING_NAMES[];
extern const char *const TIME_PART_NAMES[TIME_PARTS];

struct sentence verdict_of(const struct job_run *run);

/* Where an unfinished matfit run last was; empty when that is unknown. */
struct sentence progress_of(const struct job_run *run);

enum { ADVICE_MAX = 1 + RECORD_ADVICE_MAX + RESOURCES };

struct advice {
    struct sentence items[ADVICE_MAX];
    int count;
};

void advice_for(struct advice *advice, const struct job_run *run);

/* A memory for each node, with room to spare over `peak`, as a round figure. */
double mem_with_margin(double peak, double margin);

/* The shell command for another try, to be freed. NULL for a run that needs none, or whose
 * submission Slurm did not keep. */
char *resubmit_command(const struct job_run *run);

/* The option that another try should change; empty when there is none. */
struct sentence resubmit_option(const struct job_run *run);

#endif
