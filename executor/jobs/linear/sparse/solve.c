/* Right-hand sides in, a block at a time, and the solution out. */
#include "jobs/linear/sparse/solve.h"

#include "base/meter.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"
#include "matrix/formats/result_file.h"

#include <complex.h>
#include <math.h>

#define BLOCK_BYTES (16 * MIB)

static int64_t rhs_count(const struct job *job)
{
    return job->inputs->target.present ? job->inputs->target.info.cols : 1;
}

int64_t solve_block(const struct job *job)
{
    int64_t affordable = BLOCK_BYTES / sizeof(double) / max64(job->rows, job->cols);
    return min64(min64(rhs_count(job), MAX_BLOCK), max64(affordable, 2));
}

int64_t solve_rounds(const struct job *job)
{
    return divide_up(rhs_count(job), solve_block(job));
}

static bool is_split(const struct job *job, enum element type)
{
    return element_is_complex(job->type) && !element_is_complex(type);
}

int64_t refiner_block(const struct job *job, enum element type)
{
    return max64(solve_block(job), is_split(job, type) ? 2 : 1);
}

struct refiner refiner_take_for_job(struct arena *arena, const struct job *job, enum element type)
{
    int64_t block = refiner_block(job, type);
    struct refiner refiner = refiner_take(arena, type, job->rows, job->cols, block);
    if (is_split(job, type)) {
        refiner.complex_b = arena_take_view(arena, IN_HOST, "complex right-hand sides", COMPLEX128,
                                            job->rows, block / 2);
        refiner.complex_x =
            arena_take_view(arena, IN_HOST, "complex solutions", COMPLEX128, job->cols, block / 2);
    }
    refiner.read_buffer = arena_take(arena, IN_HOST, "read buffer", SOURCE_BUFFER_BYTES);
    refiner.result_buffer = arena_take(arena, IN_HOST, "result buffer", RESULT_BUFFER_BYTES);
    return refiner;
}

/* Real factors solve the real and imaginary parts as two columns. */
static int refine_split(const struct factored *factored, struct refiner *refiner, int64_t count,
                        struct accuracy *accuracy)
{
    for (int64_t col = 0; col < count; col++)
        for (int64_t row = 0; row < refiner->b.rows; row++) {
            double complex value = view_get(refiner->complex_b, row, col);
            view_set(refiner->b, row, 2 * col, creal(value));
            view_set(refiner->b, row, 2 * col + 1, cimag(value));
        }
    TRY(refine(factored, refiner, 2 * count, accuracy));
    for (int64_t col = 0; col < count; col++)
        for (int64_t row = 0; row < refiner->x.rows; row++)
            view_set(refiner->complex_x, row, col,
                     view_get(refiner->x, row, 2 * col) +
                         I * view_get(refiner->x, row, 2 * col + 1));
    return STATUS_OK;
}

static int solve_blocks(const struct job *job, const struct factored *factored,
                        struct refiner *refiner, struct result_file *file, struct run *run,
                        struct accuracy *accuracy)
{
    bool split = refiner->complex_b.data;
    struct view b = split ? refiner->complex_b : refiner->b;
    struct view x = split ? refiner->complex_x : refiner->x;
    int64_t rhs = rhs_count(job);
    for (int64_t col = 0; col < rhs; col += b.cols) {
        int64_t count = min64(b.cols, rhs - col);
        if (col && checkpoint_stopping(run->checkpoint))
            return checkpoint_stop(run->checkpoint);
        meter_progress((double)col / (double)rhs, col / b.cols + 1, divide_up(rhs, b.cols));
        TRY(source_read_block(job->inputs->target.source, 0, col, view_cols(b, 0, count), false,
                              refiner->read_buffer));
        TRY((split ? refine_split : refine)(factored, refiner, count, accuracy));
        TRY(result_file_write(file, 0, col, view_cols(x, 0, count), false));
    }
    return STATUS_OK;
}

static int write_solution(const struct job *job, const struct factored *factored,
                          struct refiner *refiner, struct run *run, struct accuracy *accuracy)
{
    struct result_file *file = NULL;
    struct result_shape shape = {job->type, job->cols, rhs_count(job),
                                 .is_vector = job->inputs->target.info.is_vector};
    int status = result_file_open(&file, run->stage_dir, "solution", job->spec->output.format,
                                  shape, refiner->result_buffer);
    if (!status)
        status = solve_blocks(job, factored, refiner, file, run, accuracy);
    return result_file_close(file, status);
}

int refine_random(const struct factored *factored, struct refiner *refiner,
                  struct accuracy *accuracy)
{
    for (int64_t row = 0; row < refiner->b.rows; row++)
        view_set(refiner->b, row, 0,
                 (random_unit(0, row) - 0.5) / factored->system->row_scales[row]);
    return refine(factored, refiner, 1, accuracy);
}

int solve_all(const struct job *job, const struct factored *factored, struct refiner *refiner,
              struct run *run, struct accuracy *accuracy)
{
    bool has_rhs = job->inputs->target.present;
    *accuracy = (struct accuracy){0};
    TRY(has_rhs ? write_solution(job, factored, refiner, run, accuracy)
                : refine_random(factored, refiner, accuracy));
    json_object_set_new(run->result, "backward_error",
                        json_real(fmin(accuracy->backward_error, DBL_MAX)));
    json_object_set_new(run->result, "refinement_steps", json_integer(accuracy->steps));
    if (has_rhs && job->rows > job->cols)
        json_object_set_new(run->result, "residual_norm",
                            json_real(fmin(accuracy->residual_norm, DBL_MAX)));
    return STATUS_OK;
}
