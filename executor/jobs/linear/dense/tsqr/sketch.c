#include "jobs/linear/dense/tsqr/sketch.h"

#include "jobs/linear/matrix/vectors.h"

#include <complex.h>

struct fit_sketch fit_sketch_take(struct arena *arena, int place, enum element type, int64_t cols,
                                  int64_t width, int64_t rows, int threads)
{
    int64_t count = (int64_t)threads * FIT_SKETCH_ROWS;
    return (struct fit_sketch){
        arena_take_view(arena, place, "weights of the sketch", type, cols, FIT_SKETCH_ROWS),
        arena_take_view(arena, place, "sketched rows", type, rows, count),
        arena_take_view(arena, place, "sums of the sketch", type, FIT_SKETCH_ROWS,
                        threads * width)};
}

void fit_sketch_start(const struct fit_sketch *sketch)
{
    for (int64_t col = 0; col < FIT_SKETCH_ROWS; col++)
        column_randomize(sketch->weights, col, 16 + col);
}

void fit_sketch_add(const struct fit_sketch *sketch, struct device *device, int thread,
                    struct view rows)
{
    struct view images = view_block(sketch->images, 0, (int64_t)thread * FIT_SKETCH_ROWS, rows.rows,
                                    FIT_SKETCH_ROWS);
    device->ops->multiply(device, LANE_COMPUTE, 1, PLAIN, view_cols(rows, 0, sketch->weights.rows),
                          PLAIN, sketch->weights, 0, images);
    device->ops->multiply(device, LANE_COMPUTE, 1, ADJOINT, images, PLAIN, rows, 1,
                          view_cols(sketch->sums, thread * rows.cols, rows.cols));
}

void fit_sketch_collect(struct view total, struct view sums)
{
    for (int64_t col = 0; col < sums.cols; col++)
        for (int64_t row = 0; row < FIT_SKETCH_ROWS; row++)
            view_set(total, row, col % total.cols,
                     view_get(total, row, col % total.cols) + view_get(sums, row, col));
}

double fit_sketch_gradient(struct view total, int64_t rhs, struct view x)
{
    double norm = 0;
    for (int64_t row = 0; row < FIT_SKETCH_ROWS; row++) {
        double complex sum = view_get(total, row, x.rows + rhs);
        for (int64_t col = 0; col < x.rows; col++)
            sum -= view_get(total, row, col) * view_get(x, col, 0);
        norm = hypot(norm, cabs(sum));
    }
    return norm / sqrt(FIT_SKETCH_ROWS);
}
