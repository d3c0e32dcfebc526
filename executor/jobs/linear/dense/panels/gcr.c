#include "jobs/linear/dense/panels/gcr.h"

#include "base/status.h"
#include "jobs/linear/matrix/vectors.h"

#include <math.h>

enum { MOST_DIRECTIONS = 128, MOST_CYCLES = 4 };

void gcr_layout(struct gcr *gcr, struct panels *panels, struct arena *arena)
{
    int64_t rows = panels->shape.rows;
    *gcr = (struct gcr){panels, .count = 0};
    gcr->directions =
        arena_take_view(arena, IN_PINNED, "GCR directions", REAL64, rows, MOST_DIRECTIONS + 1);
    gcr->images =
        arena_take_view(arena, IN_PINNED, "GCR images", REAL64, rows, MOST_DIRECTIONS + 1);
    gcr->weights = arena_take_view(arena, IN_HOST, "GCR weights", REAL64, MOST_DIRECTIONS, 1);
    gcr->residual = arena_take_view(arena, IN_HOST, "GCR residual", REAL64, rows, 1);
    gcr->true_residual = arena_take_view(arena, IN_PINNED, "GCR true residual", REAL64, rows, 1);
    gcr->rounded = arena_take_view(arena, IN_PINNED, "GCR vector", REAL32, rows, 1);
    gcr->on_card = arena_take_view(arena, IN_DEVICE, "GCR vectors", REAL64, rows, 2);
}

/* What turns the card's matrix, and its factors, into A's. */
static enum transform to_a(const struct gcr *gcr)
{
    return gcr->panels->shape.adjoint ? ADJOINT : PLAIN;
}

static int multiply_by_a(const struct gcr *gcr, struct view by, struct view to)
{
    struct device *card = gcr->panels->devices[0].device;
    struct view in = view_cols(gcr->on_card, 0, 1), out = view_cols(gcr->on_card, 1, 1);
    card->ops->copy(card, LANE_COMPUTE, in, by);
    card->ops->multiply(card, LANE_COMPUTE, 1, to_a(gcr), gcr->panels->exact, PLAIN, in, 0, out);
    card->ops->copy(card, LANE_COMPUTE, to, out);
    return card->ops->finish(card);
}

/* to = alpha from + beta to. */
static void combine(double alpha, struct view from, double beta, struct view to)
{
    const double *values = from.data;
    double *sums = to.data;
    for (int64_t row = 0; row < to.rows; row++)
        sums[row] = alpha * values[row] + (beta ? beta * sums[row] : 0);
}

/* Takes from `image` its part along the images from `first` on, and adds `sign` times that part's
 * direction to `direction`. */
static void project(const struct gcr *gcr, int64_t first, struct view image, double sign,
                    struct view direction)
{
    struct device *cpu = gcr->panels->run->cpu;
    int64_t count = gcr->count - first;
    struct view images = view_cols(gcr->images, first, count),
                weights = view_rows(gcr->weights, 0, count);
    if (!count)
        return;
    cpu->ops->multiply(cpu, LANE_COMPUTE, 1, ADJOINT, images, PLAIN, image, 0, weights);
    cpu->ops->multiply(cpu, LANE_COMPUTE, -1, PLAIN, images, PLAIN, weights, 1, image);
    cpu->ops->multiply(cpu, LANE_COMPUTE, sign, PLAIN, view_cols(gcr->directions, first, count),
                       PLAIN, weights, 1, direction);
}

/* Leaves `count` as it was when the factors give nothing new. */
static int add_direction(struct gcr *gcr, double residual_norm)
{
    struct inverse inverse = inverse_of_panels(gcr->panels);
    struct view direction = view_cols(gcr->directions, gcr->count, 1);
    struct view image = view_cols(gcr->images, gcr->count, 1);
    combine(1 / residual_norm, gcr->residual, 0, direction);
    view_copy(gcr->rounded, direction);
    TRY(inverse.apply(inverse.context, PART_WHOLE, to_a(gcr), gcr->rounded));
    view_copy(direction, gcr->rounded);
    TRY(multiply_by_a(gcr, direction, image));
    /* Twice, since once leaves rounding's worth of the earlier images. */
    project(gcr, 0, image, -1, direction);
    project(gcr, 0, image, -1, direction);
    double norm = column_norm(image, 0, UNWEIGHTED);
    if (norm > 0 && isfinite(norm)) {
        combine(1 / norm, image, 0, image);
        combine(1 / norm, direction, 0, direction);
        gcr->count++;
    }
    gcr->steps++;
    return STATUS_OK;
}

/* The residual that it follows drifts from the true one, which is found again at the end. */
static int run_cycle(struct gcr *gcr, double noise, struct view x, struct view r)
{
    struct view step = view_cols(gcr->directions, MOST_DIRECTIONS, 1);
    struct view image = view_cols(gcr->images, MOST_DIRECTIONS, 1);
    double enough = fmax(0, noise * column_norm(x, 0, UNWEIGHTED));
    view_zero(step);
    view_copy(gcr->residual, r);
    if (gcr->count == MOST_DIRECTIONS)
        gcr->count = 0;
    for (int64_t first = 0;;) {
        project(gcr, first, gcr->residual, 1, step);
        double norm = column_norm(gcr->residual, 0, UNWEIGHTED);
        first = gcr->count;
        if (!(norm > fmax(enough, noise * column_norm(step, 0, UNWEIGHTED))) ||
            first == MOST_DIRECTIONS)
            break;
        TRY(add_direction(gcr, norm));
        if (gcr->count == first)
            break;
    }
    TRY(multiply_by_a(gcr, step, image));
    combine(1, step, 1, x);
    combine(-1, image, 1, r);
    return STATUS_OK;
}

int gcr_solve(struct gcr *gcr, struct view b, struct view x)
{
    struct view r = gcr->true_residual;
    view_copy(r, b);
    view_zero(x);
    struct view image = view_cols(gcr->images, MOST_DIRECTIONS, 1);
    double norm = column_norm(r, 0, UNWEIGHTED), before = INFINITY;
    if (norm == 0)
        return STATUS_OK;
    /* In the residual, for each unit of x's norm. How much A stretches r stands in for A's norm. */
    TRY(multiply_by_a(gcr, r, image));
    double noise =
        DBL_EPSILON * fmax(2, sqrt((double)r.rows) / 2) * column_norm(image, 0, UNWEIGHTED) / norm;
    for (int cycle = 0; cycle < MOST_CYCLES && norm < before / 2; cycle++) {
        TRY(run_cycle(gcr, noise, x, r));
        before = norm;
        norm = column_norm(r, 0, UNWEIGHTED);
        if (norm <= fmax(0, noise * column_norm(x, 0, UNWEIGHTED)))
            break;
    }
    return STATUS_OK;
}
