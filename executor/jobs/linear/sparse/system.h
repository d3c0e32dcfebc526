/* The matrix as every phase after the analysis holds it, whole or a rank's share, and the solver
 * that works on it. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_SYSTEM_H
#define MATFIT_JOBS_LINEAR_SPARSE_SYSTEM_H

#include "jobs/linear/solver/solver.h"
#include "jobs/linear/sparse/analysis.h"
#include "jobs/linear/sparse/csr.h"

enum { MAX_BLOCK = 16 }; /* right-hand sides solved together */

struct system {
    struct linear_operator base; /* its ranks are NULL unless the matrix is a share */
    struct csr matrix;           /* as it was given */
    struct scaling scaling;
    struct summary summary;
    enum structure structure; /* as far as the analysis provides for it */
    bool has_old_scales;      /* those of a checkpoint of version 1 */
    /* These last for the phase that took them. */
    struct scaler scaler;
    void *read_buffer;
};

/* How many right-hand sides the job solves together, and in how many rounds. */
int64_t solve_block(const struct job *job);
int64_t solve_rounds(const struct job *job);

/* The matrix and its scales alone, as kept factors need them. */
void system_keep(struct system *system, struct arena *arena, enum element type, int64_t rows,
                 int64_t cols, int64_t nnz, int64_t spare);

/* With what reading and scaling need, `thorough` as in scaler_take. Returns the arena's status. */
int system_take(struct system *system, const struct job *job, bool thorough, struct arena *arena);
int system_read(struct system *system, const struct source *source, uint64_t *pattern_hash);

/* The same for one of `nodes` shares, for this phase only. Returns the most entries it can get. */
int64_t system_take_share(struct system *system, const struct job *job, int nodes,
                          struct ranks *ranks, struct arena *arena);

/* Reads the job's matrix, which must be the one analysed, and scales it to that level. `state` is
 * the checkpoint's, or NULL. For shares it is collective. */
int system_load(struct system *system, const struct job *job, int level, const json_t *state);

/* Names the scales in a checkpoint's state, and fails if it names others. */
void system_note_scales(const struct system *system, json_t *state);
int system_check_scales(const struct system *system, const json_t *state);

/* The solver works on `named` where the job has inputs.A beside kept factors, and otherwise on the
 * system's own matrix. */
void system_take_solver(struct system *system, struct solver *solver, const struct job *job,
                        struct source_operator *named, struct arena *arena);

/* For the sign of a determinant. */
bool permutation_is_odd(int32_t *places, int64_t count);

#endif
