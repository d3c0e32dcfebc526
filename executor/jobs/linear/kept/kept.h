/* Keeping factors, and solving with kept ones: in a job with inputs.factors, or a vector at a time.
 * docs/factors.md gives the format. */
#ifndef MATFIT_JOBS_LINEAR_KEPT_KEPT_H
#define MATFIT_JOBS_LINEAR_KEPT_KEPT_H

#include "jobs/linear/factors.h"
#include "jobs/linear/solver/solver.h"

#include <limits.h>

/* How one family of factors is loaded. The job has inputs.factors. */
struct kept_kind {
    /* Takes the buffers that the job's layout names, and gives a solver with its factors and, if
     * the folder has them, its condition. Close the solver, if it is set, whatever the status. */
    int (*open)(const struct job *job, const struct fit *fit, struct run *run,
                struct solver **solver);
    /* Writes the factors as ordinary files. */
    int (*export_to)(struct solver *solver, const char *folder, enum result_format format);
    void (*close)(struct solver *solver);
};

extern const struct kept_kind dense_kept, sparse_kept;

/* Stages the folder, after solver_run_job, if the job keeps its factors. For the first node. */
int kept_save(const struct solver *solver);

/* Gives the job the shape and type of its inputs.factors. The caller owns the manifest's layout. */
int kept_adopt(struct job *job, struct factors_info *info, json_t **layout);

/* For `open`: names the folder, and reads what kept_save left there of the solver. */
int kept_load(struct solver *solver, const json_t *layout, char folder[PATH_MAX]);

/* The run of a job with inputs.factors. */
int kept_run(const struct kept_kind *kind, const struct job *job, const struct fit *fit,
             const json_t *layout, struct run *run);

/* For `matfit solve`: x from b, one column each, of the job's type. */
int kept_solve(struct solver *solver, struct view b, struct view x);

#endif
