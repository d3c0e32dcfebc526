/* The factors of M, scaled and stretched, and solving with them.
 *
 * Front by front, `r` holds R in strips of rows, each from its diagonal on, and `h` holds each
 * panel's V and then its T. All blocks are column-major. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_QR_FACTORS_H
#define MATFIT_JOBS_LINEAR_SPARSE_QR_FACTORS_H

#include "jobs/linear/sparse/qr/tables.h"
#include "jobs/linear/sparse/system.h"
#include "store/paged_file.h"

struct qr_factors {
    const struct analysis *analysis;
    struct qr_tables tables;
    const struct system *system;
    struct device *cpu;
    enum element type;
    struct paged_file r, h;
    /* Without the reflectors, the right-hand sides are carried through the fronts in by_rows. */
    bool has_reflectors;
    struct view by_rows, by_cols; /* vectors over M's rows, and over its columns' places */
    void *gathered, *work;
    int64_t weakest; /* the column of M with the smallest pivot */
    double *pivots;  /* optional, while factoring: the sizes of R's diagonal */
};

/* The files and by_rows, for `block` right-hand sides, which last from now on. */
void qr_keep_factors(struct qr_factors *factors, struct arena *arena,
                     const struct analysis *analysis, bool has_reflectors, bool on_disk,
                     int64_t block);
/* Up to so much of the factors on disk is held in memory too. */
void qr_keep_mirrors(struct qr_factors *factors, struct arena *arena, uint64_t bytes);
/* What solving needs besides. */
void qr_take_solving(struct qr_factors *factors, struct arena *arena);
void qr_close(struct qr_factors *factors);

uint64_t qr_r_bytes(const struct analysis *analysis);
uint64_t qr_h_bytes(const struct analysis *analysis);

/* The strip of R from row `start` of a front. */
int qr_read_strip(struct qr_factors *factors, const struct front *front, int64_t start,
                  struct view *strip);

/* Stretches the caller's vectors over M's own rows into by_rows, or with ADJOINT takes them out. */
void qr_move_by_rows(struct qr_factors *factors, enum transform op, struct view own);

struct factorization qr_factorization(struct qr_factors *factors);

/* M's columns before stretching, and their scales. */
int64_t qr_own_cols(const struct qr_factors *factors);
const double *qr_col_scales(const struct qr_factors *factors);

#endif
