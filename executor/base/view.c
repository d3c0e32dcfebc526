#include "base/view.h"

#include "base/sizes.h"
#include "base/vectorized.h"

#include <complex.h>
#include <math.h>
#include <string.h>

double complex view_get(struct view view, int64_t row, int64_t col)
{
    const void *at = view_at(view, row, col);
    switch (view.type) {
    case REAL32:
        return *(const float *)at;
    case REAL64:
        return *(const double *)at;
    case COMPLEX64:
        return *(const float complex *)at;
    default:
        return *(const double complex *)at;
    }
}

void view_set(struct view view, int64_t row, int64_t col, double complex value)
{
    void *at = view_at(view, row, col);
    switch (view.type) {
    case REAL32:
        *(float *)at = (float)creal(value);
        break;
    case REAL64:
        *(double *)at = creal(value);
        break;
    case COMPLEX64:
        *(float complex *)at = (float complex)value;
        break;
    default:
        *(double complex *)at = value;
    }
}

void view_zero(struct view view)
{
    for (int64_t col = 0; view.rows && col < view.cols; col++)
        memset(view_at(view, 0, col), 0, view.rows * element_size(view.type));
}

void view_conjugate(struct view view)
{
    for (int64_t col = 0; element_is_complex(view.type) && col < view.cols; col++) {
        void *parts = view_at(view, 0, col);
        for (int64_t part = 1; part < 2 * view.rows; part += 2)
            if (view.type == COMPLEX64)
                ((float *)parts)[part] *= -1;
            else
                ((double *)parts)[part] *= -1;
    }
}

static void copy_column(struct view to, struct view from)
{
    if (to.type == from.type)
        memcpy(to.data, from.data, to.rows * element_size(to.type));
    else if (to.type == REAL64 && from.type == REAL32)
        for (int64_t row = 0; row < to.rows; row++)
            ((double *)to.data)[row] = ((const float *)from.data)[row];
    else if (to.type == REAL32 && from.type == REAL64)
#pragma omp simd
        for (int64_t row = 0; row < to.rows; row++)
            ((float *)to.data)[row] = (float)((const double *)from.data)[row];
    else
        for (int64_t row = 0; row < to.rows; row++)
            view_set(to, row, 0, view_get(from, row, 0));
}

void view_copy(struct view to, struct view from)
{
    for (int64_t col = 0; col < to.cols; col++)
        copy_column(view_cols(to, col, 1), view_cols(from, col, 1));
}

/* Inlined with a constant size, so that each memcpy is one move. */
static inline void transpose_elements(struct view to, struct view from, size_t size)
{
    for (int64_t col = 0; col < to.cols; col++)
        for (int64_t row = 0; row < to.rows; row++)
            memcpy((char *)to.data + (row + col * to.stride) * size,
                   (const char *)from.data + (col + row * from.stride) * size, size);
}

static void transpose_tile(struct view to, struct view from)
{
    if (element_size(to.type) == 4)
        transpose_elements(to, from, 4);
    else if (element_size(to.type) == 8)
        transpose_elements(to, from, 8);
    else
        transpose_elements(to, from, 16);
}

void view_transpose(struct view to, struct view from)
{
    enum { TILE = 32 };
    double complex staging[TILE * TILE];
    for (int64_t row = 0; row < to.rows; row += TILE)
        for (int64_t col = 0; col < to.cols; col += TILE) {
            int64_t rows = min64(TILE, to.rows - row), cols = min64(TILE, to.cols - col);
            /* The staged tile converts the type, and keeps a power-of-two stride from making
             * every line of the source fall in one cache set. */
            struct view tile = view_of(staging, to.type, cols, rows);
            view_copy(tile, view_block(from, col, row, cols, rows));
            transpose_tile(view_block(to, row, col, rows, cols), tile);
        }
}

VECTORIZED static bool doubles_within(const double *values, int64_t count, double limit)
{
    int64_t outside = 0;
#pragma omp simd reduction(| : outside)
    for (int64_t i = 0; i < count; i++)
        outside |= !(fabs(values[i]) <= limit);
    return !outside;
}

VECTORIZED static bool floats_finite(const float *values, int64_t count)
{
    int outside = 0;
#pragma omp simd reduction(| : outside)
    for (int64_t i = 0; i < count; i++)
        outside |= !(fabsf(values[i]) <= FLT_MAX);
    return !outside;
}

bool view_within(struct view lines, double limit)
{
    if (lines.stride == lines.rows)
        lines = view_of(lines.data, lines.type, lines.rows * lines.cols, 1);
    int64_t count = lines.rows << element_is_complex(lines.type);
    for (int64_t line = 0; line < lines.cols; line++)
        if (element_is_double(lines.type) ? !doubles_within(view_at(lines, 0, line), count, limit)
                                          : !floats_finite(view_at(lines, 0, line), count))
            return false;
    return true;
}
