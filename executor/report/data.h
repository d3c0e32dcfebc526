/* All that is known of a run, and report.json made from it. */
#ifndef MATFIT_REPORT_DATA_H
#define MATFIT_REPORT_DATA_H

#include "report/advice.h"
#include "report/measured.h"
#include "report/report.h"

#include <time.h>

struct report_data {
    struct report_setup setup;
    time_t started;
    char output_dir[PATH_MAX];
    json_t *slurm, *plan, *problem, *nodes; /* NULL until known */
    struct alternatives alternatives;
    struct measured measured;
};

void report_data_start(struct report_data *data, const struct report_setup *setup);
void report_data_plan(struct report_data *data, const struct plan *plan,
                      const struct alternatives *alternatives);
void report_data_free(struct report_data *data);

/* The report's text, to be freed; NULL without memory. */
char *report_data_text(const struct report_data *data, enum run_state state, int exit_status,
                       json_t *result);

#endif
