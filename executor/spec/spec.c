#include "spec/spec.h"

#include "base/arena.h"
#include "spec/edits.h"
#include "spec/input.h"
#include "spec/model_folder.h"
#include "spec/model_params.h"
#include "spec/suggest.h"

#include <float.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

const char *const JOB_NAME_TEXTS[] = {"multilogreg", "lu", "qr", NULL};
const char *const RESULT_FORMAT_NAMES[] = {"npy", "mtx", "csv", NULL};
const struct job_inputs JOB_INPUTS[] = {[JOB_MULTILOGREG] = {.labelled = true},
                                        [JOB_LU] = {.square = true},
                                        [JOB_QR] = {.has_terms = true}};

static const char *const INPUT_KEYS[] = {"A", "B", "X", "Y", "W", NULL};
static const char *const RESOURCE_KEYS[] = {"mem",   "cpus",    "device",  "gpu_mem", "gpus",
                                            "nodes", "scratch", "reserve", "requeue", NULL};

const char *job_name_text(enum job_name job)
{
    return JOB_NAME_TEXTS[job];
}

/* `Y:` with nothing after it is an unfinished line, not a wish to go without. */
static void require_values(struct field inputs)
{
    for (int i = 0; i < field_count(inputs); i++) {
        struct field input = field_at(inputs, i);
        if (!field_present(input))
            field_fail(input, "%s is empty; give a path, or remove the line", input.name);
    }
}

static void read_inputs(struct spec *spec, struct field inputs)
{
    bool fits_model = spec->job == JOB_MULTILOGREG;
    const char *const *keys = fits_model ? NAMES("X", "Y", "W", "coefficients")
                              : spec->job == JOB_QR
                                  ? NAMES("A", "B", "W", "factors", "coefficients")
                                  : NAMES("A", "B", "factors");
    if (field_keys(inputs, keys))
        require_values(inputs);
    input_spec_read(&spec->matrix, field_get(inputs, keys[0]));
    input_spec_read(&spec->target, field_get(inputs, keys[1]));
    input_spec_read(&spec->coefficients, field_get(inputs, "coefficients"));
    input_spec_read(&spec->weights, field_get(inputs, "W"));
    model_folder_find(spec, inputs.document);
    field_path(field_get(inputs, "factors"), &spec->factors);

    if (spec->matrix.weights_column && spec->job == JOB_LU)
        field_fail(inputs, "job: %s takes no weights", job_name_text(spec->job));
    if (spec->factors && !spec->target.present)
        field_fail(inputs, "inputs.factors needs a right-hand side; add inputs.B");
    if (!spec->factors && !spec->matrix.present)
        field_fail(inputs, "inputs.%s is missing; add 'inputs: {%s: FILE}'", keys[0], keys[0]);
}

static void read_fit_params(struct spec_params *params, struct field field)
{
    int64_t icpt = 0;
    const char *text = "";
    struct field rcond = field_get(field, "rcond");
    field_integer(field_get(field, "icpt"), 0, 1, &icpt);
    params->icpt = (int)icpt;
    field_real(field_get(field, "reg"), 0, DBL_MAX, &params->reg);
    params->has_rcond = field_text(rcond, &text);
    if (!strcasecmp(text, "auto"))
        params->rcond = -1;
    else if (field_real(rcond, 0, 1, &params->rcond) && params->rcond == 1)
        field_fail(rcond, "params.rcond must be under 1");
}

/* Kept factors serve any right-hand side, so they know nothing of one fit's. */
static void check_fit(const struct spec *spec, struct field root)
{
    const struct spec_output *output = &spec->output;
    const char *key = spec_has_weights(spec)       ? "row weights"
                      : spec->params.reg > 0       ? "params.reg"
                      : spec->params.has_rcond     ? "params.rcond"
                      : output->statistics         ? "output.statistics"
                      : output->fitted             ? "output.fitted"
                      : spec->coefficients.present ? "inputs.coefficients"
                      : output->residuals          ? "output.residuals"
                                                   : NULL;
    if (key && (spec->factors || output->keep_factors))
        field_fail(root, "%s and kept factors do not go together; remove one", key);
    if (spec->coefficients.present && output->statistics)
        field_fail(root,
                   "output.statistics is for a fit, and inputs.coefficients predicts; remove one");
}

static void read_factor_params(struct spec_params *params, struct field field, enum job_name job)
{
    field_keys(field, job == JOB_QR
                          ? NAMES("method", "ordering", "structure", "icpt", "reg", "rcond")
                          : NAMES("method", "ordering", "structure"));
    params->structure = field_choice(field_get(field, "structure"),
                                     NAMES("auto", "general", "symmetric", "positive_definite"), 0);
    read_fit_params(params, field);
    params->method = field_choice(field_get(field, "method"), NAMES("auto", "dense", "sparse"), 0);
    params->ordering =
        field_choice(field_get(field, "ordering"), NAMES("auto", "metis", "amd", "natural"), 0);
}

static void read_output(struct spec *spec, struct field field)
{
    struct spec_output *output = &spec->output;
    output->dir = document_path(field, "results");
    if (!field_is_mapping(field)) {
        field_path(field, &output->dir);
        return;
    }
    field_keys(field, spec->job == JOB_MULTILOGREG
                          ? NAMES("dir", "format", "probabilities", "labels", "log")
                      : spec->job == JOB_QR ? NAMES("dir", "format", "keep_factors", "statistics",
                                                    "fitted", "residuals")
                                            : NAMES("dir", "format", "keep_factors"));
    field_path(field_get(field, "dir"), &output->dir);
    output->format = field_choice(field_get(field, "format"), RESULT_FORMAT_NAMES, 0);
    field_bool(field_get(field, "keep_factors"), &output->keep_factors);
    field_bool(field_get(field, "statistics"), &output->statistics);
    field_bool(field_get(field, "fitted"), &output->fitted);
    field_bool(field_get(field, "residuals"), &output->residuals);
    field_bool(field_get(field, "probabilities"), &output->probabilities);
    field_bool(field_get(field, "labels"), &output->labels);
    field_bool(field_get(field, "log"), &output->log);
}

/* Results there would be read as parts, in this run and in every later one. */
static void refuse_output_among_parts(const struct spec *spec, struct field field)
{
    const struct input_spec *each[] = EACH_INPUT(spec);
    struct stat output, input;
    for (int i = 0; i < SPEC_INPUTS; i++)
        if (each[i] != &spec->coefficients && each[i]->path && !stat(each[i]->path, &input) &&
            !stat(spec->output.dir, &output) && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino && S_ISDIR(input.st_mode))
            field_fail(field, "the output folder holds the parts of %s; choose another",
                       each[i]->key);
}

static int read_count(struct field field, int most)
{
    int64_t count = 0;
    field_integer(field, 1, most, &count);
    return (int)count;
}

static void read_cap(struct field field, uint64_t *bytes)
{
    if (field_size(field, bytes) && !*bytes)
        field_fail(field, "%s is 0; give a size, or leave it out", field.name);
}

static void read_devices(struct spec_resources *resources, struct field field)
{
    struct field gpus = field_get(field, "gpus");
    resources->device = field_choice(field_get(field, "device"), NAMES("auto", "cpu", "gpu"), 0);
    read_cap(field_get(field, "gpu_mem"), &resources->gpu_mem);
    int64_t count;
    if (!field_integer(gpus, 0, MAX_DEVICES, &count))
        return;
    resources->gpus = (int)count;
    enum device_choice implied = resources->gpus ? DEVICE_GPU : DEVICE_CPU;
    if (resources->device && resources->device != implied)
        field_fail(gpus, "resources.gpus contradicts resources.device; remove one of them");
    resources->device = implied;
}

static void read_resources(struct spec_resources *resources, struct field field)
{
    field_keys(field, RESOURCE_KEYS);
    read_cap(field_get(field, "mem"), &resources->mem);
    resources->cpus = read_count(field_get(field, "cpus"), MAX_CPUS);
    read_devices(resources, field);
    resources->nodes = read_count(field_get(field, "nodes"), MAX_NODES);
    field_path(field_get(field, "scratch"), &resources->scratch);
    resources->requeue =
        field_choice(field_get(field, "requeue"), NAMES("auto", "true", "false"), 0);

    struct field reserve = field_get(field, "reserve");
    field_keys(reserve, NAMES("mem", "time"));
    field_size(field_get(reserve, "mem"), &resources->reserve_mem);
    field_seconds(field_get(reserve, "time"), &resources->reserve_seconds);
}

/* Indentation is easily lost in copying. */
static void refuse_strays(struct field root, const char *section, const char *const *keys)
{
    for (; *keys; keys++) {
        struct field stray = field_get(root, *keys);
        if (field_present(stray))
            field_fail(stray, "'%s' belongs under %s; indent it there", *keys, section);
    }
}

/* A column for every level makes as many coefficients as an intercept does, so their number cannot
 * tell the two apart. */
static void note_intercept(struct spec *spec, struct field inputs)
{
    struct input_spec *matrix = &spec->matrix;
    struct stat about;
    matrix->lacks_intercept = spec->job != JOB_LU && !spec->params.icpt;
    if (matrix->lacks_intercept && matrix->categorical.count && spec->coefficients.path &&
        !spec->model && !stat(spec->coefficients.path, &about))
        field_fail(inputs, "categorical columns need the fit's model.json beside the coefficients; "
                           "copy it there, or if the fit had an intercept set params.icpt: 1");
}

static int read_spec(struct spec *spec, struct field root)
{
    refuse_strays(root, "inputs", INPUT_KEYS);
    refuse_strays(root, "params", MODEL_KEYS);
    refuse_strays(root, "resources", RESOURCE_KEYS);
    field_keys(root, NAMES("job", "inputs", "params", "precision", "output", "resources"));
    struct field job = field_get(root, "job"), precision = field_get(root, "precision");
    if (!field_present(job))
        field_fail(job, "job is missing; add 'job: lu', 'job: qr' or 'job: multilogreg'");
    spec->job = field_choice(job, JOB_NAME_TEXTS, 0);
    read_inputs(spec, field_get(root, "inputs"));
    if (spec->job == JOB_MULTILOGREG)
        model_params_read(&spec->params, field_get(root, "params"));
    else
        read_factor_params(&spec->params, field_get(root, "params"), spec->job);
    note_intercept(spec, field_get(root, "inputs"));
    spec->precision = field_choice(precision, NAMES("double", "single", "mixed"), 0);
    read_output(spec, field_get(root, "output"));
    refuse_output_among_parts(spec, field_get(root, "output"));
    read_resources(&spec->resources, field_get(root, "resources"));
    if (spec->job == JOB_QR)
        check_fit(spec, root);
    return field_status(root);
}

static int read_source(struct spec *spec, const struct spec_source *source)
{
    TRY(document_open(&spec->document, source->path, source->text));
    struct document *document = spec->document;
    spec->path = document->path;
    document->substitutions = source->substitutions;
    document->is_for_plan = source->is_for_plan;
    TRY(edits_apply(document, source));
    TRY(read_spec(spec, document_root(document)));
    TRY(edits_rewrite_text(document));
    spec->text = document->text;
    return STATUS_OK;
}

int spec_read(struct spec *spec, const struct spec_source *source)
{
    *spec = (struct spec){.params = {.tol = 1e-6, .moi = 100}};
    int status = read_source(spec, source);
    if (status)
        spec_free(spec);
    return status;
}

int spec_parse(struct spec *spec, const char *path, const char *text,
               const struct spec_substitutions *substitutions)
{
    struct spec_source source = {.path = path, .text = text};
    if (substitutions)
        source.substitutions = *substitutions;
    return spec_read(spec, &source);
}

void spec_free(struct spec *spec)
{
    document_free(spec->document);
    *spec = (struct spec){0};
}
