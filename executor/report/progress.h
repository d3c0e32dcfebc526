/* Progress with an ETA: a bar on a terminal, occasional lines in a log. */
#ifndef MATFIT_REPORT_PROGRESS_H
#define MATFIT_REPORT_PROGRESS_H

#include "base/meter.h"

#include <stdbool.h>
#include <stdio.h>

struct progress_bar {
    FILE *to;
    bool is_terminal, drawn;
    double next_line; /* seconds into the run */
};

void progress_start(struct progress_bar *progress, FILE *to);

/* `planned_seconds` gives the ETA until the phase has a pace of its own; 0 when unknown. */
void progress_show(struct progress_bar *progress, const struct meter_reading *meter,
                   double planned_seconds);
void progress_clear(struct progress_bar *progress);

#endif
