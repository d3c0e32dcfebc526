/* Curtis and Reid's scaling (1972): the least sum of squares of the scaled entries' logarithms, by
 * conjugate gradients. Its result does not depend on the units that the matrix came in. Vectors
 * hold the rows and then the columns. */
#include "jobs/linear/matrix/scaling.h"

#include "base/status.h"
#include "jobs/linear/matrix/entries.h"

#include <string.h>

/* A matrix that is graded by nature, as with convection, draws the scales apart without end. They
 * stop this many bits past the range of its entries. */
enum { SPARE_BITS = 64, THOROUGH_SPARE_BITS = 400 };

struct fitting {
    int64_t order;
    float *exponents, *residual, *direction, *product, *counts;
    double widest; /* the largest exponent of an entry, and then of a scale */
};

static void add_exponent(void *context, int64_t row, int64_t col, double size)
{
    struct fitting *fit = context;
    float exponent = (float)log2(fmin(size, DBL_MAX));
    fit->residual[row] -= exponent;
    fit->residual[fit->order + col] -= exponent;
    fit->counts[row]++;
    fit->counts[fit->order + col]++;
    fit->widest = fmax(fit->widest, fabsf(exponent));
}

static inline void add_direction(void *context, int64_t row, int64_t col, double size)
{
    (void)size;
    struct fitting *fit = context;
    float change = fit->direction[row] + fit->direction[fit->order + col];
    fit->product[row] += change;
    fit->product[fit->order + col] += change;
}

static void add_directions(void *context, const struct matrix_block *block)
{
    visit_entries(block, add_direction, context);
}

/* The counts are the preconditioner. Returns the residual's squared norm under it. */
static double turn(const struct fitting *fit, double before)
{
    double now = 0;
    for (int64_t i = 0; i < 2 * fit->order; i++)
        now += fit->residual[i] * fit->residual[i] / fmaxf(fit->counts[i], 1);
    for (int64_t i = 0; i < 2 * fit->order; i++)
        fit->direction[i] =
            fit->residual[i] / fmaxf(fit->counts[i], 1) + (float)(now / before) * fit->direction[i];
    return now;
}

/* Returns false, and stays, where the step would take a scale out of bounds. */
static bool advance(const struct fitting *fit, double norm)
{
    double curvature = 0, bound = fmin(fit->widest, 1022);
    for (int64_t i = 0; i < 2 * fit->order; i++)
        curvature += fit->direction[i] * fit->product[i];
    float length = (float)(norm / curvature);
    for (int64_t i = 0; i < 2 * fit->order; i++)
        if (!(fabsf(fit->exponents[i] + length * fit->direction[i]) <= bound))
            return false;
    for (int64_t i = 0; i < 2 * fit->order; i++) {
        fit->exponents[i] += length * fit->direction[i];
        fit->residual[i] -= length * fit->product[i];
    }
    return true;
}

int scaler_fit_logarithms(struct scaler *scaler, int most_steps)
{
    struct linear_operator *matrix = scaler->matrix;
    struct scaling *scaling = matrix->scaling;
    struct share all = operator_band(matrix, 0);
    int64_t length = 2 * scaling->rows;
    float **room = scaler->logarithms;
    struct fitting fit = {scaling->rows, room[0], room[1], room[2], room[3], room[4], 0};
    for (int at = 0; at < LOGARITHM_VECTORS - 1; at++)
        memset(room[at], 0, length * sizeof **room);
    TRY(visit_band(matrix, all, add_exponent, &fit));
    TRY(ranks_sum(matrix->ranks, fit.residual, length, REAL32));
    TRY(ranks_sum(matrix->ranks, fit.counts, length, REAL32));
    TRY(ranks_max(matrix->ranks, &fit.widest, 1));
    fit.widest += scaling->level == SCALING_THOROUGH ? THOROUGH_SPARE_BITS : SPARE_BITS;
    double norm = turn(&fit, INFINITY), enough = fmax(1e-6 * (double)length, 1e-13 * norm);
    for (int step = 0; norm > enough && step < most_steps; step++) {
        memset(fit.product, 0, length * sizeof **room);
        TRY(matrix->visit(matrix, all, add_directions, &fit));
        TRY(ranks_sum(matrix->ranks, fit.product, length, REAL32));
        if (!advance(&fit, norm))
            break;
        norm = turn(&fit, norm);
    }
    for (int64_t line = 0; line < length; line++)
        scaling->row_scales[line] = ldexp(1, (int)lroundf(fit.exponents[line]));
    scaling->version++;
    return STATUS_OK;
}
