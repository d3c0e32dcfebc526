#include "jobs/linear/kept/kept.h"

#include "base/folder.h"
#include "base/meter.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/shapes.h"
#include "jobs/linear/solver/verdict.h"
#include "store/file_index.h"

#define SCALES_FILE "scales"

/* These go from the first job's result to the manifest, and on to later jobs' results. */
static void copy_determinant(json_t *to, const json_t *from)
{
    static const char *const keys[] = {"log_abs_det", "det_sign", "inertia"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (json_object_get(from, keys[i]))
            json_object_set(to, keys[i], json_object_get(from, keys[i]));
}

static uint64_t scales_bytes(const struct scaling *scaling)
{
    return (scaling->rows + scaling->cols) * sizeof *scaling->row_scales;
}

static int save_in(const struct solver *solver, const char *folder, json_t *layout)
{
    const struct job *job = solver->job;
    struct factors_info info = {job->spec->job, solver->matrix->is_sparse, job->type, job->rows,
                                job->cols};
    copy_determinant(layout, solver->run->result);
    TRY(folder_make(folder));
    if (solver->scaling->level)
        TRY(index_write(folder, SCALES_FILE, solver->scaling->row_scales,
                        scales_bytes(solver->scaling), json_object_get(layout, "files")));
    TRY(solver->factors.save(solver->factors.context, folder, layout));
    return factors_write_manifest(folder, &info, json_incref(layout));
}

int kept_save(const struct solver *solver)
{
    const struct condition *condition = &solver->condition;
    char folder[PATH_MAX];
    if (!job_keeps_factors(solver->job))
        return STATUS_OK;
    meter_phase("keep");
    meter_switch(ACTIVITY_DISK_WAIT);
    TRY(path_join(folder, solver->run->stage_dir, FACTORS_FOLDER));
    json_t *layout = json_pack("{ss sb sb sf sf sI sf s{}}", "factorization", solver->factors.name,
                               "capped", solver->scaling->cap_tag != 0, "thorough",
                               solver->scaling->level == SCALING_THOROUGH, "rcond",
                               condition->rcond, "sensitivity", condition->sensitivity, "weakest",
                               (json_int_t)condition->weakest + 1, "backward_error",
                               solver->worst.backward_error, "files");
    int status = layout ? save_in(solver, folder, layout)
                        : fail(STATUS_SYSTEM, "%s: no memory for the manifest", folder);
    json_decref(layout);
    return status;
}

int kept_adopt(struct job *job, struct factors_info *info, json_t **layout)
{
    const struct spec *spec = job->spec;
    const struct input *matrix = &job->inputs->matrix;
    TRY(factors_read_manifest(spec->factors, info, layout));
    if (info->job != spec->job)
        return fail(STATUS_INPUT, "%s holds the factors of job: %s; set that here too",
                    spec->factors, job_name_text(info->job));
    if (matrix->present && !matrix->info.estimated &&
        (job->rows != info->rows || job->cols != info->cols))
        return fail(STATUS_INPUT,
                    "%s is %jd x %jd, but the factors in %s are of a %jd x %jd matrix",
                    job_matrix_name(job), (intmax_t)job->rows, (intmax_t)job->cols, spec->factors,
                    (intmax_t)info->rows, (intmax_t)info->cols);
    if (matrix->present && element_is_complex(matrix->info.type) && !element_is_complex(info->type))
        return fail(STATUS_INPUT, "%s is complex, but the factors in %s are of a real matrix",
                    job_matrix_name(job), spec->factors);
    job->rows = info->rows;
    job->cols = info->cols;
    job->type = element_of(element_is_complex(job->type) || element_is_complex(info->type),
                           element_is_double(info->type));
    return job_check_shapes(job);
}

static double number_in(const json_t *layout, const char *key)
{
    return json_number_value(json_object_get(layout, key));
}

int kept_load(struct solver *solver, const json_t *layout, char folder[PATH_MAX])
{
    const json_t *index = json_object_get(layout, "files");
    struct scaling *scaling = solver->scaling;
    TRY(path_join(folder, solver->job->spec->factors, FACTORS_FOLDER));
    /* A matrix that the job names is judged afresh. */
    if (!solver->job->inputs->matrix.present)
        solver->condition =
            (struct condition){number_in(layout, "rcond"), number_in(layout, "sensitivity"),
                               .weakest = (int64_t)number_in(layout, "weakest") - 1};
    if (!json_object_get(index, SCALES_FILE))
        return STATUS_OK;
    scaling->cap_tag = json_is_true(json_object_get(layout, "capped"));
    bool is_thorough = json_is_true(json_object_get(layout, "thorough"));
    scaling->level = scaling->cap_tag ? SCALING_CAP_FEW
                     : is_thorough    ? SCALING_THOROUGH
                                      : SCALING_EQUILIBRATED;
    return index_read(folder, SCALES_FILE, scaling->row_scales, scales_bytes(scaling), index);
}

int kept_run(const struct kept_kind *kind, const struct job *job, const struct fit *fit,
             const json_t *layout, struct run *run)
{
    struct solver *solver = NULL;
    meter_phase("load");
    json_object_set(run->result, "factors_backward_error",
                    json_object_get(layout, "backward_error"));
    int status = kind->open(job, fit, run, &solver);
    if (!status)
        status = solver_run_job(solver, solver->factors, run);
    if (!status)
        copy_determinant(run->result, layout);
    if (solver)
        kind->close(solver);
    return status;
}

int kept_solve(struct solver *solver, struct view b, struct view x)
{
    view_copy(view_cols(solver->b, 0, 1), b);
    TRY(solver_solve(solver, 0, 1));
    view_copy(x, view_cols(solver->x, 0, 1));
    verdict_warn(solver);
    return STATUS_OK;
}
