#include "jobs/linear/regression/statistics.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/matrix/vectors.h"
#include "jobs/linear/regression/constant.h"
#include "jobs/linear/regression/student.h"
#include "matrix/formats/labelled_table.h"

void statistics_take(struct regression *self, struct arena *arena)
{
    int64_t cols = self->job->cols;
    self->spreads = arena_take(arena, IN_HOST, "standard errors", cols * sizeof(double));
    self->column_sums =
        arena_take(arena, IN_HOST, "sums of the columns", 2 * cols * sizeof(double));
    self->moments = arena_take(arena, IN_HOST, "moments of the targets",
                               self->estimates.cols * sizeof *self->moments);
}

/* As by Chan, Golub and LeVeque. */
static void merge(struct moments *all, struct moments more)
{
    if (more.weight == 0)
        return;
    double gap = more.mean - all->mean, share = more.weight / (all->weight + more.weight);
    all->spread = hypot(hypot(all->spread, more.spread), gap * sqrt(all->weight * share));
    all->mean += gap * share;
    all->weight += more.weight;
}

static struct moments moments_of(const double *values, const double *weights, int64_t count)
{
    long double weight = 0, mean = 0, squares = 0;
    for (int64_t i = 0; i < count; i++)
        weight += weights[i];
    /* The second pass corrects the first, so that a constant has no spread at all. */
    for (int pass = 0; pass < 2 && weight > 0; pass++) {
        long double sum = 0;
        for (int64_t i = 0; i < count; i++)
            sum += weights[i] * (values[i] - mean);
        mean += sum / weight;
    }
    for (int64_t i = 0; i < count; i++)
        squares += weights[i] * (values[i] - mean) * (values[i] - mean);
    return (struct moments){(double)weight, (double)mean, (double)sqrtl(squares)};
}

static void take_moments(struct regression *self, const struct gram *gram)
{
    int64_t ones = self->job->inputs->given.matrix.info.cols;
    quad weight = gram_entry(gram, ones, ones);
    for (int64_t target = 0, at = ones + 1; target < self->estimates.cols; target++, at++) {
        quad mean = gram_entry(gram, ones, at) / weight;
        self->moments[target] =
            (struct moments){(double)weight, (double)mean,
                             sqrt((double)(gram_entry(gram, at, at) - weight * mean * mean))};
    }
}

/* Also counts the rows whose weight is not zero. */
static int measure_targets(struct regression *self, struct ranks *ranks, double *counted)
{
    const struct inputs *inputs = self->job->inputs;
    const struct fitted *room = &self->fitted;
    struct share own = source_share(inputs->given.target.source, ranks);
    double *weights = room->products.data;
    if (inputs->gram) {
        take_moments(self, inputs->gram);
        *counted = (double)inputs->gram->counted;
        return STATUS_OK;
    }
    for (int64_t done = 0, count; done < own.count; done += count) {
        count = min64(room->targets.rows, own.count - done);
        TRY(source_read_block(inputs->given.target.source, own.first + done, 0,
                              view_rows(room->targets, 0, count), false, room->read_buffer));
        if (inputs->weights.present)
            TRY(source_read_block(inputs->weights.source, own.first + done, 0,
                                  view_of(weights, REAL64, count, 1), false, room->read_buffer));
        for (int64_t i = 0; i < count; i++) {
            weights[i] = inputs->weights.present ? weights[i] : 1;
            *counted += weights[i] > 0;
        }
        for (int64_t target = 0; target < room->targets.cols; target++)
            merge(&self->moments[target],
                  moments_of(column_of(room->targets, target), weights, count));
    }
    for (int64_t target = 0; target < room->targets.cols; target++) {
        struct moments all = {0};
        for (int root = 0; root < ranks_size(ranks); root++) {
            struct moments each = self->moments[target];
            TRY(ranks_broadcast(ranks, &each, sizeof each, root));
            merge(&all, each);
        }
        self->moments[target] = all;
    }
    return ranks_sum(ranks, counted, 1, REAL64);
}

static struct column_text target_name(const struct job *job, int64_t target)
{
    const struct source *matrix = job->inputs->given.matrix.source;
    bool carried = !job->spec->target.present;
    const struct column_map *map =
        carried ? matrix->columns : job->inputs->given.target.source->columns;
    int64_t column =
        map && map->width ? column_in_file(carried ? &map->rhs : &map->choice, target) : target;
    const char *name = file_column_name(map, column);
    struct column_text made;
    if (name)
        snprintf(made.text, sizeof made.text, "%s", name);
    else
        snprintf(made.text, sizeof made.text, "y%jd", (intmax_t)target + 1);
    return made;
}

/* Without the rows of a ridge. */
static double residual_norm(const struct regression *self, int64_t target)
{
    const struct job *job = self->job;
    double all = self->residual_norms[target];
    double penalty = sqrt(job->spec->params.reg) *
                     column_norm(view_rows(self->estimates, 0, job->inputs->given.matrix.info.cols),
                                 target, UNWEIGHTED);
    return penalty > 0 ? sqrt(fmax(all - penalty, 0)) * sqrt(all + penalty) : all;
}

static int put_estimates(struct labelled_table *table, const struct regression *self,
                         int64_t target, double freedom)
{
    const struct job *job = self->job;
    double deviation = residual_norm(self, target) / sqrt(freedom);
    for (int64_t col = 0; col < job->cols; col++) {
        bool dropped = self->dropped && self->dropped[col];
        double estimate = dropped ? 0 : column_of(self->estimates, target)[col];
        double error =
            regression_has_errors(job) && !dropped ? deviation * self->spreads[col] : NAN;
        if (self->estimates.cols > 1)
            labelled_table_name(table, target_name(job, target).text);
        labelled_table_name(table,
                            matrix_column_name(job->inputs->matrix.source->columns, col).text);
        labelled_table_number(table, estimate);
        labelled_table_number(table, error);
        labelled_table_number(table, estimate / error);
        labelled_table_number(table, student_tails(estimate / error, freedom));
        TRY(labelled_table_end_line(table));
    }
    return STATUS_OK;
}

static int write_table(const struct regression *self, const char *folder, double freedom)
{
    struct labelled_table table;
    TRY(labelled_table_open(&table, folder, "statistics.csv"));
    fprintf(table.file, "%sname,estimate,std_error,t,p\n",
            self->estimates.cols > 1 ? "target," : "");
    int status = STATUS_OK;
    for (int64_t target = 0; !status && target < self->estimates.cols; target++)
        status = put_estimates(&table, self, target, freedom);
    return labelled_table_close(&table, status);
}

/* With several targets, each figure is a list. */
static void add_figure(json_t *result, const char *key, double value, bool several)
{
    json_t *figure = isfinite(value) ? json_real(value) : json_null();
    if (several && !json_object_get(result, key))
        json_object_set_new(result, key, json_array());
    if (several)
        json_array_append_new(json_object_get(result, key), figure);
    else
        json_object_set_new(result, key, figure);
}

int statistics_write(struct regression *self, struct run *run)
{
    double rows = 0;
    bool centred, several = self->estimates.cols > 1;
    TRY(measure_targets(self, run->ranks, &rows));
    TRY(regression_has_constant(self, run->ranks, &centred));
    if (ranks_rank(run->ranks))
        return STATUS_OK;
    double freedom = rows > (double)self->rank ? rows - (double)self->rank : NAN;
    bool has_errors = regression_has_errors(self->job);
    TRY(write_table(self, run->stage_dir, freedom));
    for (int64_t target = 0; target < self->estimates.cols; target++) {
        struct moments of = self->moments[target];
        double total = centred ? of.spread : hypot(of.spread, of.mean * sqrt(of.weight));
        double left = residual_norm(self, target), unexplained = pow(left / total, 2);
        add_figure(run->result, "r_squared", 1 - unexplained, several);
        if (!has_errors)
            continue;
        add_figure(run->result, "adjusted_r_squared", 1 - unexplained * (rows - centred) / freedom,
                   several);
        add_figure(run->result, "residual_variance", left / freedom * left, several);
    }
    json_object_set_new(run->result, "r_squared_about", json_string(centred ? "mean" : "zero"));
    if (has_errors)
        json_object_set_new(run->result, "degrees_of_freedom",
                            json_integer(freedom > 0 ? (json_int_t)freedom : 0));
    return STATUS_OK;
}
