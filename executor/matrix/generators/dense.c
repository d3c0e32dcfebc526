/* The `random` and `ones` generators. */
#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/vectorized.h"
#include "matrix/generators/generators.h"
#include "matrix/staging/files/dtype.h"

struct dense {
    struct source source;
    bool ones;
    uint64_t key;
    double diagonal;
};

/* Real numbers `first`, `first + step`, ... of the sequence, in (-1, 1). A float32 matrix keeps 24
 * bits, so that it is the same matrix whatever precision reads it. */
VECTORIZED static void fill_uniform(double *to, int64_t count, uint64_t key, uint64_t first,
                                    uint64_t step, int bits)
{
    double scale = 1.0 / (double)((uint64_t)1 << bits);
    union {
        uint64_t bits;
        double value;
    } two_to_52 = {.value = 0x1p52};
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        /* Through the exponent's bits, as AVX2 cannot convert 64-bit integers. */
        __typeof__(two_to_52) whole = {two_to_52.bits |
                                       random_bits(key, first + i * step) >> (64 - bits)};
        to[i] = (2 * (whole.value - 0x1p52) + 1) * scale - 1;
    }
}

/* A run of entries from (row, col), along the row or down the column, in double precision. */
static void fill_run(const struct dense *self, int64_t row, int64_t col, bool along_row,
                     struct view to)
{
    const struct matrix_info *info = &self->source.info;
    int bits = element_is_double(info->type) ? 52 : 23;
    uint64_t first = (uint64_t)row * info->cols + col, step = along_row ? 1 : info->cols;
    double *values = to.data;
    if (self->ones) {
        for (int64_t i = 0; i < to.rows; i++)
            view_set(to, i, 0, 1);
    } else if (!element_is_complex(info->type)) {
        fill_uniform(values, to.rows, self->key, first, step, bits);
    } else {
        enum { PIECE = 256 };
        double parts[2][PIECE];
        for (int64_t done = 0; done < to.rows; done += PIECE) {
            int64_t count = min64(PIECE, to.rows - done);
            for (int part = 0; part < 2; part++)
                fill_uniform(parts[part], count, self->key, 2 * (first + done * step) + part,
                             2 * step, bits);
            for (int64_t i = 0; i < 2 * count; i++)
                values[2 * done + i] = parts[i % 2][i / 2];
        }
    }
    int64_t on_diagonal = along_row ? row - col : col - row;
    if (self->diagonal != 0 && on_diagonal >= 0 && on_diagonal < to.rows) {
        double *real = view_at(to, on_diagonal, 0);
        *real += self->diagonal;
        *real = element_is_double(info->type) ? *real : (float)*real;
    }
}

static int read_block(const struct source *source, int64_t row, int64_t col, struct view to,
                      bool transposed, void *buffer)
{
    enum { RUN = 1024 };
    (void)buffer;
    double staging[2 * RUN];
    enum element wide = element_of(element_is_complex(source->info.type), true);
    for (int64_t line = 0; line < to.cols; line++)
        for (int64_t at = 0; at < to.rows; at += RUN) {
            struct view run = view_block(to, at, line, min64(RUN, to.rows - at), 1);
            struct view made = to.type == wide ? run : view_of(staging, wide, run.rows, 1);
            fill_run((const struct dense *)source, row + (transposed ? line : at),
                     col + (transposed ? at : line), transposed, made);
            if (to.type != wide)
                view_copy(run, made);
        }
    return STATUS_OK;
}

static int describe(const struct input_spec *input, struct matrix_info *info)
{
    struct dtype dtype = dtype_of(REAL64);
    if (input->dtype && (!dtype_parse(input->dtype, &dtype) || !dtype_is_native(dtype)))
        return fail(STATUS_INPUT, "%s: %s.dtype must be float32, float64, complex64 or complex128",
                    input->place, input->key);
    if (!input->rows)
        return fail(STATUS_INPUT, "%s: a generated matrix needs a shape; set %s.rows", input->place,
                    input->key);
    int64_t cols = input->cols ? input->cols : 1;
    if (bytes_mul3(input->rows, cols, 16) == BYTES_TOO_MANY)
        return fail(STATUS_INPUT, "%s: %s has more than 2^58 entries", input->place, input->key);
    *info = dense_info(input->rows, cols, dtype_element(dtype), BY_BOTH);
    info->is_vector = !input->cols;
    info->generated = true;
    info->read_cpu_seconds = (double)info->nnz * (element_is_complex(info->type) ? 2.5e-9 : 1e-9);
    return STATUS_OK;
}

static int open_generator(const struct input_spec *input, struct arena *arena,
                          struct source **matrix, struct source **target)
{
    static const struct source_ops ops = {.read_block = read_block};
    (void)target;
    struct dense made = {.source = {.ops = &ops, .name = input->key},
                         .ones = input->generate == GENERATE_ONES,
                         .key = random_bits(input->seed, 0),
                         .diagonal = input->diagonal};
    TRY(describe(input, &made.source.info));
    return arena->counting ? STATUS_OK : source_create(matrix, &made, sizeof made);
}

const struct generator dense_generator = {describe, open_generator};
