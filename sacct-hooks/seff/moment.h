#ifndef MATFIT_SEFF_MOMENT_H
#define MATFIT_SEFF_MOMENT_H

#include <stdbool.h>
#include <time.h>

/* Reads a local time as seconds since the epoch: "2026-03-01", "2026-03-01T14:30[:00]", "today",
 * "yesterday", "now", or one that long ago, "now-7days" or "7d". */
bool moment_parse(const char *text, time_t now, double *moment);

#endif
