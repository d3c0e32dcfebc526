/* An analysis saved beside its matrix, for plans that could not afford to make it. */
#include "jobs/linear/sparse/analysis.h"

#include "base/file.h"
#include "base/status.h"
#include "store/checksum.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The tables follow it. */
struct saved_header {
    char magic[8];
    int64_t version;
    uint64_t fingerprint;
    int64_t ordering; /* as the spec asked */
    struct analysis analysis;
    uint64_t checksum; /* of what is above */
};

static int saved_path(char path[PATH_MAX], const struct spec *spec)
{
    const char *beside = spec->matrix.path     ? spec->matrix.path
                         : spec->matrix.values ? spec->matrix.values
                                               : spec->path;
    if (snprintf(path, PATH_MAX, "%s.matfit-%s", beside, job_name_text(spec->job)) >= PATH_MAX)
        return fail(STATUS_INPUT, "%.200s: the path is too long", beside);
    return STATUS_OK;
}

static int make_header(struct saved_header *header, const struct job *job,
                       const struct analysis *analysis)
{
    struct spec matrix_only = {.path = job->spec->path, .matrix = job->spec->matrix};
    *header = (struct saved_header){"matfitSA", ANALYSIS_VERSION,
                                    .ordering = job->spec->params.ordering, .analysis = *analysis};
    header->analysis.type = job->type;
    TRY(inputs_fingerprint(&matrix_only, &header->fingerprint));
    /* A regression's views add a column, or rows. */
    const struct inputs *inputs = job->inputs;
    if (inputs->given.matrix.present)
        header->fingerprint += (inputs->matrix.info.cols - inputs->given.matrix.info.cols) +
                               2 * (inputs->matrix.info.rows > inputs->given.matrix.info.rows) +
                               4 * job->spec->params.has_rcond;
    header->checksum = checksum_of_header(header);
    return STATUS_OK;
}

static bool read_saved(struct sparse_model *model, const struct job *job, const struct file *file,
                       bool with_tables)
{
    struct saved_header found, expected;
    if (file_read(file, &found, sizeof found, 0) || make_header(&expected, job, &found.analysis) ||
        found.checksum != expected.checksum)
        return false;
    model->analysis = found.analysis;
    uint64_t bytes = found.analysis.tables_bytes;
    bool sound = !with_tables;
    if (with_tables && (model->tables = malloc(bytes)))
        checksum_read(file, model->tables, bytes, sizeof found, found.analysis.tables_hash, &sound);
    return sound;
}

bool analysis_load(struct sparse_model *model, const struct job *job, bool with_tables)
{
    char path[PATH_MAX];
    struct file file = {0};
    bool exists = !saved_path(path, job->spec) && !access(path, R_OK);
    bool loaded =
        exists && !file_open(&file, path, FILE_INPUT) && read_saved(model, job, &file, with_tables);
    file_close(&file);
    if (loaded) {
        model->origin = ANALYSIS_SAVED;
        return true;
    }
    failure_clear();
    free(model->tables);
    model->tables = NULL;
    if (exists)
        warning("ignoring %s: it is damaged, or for another matrix, precision or ordering", path);
    return false;
}

int analysis_save(const struct sparse_model *model, const struct job *job, char path[PATH_MAX])
{
    char partial[PATH_MAX + 32];
    struct saved_header header;
    struct file file;
    TRY(saved_path(path, job->spec));
    TRY(make_header(&header, job, &model->analysis));
    snprintf(partial, sizeof partial, "%s.%d.part", path, getpid());
    TRY(file_open(&file, partial, FILE_CREATE));
    int status = file_write(&file, &header, sizeof header, 0);
    if (!status)
        status = file_write(&file, model->tables, model->analysis.tables_bytes, sizeof header);
    return file_commit(&file, status, path);
}
