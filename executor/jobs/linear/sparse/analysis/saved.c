/* An analysis saved beside its matrix, for plans that could not afford to make it. */
#include "jobs/linear/sparse/analysis.h"

#include "base/file.h"
#include "base/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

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
    if (snprintf(path, PATH_MAX, "%s.matfit-%s", beside, spec->job == JOB_LU ? "lu" : "qr") >=
        PATH_MAX)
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
    header->checksum = XXH3_64bits(header, offsetof(struct saved_header, checksum));
    return STATUS_OK;
}

static int read_saved(struct sparse_model *model, const struct job *job, const struct file *file,
                      bool with_tables)
{
    struct saved_header found, expected;
    TRY(file_read(file, &found, sizeof found, 0));
    TRY(make_header(&expected, job, &found.analysis));
    if (found.checksum != expected.checksum)
        return STATUS_INPUT;
    model->analysis = found.analysis;
    if (!with_tables)
        return STATUS_OK;
    uint64_t bytes = found.analysis.tables_bytes;
    model->tables = malloc(bytes);
    if (!model->tables)
        return STATUS_SYSTEM;
    TRY(file_read(file, model->tables, bytes, sizeof found));
    return XXH3_64bits(model->tables, bytes) == found.analysis.tables_hash ? STATUS_OK
                                                                           : STATUS_INPUT;
}

bool analysis_load(struct sparse_model *model, const struct job *job, bool with_tables)
{
    char path[PATH_MAX];
    struct file file = {0};
    bool exists = !saved_path(path, job->spec) && !access(path, R_OK);
    bool loaded = exists && !file_open(&file, path, FILE_INPUT) &&
                  !read_saved(model, job, &file, with_tables);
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

static int write_saved(const struct sparse_model *model, const struct job *job, struct file *file,
                       const char *path)
{
    struct saved_header header;
    TRY(make_header(&header, job, &model->analysis));
    TRY(file_open(file, path, FILE_CREATE));
    TRY(file_write(file, &header, sizeof header, 0));
    TRY(file_write(file, model->tables, model->analysis.tables_bytes, sizeof header));
    return file_sync(file);
}

int analysis_save(const struct sparse_model *model, const struct job *job, char path[PATH_MAX])
{
    char partial[PATH_MAX + 32];
    struct file file = {0};
    TRY(saved_path(path, job->spec));
    snprintf(partial, sizeof partial, "%s.%d.part", path, getpid());
    int status = write_saved(model, job, &file, partial);
    file_close(&file);
    if (!status && rename(partial, path))
        status = fail_errno(STATUS_SYSTEM, "%s: cannot write", path);
    if (status)
        unlink(partial);
    return status;
}
