/* Kept factors held ready inside this process's allocation, for `matfit solve` and `export`. */
#ifndef MATFIT_RUN_KEPT_FACTORS_H
#define MATFIT_RUN_KEPT_FACTORS_H

#include "jobs/linear/factors.h"
#include "plan/site.h"
#include "run/devices.h"
#include "run/scratch.h"

struct kept_factors {
    struct factors_info info;
    const struct factors_kind *kind;
    void *held;
    struct view b, x; /* one vector each */

    struct site site;
    struct devices devices;
    struct scratch scratch;
    struct arena arena;
    struct run run;
};

/* `factors` starts zeroed. Close it whether or not this worked. */
int kept_factors_open(struct kept_factors *factors, const char *output_dir,
                      const struct givens *givens, const char *site_path);
void kept_factors_close(struct kept_factors *factors);

#endif
