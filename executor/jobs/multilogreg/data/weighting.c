#include "jobs/multilogreg/data/weighting.h"

#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"

#include <math.h>
#include <stdatomic.h>

/* Which rows are held out depends on their numbers alone, so this must never change. */
#define VALIDATION_KEY 0x76616c6964u

/* For each class, of its rows with a weight above zero. The last two are negated, to be maxima. */
enum { SUM, COUNT, NEGATED_LEAST, NEGATED_FIRST_ROW, TALLIES };

bool weighting_applies(const struct spec *spec)
{
    const struct spec_params *params = &spec->params;
    return !spec->coefficients.present && (spec_has_weights(spec) || params->balanced ||
                                           params->class_weight_count || params->validation > 0);
}

void weighting_take(struct weighting *self, const struct spec *spec, const struct inputs *inputs,
                    const struct shape *shape, int threads, struct arena *arena)
{
    *self = (struct weighting){.params = &spec->params,
                               .source = inputs->weights.source,
                               .unit = 1,
                               .least = 1,
                               .threads = threads};
    if (!shape->weighted)
        return;
    uint64_t line = shape->classes * sizeof(double);
    self->factors = arena_keep(arena, IN_HOST, "class weights", line);
    self->first_rows = arena_keep(arena, IN_HOST, "first rows of classes", line);
    self->partial = arena_take(arena, IN_HOST, "sums of weights", line * TALLIES * threads);
}

static int read_own_weights(const struct weighting *self, const struct reader *reader, int thread,
                            const struct chunk *chunk)
{
    struct view weights = view_of(chunk->weights, reader->shape.type, chunk->rows, 1);
    if (self->source)
        return source_read_block(self->source, reader->first_row + chunk->first_row, 0, weights,
                                 false, reader_buffer(reader, thread));
    for (int64_t row = 0; row < chunk->rows; row++)
        chunk_set_weight(&reader->shape, chunk, row, 1);
    return STATUS_OK;
}

static int tally_blocks(const struct weighting *self, const struct reader *reader, int thread)
{
    const struct shape *shape = &reader->shape;
    int64_t classes = shape->classes;
    double *tallies = self->partial + classes * TALLIES * thread;
    for (int64_t at = NEGATED_LEAST * classes; at < TALLIES * classes; at++)
        tallies[at] = -DBL_MAX;
    for (int64_t block = thread; block < reader->blocks; block += self->threads) {
        int64_t first = block * reader->block_rows;
        struct chunk chunk =
            reader_slot(reader, thread, 0, first, min64(first + reader->block_rows, shape->rows));
        TRY(reader_read_labels(reader, thread, &chunk));
        TRY(read_own_weights(self, reader, thread, &chunk));
        for (int64_t row = 0; row < chunk.rows; row++) {
            double weight = chunk_weight(shape, &chunk, row), *own = tallies + chunk.labels[row];
            int64_t number = reader->first_row + first + row;
            if (!isfinite(weight))
                return fail(STATUS_INPUT,
                            "%s: the weight of row %jd is too large for single precision",
                            self->source->name, (intmax_t)number + 1);
            if (weight == 0)
                continue;
            own[SUM * classes] += weight;
            own[COUNT * classes]++;
            own[NEGATED_LEAST * classes] = fmax(own[NEGATED_LEAST * classes], -weight);
            own[NEGATED_FIRST_ROW * classes] =
                fmax(own[NEGATED_FIRST_ROW * classes], -(double)number);
        }
    }
    return STATUS_OK;
}

/* Leaves all nodes' tallies in the first thread's. */
static int tally(const struct weighting *self, const struct reader *reader, struct ranks *ranks)
{
    int64_t classes = reader->shape.classes;
    _Atomic int first_failure = STATUS_OK;
#pragma omp parallel for num_threads(self->threads) schedule(static, 1)
    for (int thread = 0; thread < self->threads; thread++) {
        int none = STATUS_OK;
        atomic_compare_exchange_strong(&first_failure, &none, tally_blocks(self, reader, thread));
    }
    TRY(first_failure);
    double *all = self->partial;
    for (int thread = 1; thread < self->threads; thread++)
        for (int64_t at = 0; at < TALLIES * classes; at++) {
            double own = all[classes * TALLIES * thread + at];
            all[at] = at < NEGATED_LEAST * classes ? all[at] + own : fmax(all[at], own);
        }
    TRY(ranks_sum(ranks, all, NEGATED_LEAST * classes, REAL64));
    return ranks_max(ranks, all + NEGATED_LEAST * classes, (TALLIES - NEGATED_LEAST) * classes);
}

/* `balanced` gives every class the same total weight, and keeps the sum over all rows. */
static int weigh_classes(struct weighting *self, const struct reader *reader)
{
    const struct spec_params *params = self->params;
    int64_t classes = reader->shape.classes;
    const double *sums = self->partial + SUM * classes;
    double total = 0, present = 0;
    for (int64_t k = 0; k < classes; k++) {
        total += sums[k];
        present += sums[k] > 0;
    }
    for (int64_t k = 0; k < classes; k++)
        self->factors[k] = params->balanced && sums[k] > 0 ? total / present / sums[k] : 1;
    for (int i = 0; i < params->class_weight_count; i++) {
        int64_t place;
        TRY(find_label(reader->target, params->class_weights[i].label, &place));
        self->factors[class_of_label(place, reader->shape.baseline, classes)] =
            params->class_weights[i].weight;
    }
    return STATUS_OK;
}

int weighting_start(struct weighting *self, const struct reader *reader, struct ranks *ranks)
{
    if (!reader->shape.weighted)
        return STATUS_OK;
    TRY(tally(self, reader, ranks));
    TRY(weigh_classes(self, reader));
    int64_t classes = reader->shape.classes, present = 0;
    double total = 0, count = 0, least = DBL_MAX;
    for (int64_t place = 0; place < classes; place++) {
        int64_t k = class_of_label(place, reader->shape.baseline, classes);
        const double *own = self->partial + k;
        self->first_rows[k] = -own[NEGATED_FIRST_ROW * classes];
        if (self->factors[k] * own[SUM * classes] == 0) {
            warning("%s: every row of class %s has the weight 0, so the model never predicts it",
                    reader->target->name, reader->target->class_names[place]);
            continue;
        }
        present++;
        total += self->factors[k] * own[SUM * classes];
        count += own[COUNT * classes];
        least = fmin(least, self->factors[k] * -own[NEGATED_LEAST * classes]);
    }
    if (present < 2)
        return fail(STATUS_INPUT, "%s: two classes are needed with a weight above 0",
                    reader->target->name);
    if (!isnormal(total / count))
        return fail(STATUS_INPUT, "%s: the weights are outside the range of double precision",
                    reader->target->name);
    self->unit = total / count;
    self->least = least / self->unit;
    for (int64_t k = 0; k < classes; k++)
        self->factors[k] /= self->unit;
    return STATUS_OK;
}

int weighting_apply(const struct weighting *self, const struct reader *reader, int thread,
                    struct chunk *chunk)
{
    const struct shape *shape = &reader->shape;
    if (!shape->weighted)
        return STATUS_OK;
    TRY(read_own_weights(self, reader, thread, chunk));
    for (int64_t row = 0; row < chunk->rows; row++) {
        int64_t number = reader->first_row + chunk->first_row + row, k = chunk->labels[row];
        bool held_out = random_unit(VALIDATION_KEY, number) < self->params->validation &&
                        (double)number != self->first_rows[k];
        double weight = chunk_weight(shape, chunk, row) * self->factors[k];
        chunk_set_weight(shape, chunk, row, held_out ? -weight : weight);
    }
    return STATUS_OK;
}
