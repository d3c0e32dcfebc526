/* The method that factors slab by slab, which suits any dense job. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_SLABS_SLABS_H
#define MATFIT_JOBS_LINEAR_DENSE_SLABS_SLABS_H

#include "jobs/linear/dense/input_copy.h"
#include "jobs/linear/dense/method.h"
#include "jobs/linear/dense/panels/panels.h"
#include "jobs/linear/dense/slabs/matrix_file.h"

struct slabs_choices {
    int64_t rhs;                              /* solved together */
    int64_t durable, tensor, slots, resident; /* as in struct placement */
    int64_t input_copy;                       /* refinement reads the matrix from memory */
    int64_t rhs_copy;                         /* B is read into memory */
};
FIT_CHOICES(slabs_choices)

/* What a job with its own factors and one with kept factors share. */
struct slabs {
    struct dense_system system;
    struct panels panels;
    struct input_copy rhs;
    struct matrix_file kept_matrix;
    void *kept_blocks; /* the buffer for writing it */
};

struct placement slabs_placement(const struct job *job, const struct fit *fit);
/* Takes the panels, and notes what OpenBLAS needs beside them. */
void slabs_take_panels(struct slabs *slabs, const struct fit *fit, struct arena *arena);
/* The copy of B, where the fit has one. */
void slabs_take_rhs(struct slabs *slabs, const struct fit *fit, struct arena *arena);
int slabs_read_rhs(struct slabs *slabs, struct run *run);

void slabs_fit(const struct job *job, const struct budget *budget, struct fit *fit);
void slabs_refit(const struct job *job, const struct budget *budget, struct fit *fit);
/* How many times the blocks of right-hand sides read B's file, without a copy of it. */
double slabs_rhs_passes(const struct job *job, const struct fit *fit);
/* Sets the fit's seconds and spilled bytes. */
void slabs_predict(const struct job *job, const struct budget *budget, struct fit *fit);

#endif
