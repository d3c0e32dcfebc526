#ifndef MATFIT_SPEC_DURATION_H
#define MATFIT_SPEC_DURATION_H

#include "base/duration.h"

#include <stdbool.h>

/* "90s", "10 min", "1h30m", "2d", or Slurm's M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. */
bool duration_parse(const char *text, double *seconds);

/* For --time, rounded up to minutes: "0:05:00", "2-12:00:00". */
struct duration_text duration_slurm(double seconds);

#endif
