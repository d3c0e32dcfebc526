/* Kept sparse factors, loaded and ready to solve. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_KEPT_LOADED_H
#define MATFIT_JOBS_LINEAR_SPARSE_KEPT_LOADED_H

#include "jobs/linear/sparse/kept/row_lu.h"
#include "jobs/linear/sparse/mumps/session.h"
#include "jobs/linear/sparse/qr/factors.h"

struct loaded_sparse {
    struct solver solver;
    struct sparse_model model; /* with its tables in the arena */
    struct system system;
    struct source_operator named;
    struct qr_factors qr;
    struct lu_session lu;
    struct factorization by_mumps;
    struct row_lu rows;
    int64_t solves_until_rows; /* by MUMPS, before `rows` is made */
    bool has_rows;
    char *copy_window;
    bool lean;
};

int sparse_export(struct solver *solver, const char *folder, enum result_format format);

#endif
