#include "matrix/ingest/probe.h"

#include "matrix/formats/formats.h"
#include "matrix/ingest/read.h"
#include "matrix/ingest/sidecar.h"

#include <inttypes.h>
#include <unistd.h>

const struct generator *generator_of(const struct input_spec *spec)
{
    if (spec->generate == GENERATE_RANDOM || spec->generate == GENERATE_ONES)
        return &dense_generator;
    return spec->generate == GENERATE_CLASSES ? &classes_generator : &stencil_generator;
}

int readings_shape_generator(struct readings *all, struct reading *reading, const struct spec *spec)
{
    struct input_spec *input = &reading->spec;
    if (!input->generate)
        return STATUS_OK;
    if (reading->labels == LABELS_ALONE)
        return fail(STATUS_INPUT,
                    "%s: labels cannot be generated alone; use 'generate: classes' "
                    "for X, and leave Y out",
                    input->place);
    bool follows = (reading == &all->target && !spec->target.rows) ||
                   (reading == &all->weights && !spec->weights.rows);
    if (follows)
        input->rows = all->matrix.found.matrix.rows;
    if (reading == &all->matrix && generator_of(input) == &dense_generator && !input->cols)
        input->cols = min64(input->rows, MAX_COLS_OF_INPUT);
    struct findings *found = &reading->found;
    TRY(generator_of(input)->describe(input, &found->matrix));
    found->matrix.estimated = follows && all->matrix.found.matrix.estimated;
    found->target = dense_info(found->matrix.rows, 1, REAL64, BY_BOTH);
    found->target.classes = found->matrix.classes;
    found->target.is_vector = found->target.generated = true;
    return STATUS_OK;
}

static uint64_t scaled(uint64_t value, double factor)
{
    double product = (double)value * factor;
    return product < (double)BYTES_TOO_MANY ? (uint64_t)product : BYTES_TOO_MANY;
}

/* Moves an estimate to another number of rows, and of entries if that is known. */
static void rescale(struct findings *found, int64_t rows, int64_t nnz)
{
    struct matrix_info *info = &found->matrix;
    double factor = nnz && info->sparse ? (double)nnz / (double)max64(info->nnz, 1)
                                        : (double)rows / (double)info->rows;
    info->nnz = min64(info->sparse ? scaled(info->nnz, factor) : BYTES_TOO_MANY,
                      bytes_mul(rows, info->cols));
    info->read_bytes = scaled(info->read_bytes, factor);
    info->read_cpu_seconds *= factor;
    found->needs.kept_scratch = scaled(found->needs.kept_scratch, factor);
    found->needs.passing_scratch = scaled(found->needs.passing_scratch, factor);
    info->rows = found->target.rows = found->target.nnz = rows;
}

static int match_rows(struct reading *own, struct reading *other)
{
    struct findings *matrix = &own->found, *target = &other->found;
    const struct input_spec *first = &own->spec, *second = &other->spec;
    if (!first->present || !second->present || matrix->matrix.rows == target->matrix.rows)
        return STATUS_OK;
    if (target->matrix.estimated && !target->rows_known)
        rescale(target, matrix->matrix.rows, 0);
    else if (matrix->matrix.estimated && !matrix->rows_known)
        rescale(matrix, target->matrix.rows, 0);
    else
        return fail(STATUS_INPUT, "%s: %s has %jd rows, but %s (%s) has %jd%s",
                    second->path ? second->path : second->place, second->key,
                    (intmax_t)target->matrix.rows, first->key,
                    first->path ? first->path : "generated", (intmax_t)matrix->matrix.rows,
                    imaxabs(matrix->matrix.rows - target->matrix.rows) == 1 &&
                            (first->format == FORMAT_CSV || second->format == FORMAT_CSV)
                        ? "; if a first line was mistaken, set 'header'"
                        : "");
    return STATUS_OK;
}

int readings_match_rows(struct readings *all)
{
    const struct matrix_info *weights = &all->weights.found.matrix;
    if (all->weights.spec.present && (weights->cols != 1 || element_is_complex(weights->type)))
        return fail(STATUS_INPUT, "%s: weights are one column of real numbers; set %s.column",
                    all->weights.spec.place, all->weights.spec.key);
    if (all->matrix.spec.weights_column && element_is_complex(all->matrix.found.matrix.type))
        return fail(STATUS_INPUT, "%s: is complex, and weights are real; give them as inputs.W",
                    all->matrix.spec.path);
    TRY(match_rows(&all->matrix, &all->target));
    TRY(match_rows(&all->matrix, &all->weights));
    /* The weights may have corrected an estimate that the target had followed. */
    return match_rows(&all->matrix, &all->target);
}

/* What the spec or an .mtd file declares is better than a sample. */
static void prefer_declarations(struct reading *reading)
{
    const struct input_spec *spec = &reading->spec;
    struct matrix_info *labels = reading_label_info(reading);
    if (labels && labels->estimated)
        reading->found.matrix.classes = labels->classes = max64(labels->classes, spec->classes);
    int64_t rows = reading->mtd.rows ? reading->mtd.rows : spec->rows;
    rows = reading->found.rows_known ? 0 : rows;
    if (reading->found.matrix.estimated && reading->found.needs.window_bytes)
        rescale(&reading->found, min64(rows ? rows : reading->found.matrix.rows, MAX_ROWS_OF_INPUT),
                spec->nnz ? spec->nnz : reading->mtd.nnz);
}

static int survey(struct reading *reading)
{
    /* Of these buffers, only what the input needs is ever touched. */
    static const struct workspace_needs most = {
        .window_bytes = MAX_WINDOW_BYTES, .labels = true, .levels = true};
    struct arena arena;
    struct ingest_workspace workspace = {.surveying = true};
    arena_init_real(&arena, NULL, 0);
    bool in_place = reading->spec.format == FORMAT_NPY || reading->spec.format == FORMAT_RAW;
    bool has_labels =
        reading->labels == LABELS_ALONE || (reading->labels && reading->spec.target_column);
    if (!in_place || has_labels)
        workspace_take(&workspace, &most, 1, &arena);
    int status = arena.status ? arena.status : reading_run(reading, &workspace);
    arena_release(&arena);
    return status;
}

static int probe_file(struct readings *all, struct reading *reading)
{
    reading->absent = access(reading->spec.path, F_OK) && errno == ENOENT;
    for (int i = 1; i < reading->spec.path_count && reading->spec.rows; i++)
        reading->absent |= access(reading->spec.paths[i], F_OK) && errno == ENOENT;
    if (reading->absent && (reading == &all->target || reading == &all->weights) &&
        all->matrix.absent) {
        struct reading declared = *reading;
        declared.spec.rows = reading->spec.rows ? reading->spec.rows : all->matrix.spec.rows;
        declared.spec.classes = max64(reading->spec.classes, all->matrix.spec.classes);
        TRY(reading_declare(&declared));
        reading->found = declared.found;
        return STATUS_OK;
    }
    if (reading->absent)
        return reading_declare(reading);
    TRY(reading_identify(reading));
    bool loaded;
    TRY(sidecar_load(reading, &loaded));
    if (!loaded)
        TRY(survey(reading));
    prefer_declarations(reading);
    return STATUS_OK;
}

static int check_roles(const struct readings *all)
{
    const struct input_spec *matrix = &all->matrix.spec, *weights = &all->weights.spec;
    for (int i = 1; i < READINGS; i++) {
        const struct input_spec *other = &all->each[i].spec;
        if (other->weights_column || other->categorical.count || other->drop_missing)
            return fail(
                STATUS_INPUT,
                "%s: 'weights', 'categorical' and 'missing' are keys of the matrix, not of %s",
                other->place, other->key);
        if (matrix->drop_missing && other->present && &all->each[i] != &all->coefficients)
            return fail(
                STATUS_INPUT,
                "%s: with 'missing: drop', %s must be in the same table; name its column in "
                "%s.%s",
                other->place, other->key, matrix->key, other == weights ? "weights" : "target");
    }
    if (matrix->weights_column && weights->present)
        return fail(STATUS_INPUT, "%s: %s.weights and %s say the same thing; remove one",
                    weights->place, matrix->key, weights->key);
    return STATUS_OK;
}

/* Columns of the matrix's own file that another input takes are no columns of the matrix. */
static void yield_columns(struct input_spec *matrix, struct input_spec *other)
{
    /* On another input's own entry, `target` can only mean its columns. */
    if (other->target_column) {
        other->columns =
            other->targets.count ? other->targets : (struct column_list){1, {other->target_column}};
        other->target_column = NULL;
        other->targets.count = 0;
    }
    if (matrix->path && other->path && !strcmp(matrix->path, other->path) && !other->dataset &&
        !matrix->columns.count)
        for (int i = 0; i < other->columns.count && matrix->ignore.count < MAX_LISTED_COLUMNS; i++)
            matrix->ignore.items[matrix->ignore.count++] = other->columns.items[i];
}

static int assign_roles(struct readings *all, const struct spec *spec)
{
    struct input_spec *matrix = &all->matrix.spec, *target = &all->target.spec;
    *matrix = spec->matrix;
    *target = spec->target;
    all->coefficients.spec = spec->coefficients;
    all->weights.spec = spec->weights;
    all->target.is_target = all->weights.is_target = true;
    TRY(check_roles(all));
    if (matrix->target_column && target->present)
        return fail(STATUS_INPUT, "%s: %s.target and %s say the same thing; remove one",
                    target->place, matrix->key, target->key);
    yield_columns(matrix, target);
    yield_columns(matrix, &all->weights.spec);
    /* Naming a LIBSVM file twice means its features and its labels. */
    if (matrix->path && target->path && !strcmp(matrix->path, target->path) &&
        !access(matrix->path, F_OK)) {
        TRY(reading_identify(&all->matrix));
        target->present = matrix->format != FORMAT_LIBSVM;
    }
    if (JOB_INPUTS[spec->job].labelled) {
        all->matrix.labels = target->present ? NO_LABELS : LABELS_CARRIED;
        all->target.labels = LABELS_ALONE;
    }
    return STATUS_OK;
}

/* The matrix of an LU is square, which is better known than what a sample says. */
static void make_square(struct reading *reading)
{
    struct findings *found = &reading->found;
    if (!found->matrix.estimated || found->rows_known || reading->absent)
        return;
    /* A sample shows all the columns of a table, but maybe not those of a sparse matrix. */
    int64_t rows = found->matrix.rows, cols = found->matrix.cols;
    if (found->matrix.sparse)
        found->matrix.cols = cols = min64(max64(rows, cols), MAX_COLS_OF_INPUT);
    /* Far from square, it is not: let the job say so. */
    if (found->matrix.sparse || (rows < 2 * cols && cols < 2 * rows))
        rescale(found, cols, found->matrix.nnz);
}

int readings_probe(struct readings *all, const struct spec *spec)
{
    all->wants_all_rows = spec->output.fitted || spec->output.residuals;
    TRY(assign_roles(all, spec));
    for (struct reading *reading = all->each; reading < all->each + READINGS; reading++) {
        if (reading->spec.present)
            TRY(reading->spec.generate ? readings_shape_generator(all, reading, spec)
                                       : probe_file(all, reading));
        if (reading == &all->matrix && JOB_INPUTS[spec->job].square)
            make_square(reading);
    }
    return readings_match_rows(all);
}
