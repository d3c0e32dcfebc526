#include "jobs/multilogreg/data/blocking.h"

#include "backend/blas_memory.h"
#include "base/sizes.h"
#include "jobs/multilogreg/data/survey.h"

#include <math.h>

enum { MOST_TILE_ROWS = 2048 };

struct shape shape_of(const struct job *job)
{
    return *(const struct shape *)job->model;
}

struct shape blocking_share(const struct job *job, const struct fit *fit)
{
    struct shape shape = shape_of(job);
    if (fit->nodes <= 1)
        return shape;
    const struct matrix_info *info = &job->inputs->matrix.info;
    if (info->share_rows) {
        shape.rows = info->share_rows;
        shape.nnz = info->share_nnz;
        return shape;
    }
    double mean_nnz = (double)shape.nnz / (double)shape.rows;
    shape.rows = divide_up(shape.rows, fit->nodes);
    shape.nnz = shape.sparse ? (int64_t)(1.02 * mean_nnz * (double)shape.rows) + shape.max_row_nnz
                             : shape.rows * shape.features;
    return shape;
}

double shape_line_bytes(const struct shape *shape)
{
    return (double)(shape->stride * element_size(shape->type));
}

double shape_row_bytes(const struct shape *shape)
{
    double entry = (double)(element_size(shape->type) + (shape->sparse ? sizeof(int32_t) : 0));
    return entry * (double)shape->nnz / (double)shape->rows + (shape->sparse ? 12 : 4) +
           (double)shape_row_weight_bytes(shape);
}

int64_t shape_cpu_tile_rows(const struct shape *shape)
{
    int64_t rows = (int64_t)((shape->sparse ? 512 * KIB : 2 * MIB) / shape_line_bytes(shape));
    return min64(max64(rows, 8), shape->sparse ? MOST_TILE_ROWS : TILE_WIDEST_PRODUCT);
}

int64_t blocking_tile_rows(const struct shape *shape, const struct fit *fit)
{
    int64_t block_rows = blocking(fit)->block_rows;
    if (fit->gpus && shape->sparse)
        return block_rows;
    if (fit->gpus) {
        double room = fmin((double)blocking(fit)->device_bytes / 64, 128 * MIB);
        return max64(block_rows, (int64_t)(room / shape_line_bytes(shape)));
    }
    return divide_up(block_rows, divide_up(block_rows, shape_cpu_tile_rows(shape)));
}

uint64_t blocking_whole_bytes(const struct shape *shape, const struct fit *fit, int parts)
{
    int64_t blocks = divide_up(shape->rows, blocking(fit)->block_rows);
    double share = (double)divide_up(blocks, parts) / (double)blocks * (parts > 1 ? 1.02 : 1);
    double padding = 2 * (double)chunk_bytes(shape, 1, 1) * (double)blocks;
    return (uint64_t)fmin(share * ((double)shape->rows * shape_row_bytes(shape) + padding),
                          (double)BYTES_TOO_MANY);
}

void blocking_note_blas(const struct shape *shape, const struct fit *fit, int64_t factor_order,
                        struct arena *arena)
{
    int64_t rows = blocking_tile_rows(shape, fit), features = shape->features;
    int threads = (int)blocking(fit)->threads;
    int surveying = !shape->sparse && features <= MOST_CORRELATED_FEATURES ? threads : 0;
    int scoring = fit->gpus || shape->sparse ? 0 : threads;
    const struct blas_calls kinds[] = {
        {REAL64, features, features, SURVEY_PRODUCT_ROWS, surveying, true},
        {shape->type, shape->stride, rows, features, scoring, true},
        {shape->type, shape->stride, min64(features, TILE_WIDEST_PRODUCT), rows, scoring, true},
        {REAL64, factor_order, factor_order, FACTOR_BATCH_ROWS, factor_order ? threads : 0, false}};
    if (surveying || scoring || factor_order)
        blas_note_several(arena, kinds, COUNT_OF(kinds));
}
