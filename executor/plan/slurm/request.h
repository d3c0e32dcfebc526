/* What to add to a submission: Slurm options, and variables for its job. */
#ifndef MATFIT_PLAN_SLURM_REQUEST_H
#define MATFIT_PLAN_SLURM_REQUEST_H

#include "base/status.h"
#include "plan/slurm/user_options.h"

struct request_order {
    struct spec_source spec;
    const char *site_path;
    bool spec_only; /* check the spec and send it along, with no plan */
    struct user_options user;
};

enum { REQUEST_MAX_WORDS = 24 };

struct request {
    /* "--mem=90M" or "NAME=value", then NULL. */
    char *words[REQUEST_MAX_WORDS + 1];
    int count;
    char gpu_tres[2 * NAME_BYTES]; /* the derived GPUs, as slurmctld spells them; or empty */
    char summary[1024];            /* one line for the user; empty with no plan */
};

/* Ends the process, with a message, once the site's planning time is up. Free the request whether
 * or not that worked. */
int request_derive(struct request *request, const struct request_order *order);
void request_add(struct request *request, const char *format, ...) PRINTF_LIKE(2);
void request_free(struct request *request);

static inline bool request_word_is_option(const char *word)
{
    return *word == '-';
}

#endif
