/* All that is known of a run, and report.json made from it. */
#ifndef MATFIT_REPORT_ACCOUNT_H
#define MATFIT_REPORT_ACCOUNT_H

#include "report/advice.h"
#include "report/measured.h"
#include "report/report.h"

#include <time.h>

struct account {
    struct report_setup setup;
    time_t started;
    char output_dir[PATH_MAX];
    json_t *slurm, *plan, *problem, *nodes; /* NULL until known */
    struct alternatives alternatives;
    struct measured measured;
};

void account_start(struct account *account, const struct report_setup *setup);
void account_plan(struct account *account, const struct plan *plan,
                  const struct alternatives *alternatives);
void account_free(struct account *account);

/* The report's text, to be freed; NULL without memory. */
char *account_text(const struct account *account, enum run_state state, int exit_status,
                   json_t *result);

#endif
