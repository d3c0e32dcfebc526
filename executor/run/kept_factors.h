/* Kept factors held ready inside this process's allocation, for `matfit solve` and `export`. */
#ifndef MATFIT_RUN_KEPT_FACTORS_H
#define MATFIT_RUN_KEPT_FACTORS_H

#include "jobs/linear/kept/adjoint.h"
#include "jobs/linear/kept/kept.h"
#include "plan/site.h"
#include "run/devices.h"
#include "run/files/scratch.h"

struct kept_factors {
    struct factors_info info;
    const struct kept_kind *kind;
    struct solver *solver;
    struct view b, x; /* one vector each; the adjoint's solves swap them */
    bool has_adjoint; /* the caller may set it before opening */
    struct adjoint_solver adjoint;

    /* A job that reuses them stands in for the command. */
    struct spec spec;
    struct inputs inputs;
    struct job job;
    struct site site;
    struct devices devices;
    struct scratch scratch;
    struct arena arena;
    struct run run;
};

/* With room for `block` vectors at a time. `factors` starts zeroed; close it whether or not this
 * worked. */
int kept_factors_open(struct kept_factors *factors, const char *output_dir, int64_t block,
                      const struct givens *givens, const char *site_path);
void kept_factors_close(struct kept_factors *factors);

#endif
