/* Minimising the objective: the loop over iterations, with its checkpoints, and the two methods. */
#ifndef MATFIT_JOBS_MULTILOGREG_OPTIMIZER_SOLVER_H
#define MATFIT_JOBS_MULTILOGREG_OPTIMIZER_SOLVER_H

#include "jobs/multilogreg/optimizer/iteration_log.h"
#include "jobs/multilogreg/optimizer/preconditioner.h"

enum { MOST_PAIRS = 40 };

/* This and the vectors before `work` are the state that a checkpoint saves. */
struct progress {
    int64_t iteration;
    double value, gradient_norm, first_gradient_norm;
    int64_t stalled; /* rounding hides any further gain */
    int64_t idle_iterations;
    double least_gradient_norm;
    double radius;              /* TRON's */
    int64_t pairs, newest_pair; /* L-BFGS's */
};

/* The first vectors are the point, the gradient, L-BFGS's pairs and its class sums. The rest are
 * working room. */
struct optimizer {
    struct objective *objective;
    struct preconditioner preconditioner;
    struct iteration_log log;
    struct progress progress;
    int64_t length;
    int most_pairs;
    double *point, *gradient, *pairs, *work;
};

enum { LBFGS_WORK_VECTORS = 3, TRON_WORK_VECTORS = 4 };

int solver_vector_count(const struct shape *shape, const struct spec_params *params);
void solver_take(struct optimizer *solver, struct objective *objective, struct arena *arena);

/* From the checkpoint, or from zero, to the end. Close the log whether or not that worked. */
int solver_run(struct optimizer *solver, struct run *run, bool logs);
bool solver_within_tolerance(const struct optimizer *solver);

/* Each method's first move from zero, and its iteration. They change the saved state only once
 * their last pass is over, so that a stop in any pass leaves the last iteration's state. */
int lbfgs_begin(struct optimizer *solver);
int lbfgs_iterate(struct optimizer *solver);
int tron_begin(struct optimizer *solver);
int tron_iterate(struct optimizer *solver);

/* A line of the log, for the iteration in hand. */
void solver_log(struct optimizer *solver, const char *name, double value);

/* How far the objective falls to there. Where rounding hides that, the slopes at both ends still
 * tell it (Hager and Zhang, 2005). */
double solver_drop(const struct optimizer *solver, const double *point, double value,
                   const double *gradient);

/* After an iteration: several in a row that gain nothing but rounding stall the run. */
void solver_note_gain(struct optimizer *solver, double drop);

/* Moves to a point whose value and gradient are known. */
void solver_accept(struct optimizer *solver, const double *point, double value,
                   const double *gradient);

#endif
