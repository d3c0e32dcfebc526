/* Finding the scales, and applying them. */
#ifndef MATFIT_JOBS_LINEAR_MATRIX_SCALING_H
#define MATFIT_JOBS_LINEAR_MATRIX_SCALING_H

#include "base/arena.h"
#include "jobs/linear/operator.h"

#include <jansson.h>

/* Checkpoints store these. From TRY_FEW to CAP_HIGH, a rectangular matrix has its heavy lines
 * capped. */
enum scaling_level {
    SCALING_NONE,
    SCALING_EQUILIBRATED,
    SCALING_SETTLED, /* the same, after a trial of caps did worse */
    SCALING_TRY_FEW, /* as the next four, for a matrix that has a solution without */
    SCALING_TRY_MATCHED,
    SCALING_TRY_HALF,
    SCALING_TRY_ALL,
    SCALING_CAP_FEW,
    SCALING_CAP_MATCHED,
    SCALING_CAP_HALF,
    SCALING_CAP_ALL,
    SCALING_CAP_LOW, /* as CAP_FEW, with a lower cap and then a higher */
    SCALING_CAP_HIGH,
    SCALING_THOROUGH, /* of a square matrix that looked singular */
    SCALING_LEVELS
};

/* Lines whose sizes are within this factor of each other need no scaling. */
#define BALANCED_SPREAD 256.0

/* All scales start at 1. `banded` is for an operator with bands. */
void scaling_take(struct scaling *scaling, int64_t rows, int64_t cols, bool banded, bool kept,
                  struct arena *arena);
void scaling_reset(struct scaling *scaling);
/* The most lines that may be capped. */
int64_t scaling_cap_limit(int64_t rows, int64_t cols);
/* The long side's scales; NULL for an operator with bands, which lists its capped rows. */
static inline double *scaling_long_scales(const struct scaling *scaling)
{
    return scaling->rows < scaling->cols ? scaling->col_scales : scaling->row_scales;
}

/* Of a line on the long side. */
bool scaling_is_capped(const struct scaling *scaling, int64_t line);
/* Scales a dense block of doubles that starts at (row, col) of the matrix, or of its adjoint. */
void scaling_apply(const struct scaling *scaling, bool adjoint, int64_t row, int64_t col,
                   struct view block);

/* Scales right-hand sides as the rows are, and then each to unit size, by by[col]. */
void scaling_apply_to_rhs(const struct scaling *scaling, struct view b, double *by);
/* From the solutions of those to the user's. */
void scaling_undo(const struct scaling *scaling, struct view x, const double *by);

/* A checkpoint names its scaling, which a resume finds again. Without a name it is at level 0. */
void scaling_note(const struct scaling *scaling, json_t *state);
int scaling_noted_level(const json_t *state);
bool scaling_is_noted(const struct scaling *scaling, const json_t *state);

enum { LOGARITHM_VECTORS = 6, BID_DOUBLES = 7 };
/* The cap_tag of caps from a matching. */
enum { MATCHED_TAG = 2 };

struct scaler {
    struct linear_operator *matrix;
    enum element type; /* of the factors */
    double *long_sums, *short_sums, *short_counts;
    float *
        logarithms[LOGARITHM_VECTORS]; /* without them, a square matrix is scaled by sweeps alone */
    struct bid *bids;
};

/* For an operator that is laid out, with its scaling. `lent` is room for a double for each line of
 * a band, or NULL to take that too. */
struct scaler scaler_take(struct linear_operator *matrix, enum element type, bool thorough,
                          const struct view *lent, struct arena *arena);

/* Sets the operator's scaling to that level. It is collective. */
int scaler_run(struct scaler *scaler, int level);
/* The same for Cholesky of a dense matrix, in one pass: its diagonal gets unit size. */
int scaler_run_definite(struct scaler *scaler, int level);
/* Brings the largest entry of each line on the short side to unit size. */
int scaler_normalize(struct scaler *scaler);

/* For a square matrix: whether SCALING_THOROUGH does far better than the scales that it has. It
 * spoils them. */
int scaler_try_thorough(struct scaler *scaler, bool *is_better);

/* For a rectangular matrix, in heavy_rows.c. Capping leaves the short side's scales undefined. */
int scaler_cap(struct scaler *scaler, int level);
/* Finds the first level in [first, last] that caps other lines, or gives 0. It spoils the scaling.
 */
int scaler_next_cap(struct scaler *scaler, int first, int last, int *level);

/* In matching.c, from any scales on the short side. The caps stand `headroom` bits above the rest.
 */
int scaler_match(struct scaler *scaler, int headroom);

/* For a square one whose scales are 1, in least_logs.c. A step is a pass over the matrix. */
int scaler_fit_logarithms(struct scaler *scaler, int most_steps);

#endif
