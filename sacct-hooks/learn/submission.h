/* A call of sbatch, as the plugin describes it. */
#ifndef MATFIT_LEARN_SUBMISSION_H
#define MATFIT_LEARN_SUBMISSION_H

#include <stdbool.h>

struct submission {
    char **settings; /* "mem=4096M": the options in force, whether from the script or elsewhere */
    int setting_count;
    char **words; /* sbatch's own argv, with its NULL */
    int word_count;
    int script_at; /* in `words`; word_count when there is no script there */
};

/* Reads SCRIPT-AT SETTING... -- WORD... */
bool submission_read(struct submission *submission, int argc, char **argv);

/* NULL when it is not set. */
const char *submission_get(const struct submission *submission, const char *name);

const char *submission_job_name(const struct submission *submission);

/* The user's own figures; NAN when not set. Memory is for each node, or with *per_cpu each CPU. */
double submission_mem(const struct submission *submission, bool *per_cpu);
double submission_seconds(const struct submission *submission);

#endif
