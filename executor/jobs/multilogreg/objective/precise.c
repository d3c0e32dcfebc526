#include "jobs/multilogreg/objective/precise.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/objective/vectors.h"

#include <math.h>
#include <string.h>

/* Lower odds count as zero, so that the product of two is never subnormal. */
#define LEAST_LOG_ODDS (-340)

enum { LOSS, NEGATED_LEAST_SCORE, GREATEST_SCORE, TOTALS };

void precise_take(struct precise_pass *self, struct objective *objective, struct arena *arena)
{
    int64_t length = round_up(objective->length + objective->shape.stride + TOTALS, 32);
    *self = (struct precise_pass){.objective = objective, .thread_length = length};
    self->threads = arena_take(arena, IN_HOST, "gradients for Newton's method",
                               objective->pass->rows->threads * length * sizeof(double));
}

void row_scores(const struct shape *shape, struct row row, const double *model, double *scores)
{
    for (int64_t k = 0; k < shape->classes - 1; k++) {
        double score = model[shape->features * shape->stride + k];
        for (int64_t at = 0; at < row.count; at++)
            score += row_value(row, at) * model[row_column(row, at) * shape->stride + k];
        scores[k] = score;
    }
    scores[shape->classes - 1] = 0;
}

double scores_to_probabilities(int64_t classes, int32_t label, double *scores)
{
    int64_t top = 0;
    for (int64_t k = 1; k < classes; k++)
        top = scores[k] > scores[top] ? k : top;
    double greatest = scores[top], loss = greatest - scores[label], others = 0;
    for (int64_t k = 0; k < classes; k++) {
        scores[k] = scores[k] - greatest < LEAST_LOG_ODDS ? 0 : exp(scores[k] - greatest);
        others += k == top ? 0 : scores[k];
    }
    for (int64_t k = 0; k < classes; k++)
        scores[k] /= 1 + others;
    return loss + log1p(others);
}

static int add_chunk(void *context, const struct chunk *chunk, struct chunk_place place)
{
    const struct precise_pass *self = context;
    const struct shape *shape = &self->objective->shape;
    double *gradient = self->threads + place.thread * self->thread_length;
    double *totals = gradient + self->objective->length, *line = totals + TOTALS;
    for (int64_t i = 0; i < chunk->rows; i++) {
        struct row row = chunk_row(shape, chunk, i);
        double weight = self->objective->kind == PASS_HELD_OUT ? -row.weight : row.weight;
        if (weight <= 0)
            continue;
        row_scores(shape, row, self->weights, line);
        for (int64_t k = 0; self->objective->kind == PASS_LOGGED_GRADIENT && k < shape->classes;
             k++) {
            totals[NEGATED_LEAST_SCORE] = fmax(totals[NEGATED_LEAST_SCORE], -line[k]);
            totals[GREATEST_SCORE] = fmax(totals[GREATEST_SCORE], line[k]);
        }
        totals[LOSS] += weight * scores_to_probabilities(shape->classes, row.label, line);
        /* The label's residual p - 1 is minus the sum of the others, which does not cancel. */
        double others = line[row.label] = 0;
        for (int64_t k = 0; k < shape->classes; k++)
            others += line[k];
        line[row.label] = -others;
        for (int64_t k = 0; k < shape->classes - 1; k++) {
            double residual = weight * line[k];
            for (int64_t at = 0; at < row.count; at++)
                gradient[row_column(row, at) * shape->stride + k] += row_value(row, at) * residual;
            gradient[shape->features * shape->stride + k] += residual;
        }
    }
    return STATUS_OK;
}

int precise_value(struct precise_pass *self, const double *point, double *value, double *gradient)
{
    struct objective *objective = self->objective;
    struct rows *rows = objective->pass->rows;
    int64_t length = objective->length;
    double began = meter_now(), *sum = self->threads, *totals = sum + length;
    self->weights = objective_weights(objective, point, gradient);
    memset(self->threads, 0, rows->threads * self->thread_length * sizeof(double));
    TRY(rows_sweep(rows, (struct visitor){add_chunk, self, true}));
    for (int thread = 1; thread < rows->threads; thread++) {
        const double *own = self->threads + thread * self->thread_length;
        vector_combine(length + 1, sum, 1, sum, 1, own);
        for (int i = NEGATED_LEAST_SCORE; i < TOTALS; i++)
            totals[i] = fmax(totals[i], own[length + i]);
    }
    TRY(ranks_sum(rows->run->ranks, sum, length + 1, REAL64));
    TRY(ranks_max(rows->run->ranks, totals + NEGATED_LEAST_SCORE, 2));
    objective->totals =
        (struct totals){totals[LOSS], -totals[NEGATED_LEAST_SCORE], totals[GREATEST_SCORE]};
    memcpy(gradient, sum, length * sizeof *sum);
    *value = objective_complete(objective, point, gradient);
    pass_count(objective->pass, PASS_GRADIENT, began);
    return STATUS_OK;
}
