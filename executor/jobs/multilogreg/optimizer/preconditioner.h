/* An estimate of the inverse Hessian that costs no pass. Each class, the baseline included, is
 * taken as a least-squares problem of its own: its share of X^T X, plus the penalty. Features are
 * scaled, and when they are few also decorrelated. With intercepts they are centred on each class's
 * own mean, and their variance follows that mean. */
#ifndef MATFIT_JOBS_MULTILOGREG_OPTIMIZER_PRECONDITIONER_H
#define MATFIT_JOBS_MULTILOGREG_OPTIMIZER_PRECONDITIONER_H

#include "jobs/multilogreg/objective/hessian.h"

/* X^T X, with a ridge, is L diag(pivots) L^T, for a unit lower triangle L. All is in the solver's
 * space. */
struct preconditioner {
    const struct objective *objective;
    double *shares;    /* of the rows, for each class */
    double *pivots;    /* less the ridge's part: for each feature, then for the intercept */
    double *penalties; /* what the penalty adds to each pivot */
    double *centres;   /* the features' means */
    double *tilts;     /* the relative growth of a feature's variance as its mean moves */
    double *lower;     /* L's part among the features, when they are few */
    double *couplings; /* otherwise, without intercepts, that part is centres x couplings */
    /* For each class: how many distances between classes the penalty has it in; 1 for the
     * baseline and 0 for the rest; 0. */
    double *distances, *is_baseline, *zeros;
    double *lines;    /* room */
    double curvature; /* relative to that of a model that ignores X */
    /* With intercepts, unless the model is lean: two models' worth, which the solver provides: the
     * sum of each centred feature over each class's rows, and its mean in that class at the current
     * point. */
    double *class_sums, *offsets;
};

void preconditioner_take(struct preconditioner *self, const struct objective *objective,
                         struct arena *arena);
void preconditioner_start(struct preconditioner *self);

/* Fills the class sums, from the gradient at zero. */
void preconditioner_observe(struct preconditioner *self, const double *gradient);

/* Follows the solver to a point. It uses `room`, a model's worth, until the next move. */
void preconditioner_move(struct preconditioner *self, const double *point, double value,
                         const double *gradient, double *room);

/* In place. */
void preconditioner_apply(const struct preconditioner *self, double *model);

/* model^T times that product, where there is no `lower`. It writes no model. */
double preconditioner_diagonal_form(const struct preconditioner *self, const double *model);

/* The product without a penalty, from the factor of a sample's X^T X. That keeps nearly dependent
 * features apart, which the survey's sums cannot. `column` has room for the factor's order. */
void preconditioner_apply_factor(const struct preconditioner *self, const struct hessian *features,
                                 double *column, double *model);

#endif
