/* Minimising the objective: the loop over iterations, with its checkpoints, and the methods. */
#ifndef MATFIT_JOBS_MULTILOGREG_OPTIMIZER_SOLVER_H
#define MATFIT_JOBS_MULTILOGREG_OPTIMIZER_SOLVER_H

#include "jobs/multilogreg/optimizer/dependence.h"
#include "jobs/multilogreg/optimizer/inspection.h"
#include "jobs/multilogreg/optimizer/iteration_log.h"
#include "jobs/multilogreg/optimizer/newton.h"
#include "jobs/multilogreg/optimizer/preconditioner.h"
#include "jobs/multilogreg/optimizer/validation.h"

enum { MOST_PAIRS = 40 };

/* This and the vectors before `work` are the state that a checkpoint saves. */
struct progress {
    int64_t fit, earlier_iterations; /* its place in the list of reg; those of the fits before it */
    int64_t iteration;
    double value, gradient_norm, first_gradient_norm;
    int64_t stalled; /* rounding hides any further gain */
    int64_t idle_iterations;
    double least_gradient_norm;
    double radius;              /* TRON's */
    int64_t pairs, newest_pair; /* L-BFGS's */
    int64_t interpolated; /* the value and the gradient are not yet from a pass at this point */
    int64_t sampled; /* no cheap sample of the Hessian bounds the gap, so none is tried again */
    int64_t whitening_every; /* 0, or the sample whose X^T X preconditions L-BFGS */
    double ridge;            /* of that X^T X, where it is more than the least penalty */
    int64_t newton_every; /* the Hessian has one row in this many; 0 until Newton's method begins */
    int64_t newton_iterations;
    double newton_decrement; /* squared, before the last step */
};

enum outcome {
    OUTCOME_UNDECIDED,
    OUTCOME_CONVERGED,
    OUTCOME_CONVERGED_TO_ROUNDING,
    OUTCOME_STALLED,
    OUTCOME_OUT_OF_ITERATIONS,
    OUTCOME_SEPARABLE,
    OUTCOME_ALL_SEPARABLE,
};

static inline bool outcome_converged(enum outcome outcome)
{
    return outcome == OUTCOME_CONVERGED || outcome == OUTCOME_CONVERGED_TO_ROUNDING;
}

/* The first vectors are the point, the gradient, L-BFGS's pairs and its class sums. The rest are
 * working room. */
struct optimizer {
    struct objective *objective;
    struct preconditioner preconditioner;
    struct newton newton;
    struct inspection inspection;
    struct near_dependence dependence;
    struct validation validation;
    struct iteration_log log;
    struct progress progress;
    /* What solver_judge found. */
    enum outcome outcome;
    double relative_decrement;
    bool near_minimum;
    double next_outliers_try; /* the gap at which a bound that failed is worth seeking again */
    int64_t length;
    int most_pairs;
    bool single_pairs;                  /* they are held in single precision */
    double pair_curvatures[MOST_PAIRS]; /* by slot: move . change, or 0 if not yet known */
    double *point, *gradient, *pairs, *work;
};

bool solver_is_lean(const struct matrix_info *matrix, int64_t classes,
                    const struct spec_params *params);

/* In models of double precision. */
int solver_vector_count(const struct shape *shape, const struct spec_params *params);
void solver_take(struct optimizer *solver, struct objective *objective, struct arena *arena);

/* From the checkpoint, or from zero, to the end. Close the log whether or not that worked. */
int solver_run(struct optimizer *solver, struct run *run, bool logs);
void summary_write(const struct optimizer *solver, json_t *result);

/* With `logs` the first node also opens the log, where the checkpoint left it. */
int saved_state_load(struct optimizer *solver, struct run *run, bool logs, bool *resumed);
int saved_state_save(struct optimizer *solver, struct checkpoint *checkpoint);
double saved_state_seconds(const struct optimizer *solver);

/* Sets the penalty to that one of the list, and forgets what depended on the last. */
void solver_choose_penalty(struct optimizer *solver, int64_t fit);

/* Before each iteration: sets the outcome, or may hand over to Newton's method and find its step.
 */
int solver_judge(struct optimizer *solver);

/* Finds Newton's step and decrements at the solver's point; they are infinite if that would take
 * over `most_flops`. Without room for the whole Hessian there is no step, and H is X^T X times the
 * preconditioner's curvature times each class's share of the rows; `uncertain` then asks for
 * HESSIAN_UNCERTAIN. */
int newton_find_step(struct optimizer *solver, int64_t every, double most_flops, bool uncertain);

/* Has that last factor precondition L-BFGS from now on. */
void whitening_begin(struct optimizer *solver);
/* Does so, early in a slow run, if a sample shows the features to be correlated. */
int whitening_if_slow(struct optimizer *solver);

/* Each method's start, and its iteration. A stop in any pass leaves the last iteration's
 * state, though L-BFGS may have lost its oldest pair. */
int lbfgs_begin(struct optimizer *solver);
int lbfgs_iterate(struct optimizer *solver);
/* Replaces an interpolated value and gradient by a pass's. */
int lbfgs_evaluate(struct optimizer *solver);
int tron_begin(struct optimizer *solver);
int tron_iterate(struct optimizer *solver);
int newton_begin(struct optimizer *solver, int64_t every);
int newton_iterate(struct optimizer *solver);

/* Multiplies a model by the estimate of the inverse Hessian, in place. */
void solver_precondition(const struct optimizer *solver, double *model);
/* model^T times that product. `room` is a model's worth; a lean solver needs none. */
double solver_inverse_form(const struct optimizer *solver, const double *model, double *room);

/* A line of the log, for the iteration in hand. */
void solver_log(struct optimizer *solver, const char *name, double value);
/* The same for a sum over the rows, which is logged in the unit of the user's weights. */
void solver_log_sum(struct optimizer *solver, const char *name, double value);

/* Whether rounding hides the change to that value. The slopes at both ends of the step then still
 * tell it (Hager and Zhang, 2005). */
bool solver_drop_is_hidden(const struct optimizer *solver, double value);

/* How far the objective falls to there, by the values or else by the slopes. */
double solver_drop(const struct optimizer *solver, const double *point, double value,
                   const double *gradient);

/* After an iteration: several in a row that gain nothing but rounding stall the run. */
void solver_note_gain(struct optimizer *solver, double drop);

/* Moves to a point whose value and gradient are known. */
void solver_accept(struct optimizer *solver, const double *point, double value,
                   const double *gradient);

/* Ends a line search's iteration, once the solver has moved: notes the gain and logs it. */
void solver_note_step(struct optimizer *solver, double drop, double step_norm);

#endif
