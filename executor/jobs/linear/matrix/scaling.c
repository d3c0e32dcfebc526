#include "jobs/linear/matrix/scaling.h"

#include "base/json.h"
#include "base/sizes.h"
#include "base/vectorized.h"
#include "jobs/linear/matrix/vectors.h"
#include "store/checksum.h"

#define LEVEL_KEY "scaling"
#define TAG_KEY "scales"

int64_t scaling_cap_limit(int64_t rows, int64_t cols)
{
    return rows == cols ? 0 : min64(max64(rows, cols), 4 * min64(rows, cols) + 16384);
}

void scaling_take(struct scaling *scaling, int64_t rows, int64_t cols, bool banded, bool kept,
                  struct arena *arena)
{
    uint64_t first = banded ? scaling_cap_limit(rows, cols) * sizeof *scaling->capped
                            : bytes_mul(rows, sizeof(double));
    char *data = (kept ? arena_keep : arena_take)(
        arena, IN_HOST, "scales", bytes_add(first, bytes_mul(cols, sizeof(double))));
    *scaling = (struct scaling){rows, cols, .level = SCALING_NONE};
    if (!data)
        return;
    scaling->row_scales = banded ? NULL : (double *)data;
    scaling->capped = banded ? (struct capped_row *)data : NULL;
    scaling->col_scales = (double *)(data + first);
    scaling_reset(scaling);
}

void scaling_reset(struct scaling *scaling)
{
    for (int64_t row = 0; scaling->row_scales && row < scaling->rows; row++)
        scaling->row_scales[row] = 1;
    for (int64_t col = 0; col < scaling->cols; col++)
        scaling->col_scales[col] = 1;
    scaling->capped_count = 0;
    scaling->cap_tag = 0;
    scaling->version++;
}

/* value x a x b for two powers of two, whose own product may be out of range. */
static inline double scaled(double value, double a, double b)
{
    double both = a * b;
    return both >= DBL_MIN && both <= DBL_MAX ? value * both : scalbn(value, ilogb(a) + ilogb(b));
}

VECTORIZED static void scale_line(struct view block, int64_t line, const double *along,
                                  double across)
{
    double *values = column_of(block, line);
    int64_t shift = parts_of(block) - 1;
    if (!along)
        column_scale(block, line, (struct weights){NULL, across});
    /* Real lines whose scales stay in range take a loop that vectorises. */
    int64_t count = along ? block.rows << shift : 0, extreme = shift;
#pragma omp simd reduction(| : extreme)
    for (int64_t i = 0; i < count >> shift; i++)
        extreme |= (along[i] * across < DBL_MIN) | (along[i] * across > DBL_MAX);
#pragma omp simd
    for (int64_t i = 0; i < (extreme ? 0 : count); i++)
        values[i] *= along[i] * across;
    for (int64_t i = 0; extreme && i < count; i++)
        values[i] = scaled(values[i], along[i >> shift], across);
}

/* Where the capped rows from `row` on start in the list. */
static int64_t first_capped(const struct scaling *scaling, int64_t row)
{
    int64_t low = 0, high = scaling->capped_count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (scaling->capped[middle].row < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool scaling_is_capped(const struct scaling *scaling, int64_t line)
{
    const double *scales = scaling_long_scales(scaling);
    return scales ? scales[line] != 1
                  : first_capped(scaling, line) != first_capped(scaling, line + 1);
}

void scaling_apply(const struct scaling *scaling, bool adjoint, int64_t row, int64_t col,
                   struct view block)
{
    if (!scaling->level)
        return;
    int64_t first = adjoint ? col : row, rows = adjoint ? block.cols : block.rows;
    for (int64_t at = first_capped(scaling, first);
         at < scaling->capped_count && scaling->capped[at].row < first + rows; at++) {
        int64_t line = scaling->capped[at].row - first;
        struct view capped = adjoint ? view_cols(block, line, 1) : view_rows(block, line, 1);
        for (int64_t each = 0; each < capped.cols; each++)
            scale_line(capped, each, NULL, scaling->capped[at].scale);
    }
    const double *along = adjoint ? scaling->col_scales : scaling->row_scales;
    const double *across = adjoint ? scaling->row_scales : scaling->col_scales;
    for (int64_t line = 0; line < block.cols; line++)
        scale_line(block, line, along ? along + row : NULL, across ? across[col + line] : 1);
}

void scaling_apply_to_rhs(const struct scaling *scaling, struct view b, double *by)
{
    const double *rows = scaling->level ? scaling->row_scales : NULL;
    for (int64_t col = 0; col < b.cols; col++) {
        by[col] = scale_for(column_max(b, col, (struct weights){rows, 1}));
        scale_line(b, col, rows, by[col]);
    }
}

void scaling_undo(const struct scaling *scaling, struct view x, const double *by)
{
    for (int64_t col = 0; col < x.cols; col++)
        scale_line(x, col, scaling->level ? scaling->col_scales : NULL, 1 / by[col]);
}

static json_t *tag_of(const struct scaling *scaling)
{
    uint64_t hash =
        checksum_of(scaling->col_scales, scaling->cols * sizeof(double), scaling->cap_tag);
    if (scaling->row_scales)
        hash = checksum_of(scaling->row_scales, scaling->rows * sizeof(double), hash);
    return checksum_json(hash);
}

void scaling_note(const struct scaling *scaling, json_t *state)
{
    if (!scaling->level)
        return;
    json_object_set_new(state, LEVEL_KEY, json_integer(scaling->level));
    json_object_set_new(state, TAG_KEY, tag_of(scaling));
}

int scaling_noted_level(const json_t *state)
{
    json_int_t level = json_integer_at(state, LEVEL_KEY);
    return level > 0 && level < SCALING_LEVELS ? (int)level : SCALING_NONE;
}

bool scaling_is_noted(const struct scaling *scaling, const json_t *state)
{
    if (!scaling->level)
        return !scaling_noted_level(state);
    json_t *tag = tag_of(scaling);
    bool same = json_equal(tag, json_object_get(state, TAG_KEY));
    json_decref(tag);
    return same;
}
