#include "matrix/ingest/inputs.h"

#include "base/meter.h"
#include "matrix/ingest/probe.h"
#include "matrix/ingest/read.h"
#include "matrix/ingest/regression.h"
#include "matrix/ingest/shares.h"
#include "matrix/ingest/sidecar.h"
#include "matrix/staging/class_table.h"
#include "matrix/staging/summing.h"
#include "matrix/staging/weights.h"

#include <math.h>
#include <stdlib.h>

static void publish(struct input *input, const struct reading *reading,
                    const struct matrix_info *info, struct source *source)
{
    *input = (struct input){true, *info, reading->spec.format, source};
    if (source)
        source->info = *info;
    if (source && source == reading->matrix)
        source->columns = &reading->columns;
}

/* A target or weights, which jobs read in blocks. */
static void publish_dense(struct input *input, const struct reading *reading)
{
    struct matrix_info info = reading->found.matrix;
    if (info.sparse) {
        info.sparse = false;
        info.is_vector = info.cols == 1;
        info.nnz = bytes_mul(info.rows, info.cols);
    }
    publish(input, reading, &info, reading->matrix);
}

static void publish_weights(struct input *input, const struct readings *all)
{
    const struct matrix_info *matrix = &all->matrix.found.matrix;
    struct matrix_info carried = dense_info(matrix->rows, 1, REAL64, BY_BOTH);
    carried.read_bytes = matrix->rows * sizeof(double);
    carried.estimated = matrix->estimated;
    carried.is_vector = true;
    if (all->weights.spec.present)
        publish_dense(input, &all->weights);
    else if (all->matrix.spec.weights_column)
        publish(input, &all->matrix, &carried, all->matrix.weights);
}

static void close_views(struct readings *all)
{
    for (int i = 0; all && i < 2; i++)
        source_close(&all->views[i]);
}

/* Shows the readings as the job's inputs. */
static int publish_all(struct inputs *inputs, const struct spec *spec)
{
    struct readings *all = inputs->probed;
    if (all->matrix.spec.present)
        publish(&inputs->matrix, &all->matrix, &all->matrix.found.matrix, all->matrix.matrix);
    if (all->coefficients.spec.present)
        publish(&inputs->coefficients, &all->coefficients, &all->coefficients.found.matrix,
                all->coefficients.matrix);
    publish_weights(&inputs->weights, all);
    inputs->dropped_rows = all->matrix.dropped;
    inputs->target = (struct input){0};
    if (all->target.spec.present) {
        publish_dense(&inputs->target, &all->target);
    } else if (all->matrix.found.matrix.carries_target &&
               (JOB_INPUTS[spec->job].labelled || !all->matrix.spec.generate)) {
        publish(&inputs->target, &all->matrix, &all->matrix.found.target, all->matrix.target);
    }
    close_views(all);
    return inputs_apply_terms(inputs, spec, all->views);
}

static void plan_summing(struct readings *all)
{
    const struct reading *table = &all->matrix;
    const struct findings *found = &table->found;
    bool is_table = table->spec.format == FORMAT_CSV || found->needs.row_bytes;
    if (!is_table || !found->matrix.carries_target || element_is_complex(found->matrix.type) ||
        table->labels || all->weights.spec.present)
        return;
    all->summing = found->needs;
    all->summing.kept_scratch = 0;
    /* Each categorical column has a place for itself, and one for its baseline. */
    all->summing.gram_capacity = gram_capacity(found->matrix.cols + found->target.cols + 1 +
                                               2 * (int64_t)table->spec.categorical.count);
}

int inputs_probe(struct inputs *inputs, const struct spec *spec)
{
    *inputs = (struct inputs){.probed = calloc(1, sizeof(struct readings))};
    if (!inputs->probed)
        return fail_errno(STATUS_SYSTEM, "cannot look at the inputs");
    int status = readings_probe(inputs->probed, spec);
    if (!status)
        status = publish_all(inputs, spec);
    if (status)
        inputs_close(inputs);
    else
        plan_summing(inputs->probed);
    return status;
}

static struct split split_of(const struct readings *all, const struct reading *reading,
                             struct split split)
{
    split.keeps_rows &= reading == &all->matrix && !all->wants_all_rows;
    return shares_split(reading, split);
}

void inputs_split(struct inputs *inputs, struct split split)
{
    struct readings *all = inputs->probed;
    for (int i = 0; i < READINGS; i++)
        all->each[i].split = split_of(all, &all->each[i], split);
    all->sums_rows = split.sums_rows;
}

/* A compressed text is planned whole: only a folder of them can be shared. */
static bool is_surely_shared(const struct reading *reading, struct split split)
{
    const struct findings *found = &reading->found;
    if (!split.nodes || reading->absent || reading->spec.format == FORMAT_NPZ)
        return false;
    if (reading->spec.format == FORMAT_HDF5)
        return !found->matrix.sparse && found->matrix.rows >= split.nodes;
    return !found->needs.library_bytes && !found->cr_lines &&
           found->matrix.parse_bytes / split.nodes > 3 * MAX_WINDOW_BYTES;
}

double inputs_parse_bytes(const struct inputs *inputs, struct split split)
{
    const struct readings *all = inputs->probed;
    double bytes = 0;
    for (const struct reading *reading = all->each; reading < all->each + READINGS; reading++)
        bytes += (double)reading->found.matrix.parse_bytes /
                 (is_surely_shared(reading, split_of(all, reading, split)) ? split.nodes : 1);
    return bytes;
}

/* After ingest: the most that any node holds of the whole input's `bytes`. */
static uint64_t largest_share(const struct matrix_info *info, uint64_t bytes)
{
    if (!info->share_rows)
        return bytes;
    return (uint64_t)((double)bytes * fmax((double)info->share_rows / (double)info->rows,
                                           (double)info->share_nnz / (double)max64(info->nnz, 1)));
}

/* Before ingest. Equal shares of a text may hold unequal numbers of values. */
static uint64_t likely_share(uint64_t bytes, int nodes, double unevenness)
{
    double fraction = fmax(unevenness, 1.25) / nodes;
    return fraction < 1 ? (uint64_t)((double)bytes * fraction) : bytes;
}

static struct workspace_needs needs_on_a_node(const struct reading *reading, struct split split)
{
    const struct findings *found = &reading->found;
    struct workspace_needs needs = found->needs;
    if (!split.nodes)
        return needs;
    /* Of an .npz array, only the labels are exchanged. */
    uint64_t exchanged = reading->spec.format == FORMAT_NPZ
                             ? needs.labels * found->matrix.rows * sizeof(int32_t)
                             : needs.kept_scratch;
    if (!split.keeps_rows)
        needs.passing_scratch =
            bytes_add(needs.passing_scratch, likely_share(exchanged, split.nodes, 0));
    else if (reading->matrix)
        needs.kept_scratch = largest_share(&found->matrix, needs.kept_scratch);
    else if (is_surely_shared(reading, split))
        needs.kept_scratch = likely_share(needs.kept_scratch, split.nodes, found->unevenness);
    return needs;
}

/* The inputs are read one after another, with the same buffers. */
static void take_workspace(struct ingest_workspace *workspace, const struct readings *all,
                           int threads, struct split split, struct arena *arena)
{
    struct workspace_needs needs = {0};
    for (int i = 0; i < READINGS; i++) {
        struct workspace_needs own =
            needs_on_a_node(&all->each[i], split_of(all, &all->each[i], split));
        needs.window_bytes = max64(needs.window_bytes, own.window_bytes);
        needs.library_bytes = max64(needs.library_bytes, own.library_bytes);
        needs.passing_scratch = max64(needs.passing_scratch, own.passing_scratch);
        needs.kept_scratch = bytes_add(needs.kept_scratch, own.kept_scratch);
        needs.labels |= own.labels;
        needs.levels |= own.levels;
    }
    arena_phase(arena, "ingest");
    workspace_take(workspace, &needs, threads, arena);
}

/* The workspace is not touched until a reader's program has ended. */
static void lay_out_summing(const struct readings *all, int threads, struct arena *arena)
{
    struct workspace_needs needs = all->summing;
    uint64_t gram = gram_bytes(needs.gram_capacity);
    if (needs.row_bytes)
        needs = (struct workspace_needs){.library_bytes = summing_program_bytes(&needs, threads) +
                                                          (program_threads(threads) + 1) * gram,
                                         .gram_capacity = needs.gram_capacity};
    arena_phase(arena, "sum");
    workspace_take(&(struct ingest_workspace){0}, &needs, threads, arena);
}

bool inputs_can_sum(const struct inputs *inputs, int threads, uint64_t bytes)
{
    const struct readings *all = inputs->probed;
    if (!all->summing.gram_capacity || inputs->needs_rows)
        return false;
    struct arena arena;
    arena_init_counting(&arena, false);
    lay_out_summing(all, threads, &arena);
    return arena.peak[SPACE_HOST] <= bytes;
}

void inputs_layout(const struct inputs *inputs, int threads, struct split split,
                   struct arena *arena)
{
    const struct readings *all = inputs->probed;
    struct ingest_workspace workspace;
    take_workspace(&workspace, all, threads, split, arena);
    for (int i = 0; i < READINGS; i++) {
        const struct reading *reading = &all->each[i];
        struct source *matrix = NULL, *target = NULL;
        if (reading->found.level_bytes)
            arena_note(arena, IN_HOST, "level names", reading->found.level_bytes, true);
        if (reading->spec.generate)
            generator_of(&reading->spec)->open(&reading->spec, arena, &matrix, &target);
        else if (reading->found.needs.labels)
            arena_keep(arena, IN_HOST, "class names",
                       class_list_bytes(reading->found.matrix.classes, reading->found.word_bytes));
    }
    if (split.sums_rows || inputs->needs_rows)
        lay_out_summing(all, threads, arena);
}

static void warn_of_declaration(const struct input_spec *spec, const char *key, int64_t declared,
                                int64_t found)
{
    if (declared && declared != found)
        job_warning("%s has %jd %s, not the %jd that %s.%s declares", spec->path, (intmax_t)found,
                    key, (intmax_t)declared, spec->key, key);
}

static int open_reading(struct reading *reading, struct ingest_workspace *workspace)
{
    const struct input_spec *spec = &reading->spec;
    if (spec->generate)
        return generator_of(spec)->open(spec, workspace->arena, &reading->matrix, &reading->target);
    if (reading->absent)
        return fail(STATUS_INPUT, "%s: cannot open: No such file or directory", spec->path);
    enum activity before = meter_switch(ACTIVITY_PARSE);
    int status = reading_run(reading, workspace);
    meter_switch(before);
    TRY(status);
    warn_of_declaration(spec, "rows", spec->rows, reading->found.matrix.rows);
    warn_of_declaration(spec, "cols", spec->cols, reading->found.matrix.cols);
    return STATUS_OK;
}

int inputs_open(struct inputs *inputs, const struct spec *spec, int threads,
                const char *scratch_dir, struct arena *arena)
{
    struct readings *all = inputs->probed;
    struct ingest_workspace workspace = {.scratch_dir = scratch_dir, .offsets = inputs->offsets};
    if (all->sums_rows)
        workspace_take(&workspace, &all->summing, threads, arena);
    else
        take_workspace(&workspace, all, threads, all->matrix.split, arena);
    inputs->gram = workspace.grams[0];
    TRY(arena->status);
    for (int i = 0; i < READINGS; i++)
        if (all->each[i].spec.present) {
            TRY(readings_shape_generator(all, &all->each[i], spec));
            TRY(open_reading(&all->each[i], &workspace));
        }
    TRY(readings_match_rows(all));
    struct source **weights = all->weights.matrix ? &all->weights.matrix : &all->matrix.weights;
    if (*weights)
        TRY(weights_open(weights));
    return publish_all(inputs, spec);
}

uint64_t inputs_other_files(const struct inputs *inputs)
{
    const struct readings *all = inputs->probed;
    return all->matrix.other_files + all->target.other_files + all->coefficients.other_files +
           all->weights.other_files;
}

int inputs_save_sidecars(const struct inputs *inputs)
{
    const struct readings *all = inputs->probed;
    for (int i = 0; i < READINGS; i++) {
        const struct reading *reading = &all->each[i];
        /* A file that is read in place needs no sidecar: its header has its shape. */
        if (reading->found.needs.window_bytes || reading->found.needs.labels)
            TRY(sidecar_save(reading));
    }
    return STATUS_OK;
}

void inputs_close(struct inputs *inputs)
{
    struct readings *all = inputs->probed;
    close_views(all);
    for (int i = 0; all && i < READINGS; i++)
        reading_close(&all->each[i]);
    free(all);
    *inputs = (struct inputs){0};
}
