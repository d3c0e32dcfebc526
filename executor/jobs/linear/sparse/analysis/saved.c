/* An analysis saved beside its matrix, for plans that could not afford to make it. It serves every
 * matrix of that pattern in the folder. */
#include "jobs/linear/sparse/analysis.h"

#include "base/file.h"
#include "base/status.h"
#include "jobs/linear/sparse/symmetry.h"
#include "store/checksum.h"

#include <dirent.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#define MAGIC "matfitSA"

/* The analysis is as long as its version makes it. Then come a checksum of all this, and the
 * tables. */
struct saved_header {
    char magic[8];
    int64_t version;
    uint64_t fingerprint;
    int64_t ordering; /* as the spec asked */
    struct analysis analysis;
};

static size_t header_bytes(const struct saved_header *header)
{
    return offsetof(struct saved_header, analysis) + analysis_bytes(header->version);
}

static int saved_path(char path[PATH_MAX], const struct spec *spec)
{
    const char *beside = spec->matrix.path     ? spec->matrix.path
                         : spec->matrix.values ? spec->matrix.values
                                               : spec->path;
    if (snprintf(path, PATH_MAX, "%s.matfit-%s", beside, job_name_text(spec->job)) >= PATH_MAX)
        return fail(STATUS_INPUT, "%.200s: the path is too long", beside);
    return STATUS_OK;
}

static int fingerprint_of(const struct job *job, uint64_t *fingerprint)
{
    struct spec matrix_only = {.path = job->spec->path, .matrix = job->spec->matrix};
    TRY(inputs_fingerprint(&matrix_only, fingerprint));
    /* A regression's views add a column, or rows. */
    const struct inputs *inputs = job->inputs;
    if (inputs->given.matrix.present)
        *fingerprint += (inputs->matrix.info.cols - inputs->given.matrix.info.cols) +
                        2 * (inputs->matrix.info.rows > inputs->given.matrix.info.rows) +
                        4 * job->spec->params.has_rcond;
    return STATUS_OK;
}

/* False unless it is sound, and for the job's precision and ordering. */
static bool read_header(struct saved_header *header, const char *path, const struct job *job)
{
    struct file file = {0};
    uint64_t checksum;
    *header = (struct saved_header){0};
    bool sound = !file_open(&file, path, FILE_INPUT) &&
                 !file_read(&file, header, offsetof(struct saved_header, analysis), 0) &&
                 header->version <= ANALYSIS_VERSION &&
                 !file_read(&file, header, header_bytes(header), 0) &&
                 !file_read(&file, &checksum, sizeof checksum, header_bytes(header)) &&
                 checksum == checksum_of(header, header_bytes(header), 0);
    file_close(&file);
    failure_clear();
    return sound && header->analysis.job == job->spec->job && header->analysis.type == job->type &&
           header->ordering == job->spec->params.ordering;
}

static bool adopt(struct sparse_model *model, const struct job *job, const char *path,
                  const struct saved_header *header, bool with_tables)
{
    struct file file = {0};
    uint64_t bytes = header->analysis.tables_bytes;
    void *tables = with_tables ? malloc(bytes) : NULL;
    bool sound = !with_tables;
    if (tables && !file_open(&file, path, FILE_INPUT))
        checksum_read(&file, tables, bytes, header_bytes(header) + sizeof(uint64_t),
                      header->analysis.tables_hash, &sound);
    file_close(&file);
    failure_clear();
    if (!sound) {
        free(tables);
        return false;
    }
    model->origin = ANALYSIS_SAVED;
    model->tables = tables;
    model->analysis = job->spec->params.structure == STRUCTURE_GENERAL
                          ? analysis_unsymmetric(header->analysis)
                          : header->analysis;
    return true;
}

bool analysis_load(struct sparse_model *model, const struct job *job, bool with_tables)
{
    char path[PATH_MAX];
    struct saved_header header;
    uint64_t fingerprint;
    bool loaded = !saved_path(path, job->spec) && read_header(&header, path, job) &&
                  !fingerprint_of(job, &fingerprint) && fingerprint == header.fingerprint &&
                  adopt(model, job, path, &header, with_tables);
    failure_clear();
    return loaded;
}

/* share_read's hash of a matrix that is never held: its starts in one pass, then its columns. */
struct scan {
    XXH3_state_t state;
    int64_t nnz;
    uint64_t asymmetry;
    bool is_done;
};

static int scan_starts(void *context, const struct csr *rows, int64_t first_row)
{
    struct scan *scan = context;
    scan->asymmetry += asymmetry_of(rows, first_row);
    for (int64_t row = first_row > 0; row <= rows->rows; row++)
        XXH3_64bits_update(&scan->state, &(int64_t){scan->nnz + rows->starts[row]},
                           sizeof(int64_t));
    scan->nnz += rows->nnz;
    return STATUS_OK;
}

static int scan_columns(void *context, const struct csr *rows, int64_t first_row)
{
    (void)first_row;
    XXH3_64bits_update(context, rows->columns, rows->nnz * sizeof *rows->columns);
    return STATUS_OK;
}

static bool has_pattern(struct scan *scan, const struct source *source,
                        const struct analysis *analysis)
{
    const struct matrix_info *info = &source->info;
    if (analysis->rows != info->rows || analysis->cols != info->cols || analysis->nnz != info->nnz)
        return false;
    if (!scan->is_done) {
        scan->is_done = true;
        XXH3_64bits_reset(&scan->state);
        int status = csr_visit(source, scan_starts, scan);
        XXH3_64bits_reset_withSeed(&scan->state, XXH3_64bits_digest(&scan->state));
        if (!status)
            csr_visit(source, scan_columns, &scan->state);
    }
    return XXH3_64bits_digest(&scan->state) == analysis->pattern_hash;
}

static int is_saved_analysis(const struct dirent *entry)
{
    const char *ending = strrchr(entry->d_name, '.');
    return ending && (!strcmp(ending, ".matfit-lu") || !strcmp(ending, ".matfit-qr"));
}

bool analysis_load_alike(struct sparse_model *model, const struct job *job, bool with_tables)
{
    char own[PATH_MAX], copy[PATH_MAX], path[2 * PATH_MAX];
    struct dirent **names = NULL;
    struct saved_header header;
    struct scan scan = {0};
    if (saved_path(own, job->spec))
        *own = 0;
    const char *folder = dirname(memcpy(copy, own, sizeof copy));
    int count = scandir(folder, &names, is_saved_analysis, alphasort);
    bool loaded = false;
    for (int i = 0; i < count; free(names[i++])) {
        snprintf(path, sizeof path, "%s/%s", folder, names[i]->d_name);
        loaded = loaded || (read_header(&header, path, job) &&
                            has_pattern(&scan, job->inputs->matrix.source, &header.analysis) &&
                            adopt(model, job, path, &header, with_tables));
    }
    free(names);
    failure_clear();
    if (loaded && scan.asymmetry)
        model->analysis = analysis_unsymmetric(model->analysis);
    if (!loaded && !access(own, F_OK))
        warning("ignoring %s: it is damaged, or for another pattern, precision or ordering", own);
    return loaded;
}

static bool may_replace(const char *path)
{
    struct stat status;
    if (lstat(path, &status))
        return true;
    struct file file = {0};
    char magic[sizeof MAGIC - 1];
    bool is_ours = !stat(path, &status) && S_ISREG(status.st_mode) &&
                   !file_open(&file, path, FILE_INPUT) &&
                   !file_read(&file, magic, sizeof magic, 0) && !memcmp(magic, MAGIC, sizeof magic);
    file_close(&file);
    failure_clear();
    return is_ours;
}

int analysis_save(const struct sparse_model *model, const struct job *job, char path[PATH_MAX])
{
    char partial[PATH_MAX + 32];
    struct saved_header header = {MAGIC, ANALYSIS_VERSION, .ordering = job->spec->params.ordering,
                                  model->analysis};
    struct file file;
    TRY(saved_path(path, job->spec));
    if (!may_replace(path))
        return fail(STATUS_INPUT, "%s: is no saved analysis, or a damaged one; move it away", path);
    TRY(fingerprint_of(job, &header.fingerprint));
    uint64_t checksum = checksum_of(&header, sizeof header, 0);
    snprintf(partial, sizeof partial, "%s.%d.part", path, getpid());
    TRY(file_open(&file, partial, FILE_CREATE));
    int status = file_write(&file, &header, sizeof header, 0);
    if (!status)
        status = file_write(&file, &checksum, sizeof checksum, sizeof header);
    if (!status)
        status = file_write(&file, model->tables, model->analysis.tables_bytes,
                            sizeof header + sizeof checksum);
    return file_commit(&file, status, path);
}
