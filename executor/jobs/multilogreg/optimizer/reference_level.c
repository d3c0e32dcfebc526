#include "jobs/multilogreg/optimizer/reference_level.h"

#include "base/status.h"
#include "jobs/multilogreg/data/sample.h"

#include <math.h>
#include <string.h>

/* Of the sum of a category's means. */
#define MEANS_ROUNDING 1e-11

struct levels {
    const struct shape *shape;
    double *ones, *class_rows; /* the first is a model: a feature's rows in each class */
    /* For each feature, how far from the last a run with it must have ended. */
    double *ends;
};

static void count_row(void *context, struct row row)
{
    const struct levels *levels = context;
    levels->class_rows[row.label]++;
    for (int64_t at = 0, before = -1; at < row.count; at++) {
        int64_t col = row_column(row, at);
        double value = row_value(row, at), rest = (double)(levels->shape->features - col);
        if (value == 0)
            continue;
        levels->ones[col * levels->shape->stride + row.label]++;
        if (value != 1)
            levels->ends[col] = rest;
        if (before >= 0)
            levels->ends[before] = fmax(levels->ends[before], rest);
        before = col;
    }
}

/* The longest run from `first` on, which is empty if that is no 0/1 feature. */
static struct share run_from(const struct levels *levels, int64_t first)
{
    int64_t features = levels->shape->features, end = first;
    double rest = 0;
    while (end < features && (rest = fmax(rest, levels->ends[end])) < (double)(features - end))
        end++;
    return (struct share){first, end - first};
}

/* Whether some class has one of the run's features in all its rows, and whether every class has. */
static void find_cover(const struct levels *levels, struct share run, bool *some, bool *all)
{
    *some = false;
    *all = true;
    for (int64_t k = 0; k < levels->shape->classes; k++) {
        double rows = 0;
        for (int64_t col = run.first; col < run.first + run.count; col++)
            rows += levels->ones[col * levels->shape->stride + k];
        *some |= rows > 0 && rows == levels->class_rows[k];
        *all &= rows == levels->class_rows[k];
    }
}

int reference_level_find(const struct objective *objective, int64_t every, double *room,
                         double *class_rows, struct share *features)
{
    const struct shape *shape = &objective->shape;
    const struct rows *rows = objective->pass->rows;
    struct levels levels = {shape, room, class_rows, room + objective->length};
    bool has_constant = objective->params->icpt;
    memset(room, 0, (objective->length + shape->features) * sizeof *room);
    memset(class_rows, 0, shape->classes * sizeof *class_rows);
    TRY(sample_rows(rows, every, count_row, &levels));
    TRY(ranks_sum(rows->run->ranks, levels.ones, objective->length, REAL64));
    TRY(ranks_sum(rows->run->ranks, class_rows, shape->classes, REAL64));
    TRY(ranks_max(rows->run->ranks, levels.ends, shape->features));
    *features = (struct share){0};
    for (int64_t first = 0; first < shape->features;) {
        struct share run = run_from(&levels, first);
        double share = 0;
        for (int64_t col = first; col < first + run.count; col++)
            share += objective->survey->means[col];
        bool some, all;
        find_cover(&levels, run, &some, &all);
        /* A category with a feature for every level is a constant. A sample may just lack a level.
         */
        if (all && (every == 1 || fabs(share - 1) < MEANS_ROUNDING))
            has_constant = true;
        else if (some)
            *features = run;
        first += run.count ? run.count : 1;
    }
    features->count *= has_constant;
    return STATUS_OK;
}
