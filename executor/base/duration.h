#ifndef MATFIT_BASE_DURATION_H
#define MATFIT_BASE_DURATION_H

#include <stdbool.h>

struct duration_text {
    char text[24];
};

/* For people: "0.25 s", "42 s", "11 min", "3.5 h", "2.1 d". */
struct duration_text duration_text(double seconds);

/* For --time, rounded up to minutes: "0:05:00", "2-12:00:00". */
struct duration_text duration_slurm(double seconds);

/* "90s", "10 min", "1h30m", "2d", or what slurm_seconds reads. */
bool duration_parse(const char *text, double *seconds);

#endif
