#include "jobs/linear/sparse/kept.h"

#include "base/folder.h"
#include "base/meter.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/factors.h"
#include "store/file_index.h"

static int transfer_system(const struct sparse_model *model, const struct system *system,
                           const char *folder, json_t *index, bool writing)
{
    const struct csr *matrix = &system->matrix;
    const struct {
        const char *name;
        void *data;
        uint64_t bytes;
    } files[] = {{"tables", model->tables, model->analysis.tables_bytes},
                 {"scales", system->row_scales, (matrix->rows + matrix->cols) * sizeof(double)},
                 {"a.starts", matrix->starts, (matrix->rows + 1) * sizeof *matrix->starts},
                 {"a.columns", matrix->columns, matrix->nnz * sizeof *matrix->columns},
                 {"a.values", matrix->values, matrix->nnz * element_size(matrix->type)}};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        TRY(writing ? index_write(folder, files[i].name, files[i].data, files[i].bytes, index)
                    : index_read(folder, files[i].name, files[i].data, files[i].bytes, index));
    return STATUS_OK;
}

int kept_write(const struct job *job, const struct system *system, const struct run *run,
               int (*write_own)(void *factors, const char *folder, json_t *layout), void *factors)
{
    const struct sparse_model *model = job->model;
    struct factors_info info = {job->spec->job, true, job->type, job->rows, job->cols};
    char folder[PATH_MAX];
    if (!job_keeps_factors(job))
        return STATUS_OK;
    meter_phase("keep");
    meter_switch(ACTIVITY_DISK_WAIT);
    TRY(path_join(folder, run->stage_dir, FACTORS_FOLDER));
    TRY(folder_make(folder));
    json_t *index = json_object();
    json_t *layout = json_pack("{s:i,s:o}", "sparse_version", ANALYSIS_VERSION, "files", index);
    int status = index_write(folder, "analysis", &model->analysis, sizeof model->analysis, index);
    if (!status)
        status = transfer_system(model, system, folder, index, true);
    if (!status)
        status = write_own(factors, folder, layout);
    if (!status)
        status = factors_write_manifest(folder, &info, json_incref(layout));
    json_decref(layout);
    return status;
}

int kept_read_model(struct sparse_model *model, const char *output_dir)
{
    struct factors_info info;
    char folder[PATH_MAX];
    json_t *layout;
    TRY(path_join(folder, output_dir, FACTORS_FOLDER));
    TRY(factors_read_manifest(output_dir, &info, &layout));
    model->kept = layout;
    model->origin = ANALYSIS_SAVED;
    json_int_t version = json_integer_value(json_object_get(layout, "sparse_version"));
    if (version != ANALYSIS_VERSION)
        return fail(STATUS_INPUT,
                    "%s: sparse format version %lld is newer than this matfit; upgrade it", folder,
                    version);
    return index_read(folder, "analysis", &model->analysis, sizeof model->analysis,
                      json_object_get(layout, "files"));
}

int kept_read_system(const struct sparse_model *model, struct system *system, const char *folder)
{
    return transfer_system(model, system, folder, json_object_get(model->kept, "files"), false);
}
