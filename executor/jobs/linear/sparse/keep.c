#include "jobs/linear/sparse/keep.h"

#include "base/json.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/kept/kept.h"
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

                 {"a.starts", matrix->starts, (matrix->rows + 1) * sizeof *matrix->starts},
                 {"a.columns", matrix->columns, matrix->nnz * sizeof *matrix->columns},
                 {"a.values", matrix->values, matrix->nnz * element_size(matrix->type)}};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        TRY(writing ? index_write(folder, files[i].name, files[i].data, files[i].bytes, index)
                    : index_read(folder, files[i].name, files[i].data, files[i].bytes, index));
    return STATUS_OK;
}

int keep_system(const struct sparse_model *model, const struct system *system, const char *folder,
                json_t *layout)
{
    json_t *index = json_object_get(layout, "files");
    json_object_set_new(layout, "sparse_version", json_integer(ANALYSIS_VERSION));
    TRY(index_write(folder, "analysis", &model->analysis, sizeof model->analysis, index));
    return transfer_system(model, system, folder, index, true);
}

int keep_read_model(struct job *job)
{
    struct sparse_model *model = job->model;
    struct factors_info info;
    char folder[PATH_MAX];
    TRY(path_join(folder, job->spec->factors, FACTORS_FOLDER));
    TRY(kept_adopt(job, &info, &model->kept));
    const json_t *layout = model->kept;
    model->origin = ANALYSIS_SAVED;
    json_int_t version = json_integer_at(layout, "sparse_version");
    if (version > ANALYSIS_VERSION)
        return fail(STATUS_INPUT,
                    "%s: sparse format version %lld is newer than this matfit; upgrade it", folder,
                    version);
    return index_read(folder, "analysis", &model->analysis, analysis_bytes(version),
                      json_object_get(layout, "files"));
}

int keep_read_system(const struct sparse_model *model, struct system *system, const char *folder)
{
    return transfer_system(model, system, folder, json_object_get(model->kept, "files"), false);
}
