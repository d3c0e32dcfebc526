#ifndef MATFIT_JOBS_MULTILOGREG_TRAIN_H
#define MATFIT_JOBS_MULTILOGREG_TRAIN_H

#include "jobs/multilogreg/optimizer/solver.h"

struct training {
    struct rows rows;
    struct survey survey;
    struct pass pass;
    struct objective objective;
    struct optimizer solver;
    void *result_buffer;
};

void train_layout(const struct job *job, const struct fit *fit, struct arena *arena);
int train_run(const struct job *job, const struct fit *fit, struct run *run);

/* Surveys the rows and readies the objective. End it whether or not that worked. */
int training_begin(struct training *training, const struct job *job, const struct fit *fit,
                   struct run *run);
void training_end(struct training *training);

#endif
