/* Kept sparse factors, loaded and ready to solve. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_HELD_H
#define MATFIT_JOBS_LINEAR_SPARSE_HELD_H

#include "jobs/linear/sparse/mumps/session.h"
#include "jobs/linear/sparse/qr/factors.h"

struct held {
    struct sparse_model model; /* with its tables in the arena */
    struct system system;
    struct qr_factors qr;
    struct lu_session lu;
    struct factored factored;
    char *copy_window;
    bool lean;
};

/* A lean QR reads its factors from their files at each solve. A lean LU factors again, out of core,
 * because MUMPS restores only into as much memory as it saved from. */
void held_take(struct held *held, const struct sparse_model *model, bool lean, int threads,
               int64_t block, struct arena *arena);
int held_load(struct held *held, const char *output_dir, const struct run *run);
void held_close(struct held *held);

int held_export(struct held *held, const char *folder);

#endif
