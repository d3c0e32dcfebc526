/* Capping the heavy rows of a fit, or the heavy columns of a wide matrix, which are its adjoint's
 * rows. Householder QR loses the light rows beside them, and may then look rank deficient. Capped,
 * they still outweigh the rest by far, so that refinement soon restores their true weight. */
#include "jobs/linear/matrix/scaling.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/matrix/entries.h"

#include <string.h>
#include <xxhash.h>

/* Rows are classed by the exponent of their largest entry, from this one up. */
enum { LEAST_EXPONENT = -1074, CLASSES = 2098 };
/* Classes this near keep their distance, over at most this range above the cap. */
enum { NEAR_CLASSES = 2, CAPPED_CLASSES = 8 };
/* In a sparse matrix heavy rows shift their columns' units, and light rows then look heavy. So each
 * round caps afresh, in the units that the last one's caps left. */
enum { ROUNDS = 6 };

struct capping {
    struct scaler *scaler;
    bool wide;
    int64_t side; /* the short one */
    double *short_scales, *long_scales;
    struct share band;
    double counts[CLASSES];
    int shifts[CLASSES];
};

/* A trial caps as the level that it stands for. */
static int kind_of(int level)
{
    return level < SCALING_CAP_FEW ? level + SCALING_CAP_FEW - SCALING_TRY_FEW : level;
}

static void add_exponent(void *context, int64_t row, int64_t col, double size)
{
    const struct capping *capping = context;
    capping->scaler->short_sums[capping->wide ? row : col] += exponent_of(size);
    capping->scaler->short_counts[capping->wide ? row : col]++;
}

/* A column's unit is the geometric mean of its entries, which a few heavy rows hardly move. */
static int find_units(struct capping *capping)
{
    struct scaler *scaler = capping->scaler;
    struct linear_operator *matrix = scaler->matrix;
    for (int64_t line = 0; line < capping->side; line++) {
        scaler->short_sums[line] = scaler->short_counts[line] = 0;
        capping->short_scales[line] = 1;
    }
    matrix->scaling->version++;
    FOR_EACH_BAND(band, matrix)
    TRY(visit_band(matrix, band, add_exponent, capping));
    TRY(ranks_sum(matrix->ranks, scaler->short_sums, 2 * capping->side, REAL64));
    for (int64_t line = 0; line < capping->side; line++)
        capping->short_scales[line] =
            scale_for(exp2(floor(ratio(scaler->short_sums[line], scaler->short_counts[line]))));
    matrix->scaling->version++;
    return STATUS_OK;
}

static void keep_largest(void *context, int64_t row, int64_t col, double size)
{
    const struct capping *capping = context;
    double *largest = &capping->scaler->long_sums[capping->wide ? col : row - capping->band.first];
    *largest = size > *largest ? size : *largest;
}

/* The bits by which capped rows stand above the rest. A lower cap leaves the factors better
 * conditioned. A higher one makes the multipliers of nearly dependent rows converge. */
static int headroom(const struct capping *capping, int level)
{
    int eighths = level == SCALING_CAP_LOW ? 1 : level == SCALING_CAP_HIGH ? 5 : 2;
    return -ilogb(element_epsilon(capping->scaler->type)) * eighths / 8;
}

/* Counts the rows of each class, or with `shifting` caps them. */
static int class_rows(struct capping *capping, bool shifting)
{
    struct linear_operator *matrix = capping->scaler->matrix;
    struct scaling *scaling = matrix->scaling;
    double *sizes = capping->scaler->long_sums;
    memset(capping->counts, 0, sizeof capping->counts);
    FOR_EACH_BAND(band, matrix)
    {
        int64_t count = capping->wide ? scaling->cols : band.count;
        capping->band = band;
        memset(sizes, 0, count * sizeof *sizes);
        TRY(visit_band(matrix, band, keep_largest, capping));
        TRY(ranks_max(operator_row_ranks(matrix), sizes, count));
        for (int64_t row = 0; row < count; row++) {
            if (sizes[row] == 0)
                continue;
            int class = exponent_of(sizes[row]) - LEAST_EXPONENT;
            capping->counts[class]++;
            if (!shifting || !capping->shifts[class])
                continue;
            double scale = fmax(ldexp(1, -capping->shifts[class]), DBL_MIN);
            if (scaling->capped)
                scaling->capped[scaling->capped_count++] =
                    (struct capped_row){band.first + row, scale};
            else
                capping->long_scales[row] = scale;
        }
    }
    scaling->version++;
    return ranks_sum(matrix->band_rows ? matrix->ranks : NULL, capping->counts, CLASSES, REAL64);
}

/* The class that counts as light: that of the n-th heaviest row, since fewer than n rows are seldom
 * dependent; at the next levels the median's, and the lightest. Many light rows add up. */
static int light_class(const struct capping *capping, int level)
{
    double total = 0, above = 0, mass = 0;
    for (int class = 0; class < CLASSES; class ++)
        total += capping->counts[class];
    double rank = kind_of(level) == SCALING_CAP_ALL    ? total
                  : kind_of(level) == SCALING_CAP_HALF ? total / 2
                                                       : 0;
    rank = fmax(rank, (double)capping->side);
    int light = CLASSES - 1;
    while (light && (above += capping->counts[light]) < fmin(rank, total))
        light--;
    for (int class = 0; class <= light; class ++)
        mass += ldexp(capping->counts[class], 2 * (class - light));
    return light + (int)(log2(fmax(mass / (double)capping->side, 1)) / 2);
}

/* Returns a tag for the shifts, or 0 for none. Rows of like weight get one shift: if they are
 * dependent, refinement could not restore their weights beside each other. */
static uint64_t choose_shifts(struct capping *capping, int level)
{
    const struct linear_operator *matrix = capping->scaler->matrix;
    int cap = light_class(capping, level) + headroom(capping, level);
    int previous = 0, shift = 0;
    double capped = 0;
    memset(capping->shifts, 0, sizeof capping->shifts);
    for (int class = 0; class < CLASSES; class ++) {
        if (capping->counts[class] == 0)
            continue;
        int64_t highest = min64(max64(cap, previous + NEAR_CLASSES), cap + CAPPED_CLASSES);
        shift = capping->shifts[class] = (int)max64(shift, class - highest);
        previous = class - shift;
        capped += shift ? capping->counts[class] : 0;
    }
    int64_t limit = scaling_cap_limit(matrix->scaling->rows, matrix->scaling->cols);
    return shift && capped <= (double)limit
               ? XXH3_64bits(capping->shifts, sizeof capping->shifts) | 1
               : 0;
}

static struct capping capping_of(struct scaler *scaler)
{
    const struct scaling *scaling = scaler->matrix->scaling;
    bool wide = scaling->rows < scaling->cols;
    return (struct capping){scaler, wide, min64(scaling->rows, scaling->cols),
                            wide ? scaling->row_scales : scaling->col_scales,
                            .long_scales = scaling_long_scales(scaling)};
}

/* Whether an entry stands a cap's height above its column's unit. */
static bool has_heavy_entry(const struct capping *capping)
{
    int top = CLASSES - 1;
    while (top && capping->counts[top] == 0)
        top--;
    return top + LEAST_EXPONENT >= headroom(capping, SCALING_CAP_FEW);
}

int scaler_cap(struct scaler *scaler, int level)
{
    struct scaling *scaling = scaler->matrix->scaling;
    struct capping capping = capping_of(scaler);
    uint64_t tag = 0;
    if (kind_of(level) == SCALING_CAP_MATCHED) {
        TRY(find_units(&capping));
        /* Many light rows add up. */
        int mass = ilogb((double)max64(scaling->rows, scaling->cols) / (double)capping.side) / 2;
        return scaler_match(scaler, headroom(&capping, level) + mass);
    }
    for (int round = 0; round < (scaling->capped ? 1 : ROUNDS); round++) {
        uint64_t before = tag;
        TRY(find_units(&capping));
        for (int64_t line = 0; round && line < max64(scaling->rows, scaling->cols); line++)
            capping.long_scales[line] = 1;
        TRY(class_rows(&capping, false));
        tag = choose_shifts(&capping, level);
        scaling->cap_tag = round && tag ? scaling->cap_tag : tag;
        if (tag)
            TRY(class_rows(&capping, true));
        if (!tag || tag == before)
            break;
    }
    return STATUS_OK;
}

int scaler_next_cap(struct scaler *scaler, int first, int last, int *level)
{
    struct scaling *scaling = scaler->matrix->scaling;
    struct capping capping = capping_of(scaler);
    uint64_t before = scaling->cap_tag;

    *level = 0;
    if (first > last)
        return STATUS_OK;
    scaling_reset(scaling);
    scaling->level = SCALING_EQUILIBRATED;
    TRY(find_units(&capping));
    TRY(class_rows(&capping, false));
    for (int next = first; next <= last && !*level; next++) {
        uint64_t tag = kind_of(next) != SCALING_CAP_MATCHED ? choose_shifts(&capping, next)
                       : has_heavy_entry(&capping)          ? MATCHED_TAG
                                                            : 0;
        *level = tag && tag != before ? next : 0;
    }
    return STATUS_OK;
}
