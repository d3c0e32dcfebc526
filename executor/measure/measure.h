/* `matfit measure`: the meters, the report and the record of a run, for any command. */
#ifndef MATFIT_MEASURE_MEASURE_H
#define MATFIT_MEASURE_MEASURE_H

#include <stdbool.h>

struct measure_request {
    char *const *command;
    const char *output, *site_path; /* NULL for the defaults */
    bool quiet;
};

/* Returns the command's exit code. Nothing that goes wrong with the measuring keeps the command
 * from running. */
int measure_run(const struct measure_request *request);

#endif
