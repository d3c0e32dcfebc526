#include "jobs/linear/factors.h"

#include "base/json.h"
#include "base/paths.h"
#include "base/status.h"
#include "store/checksum.h"
#include "store/json_file.h"

#include <string.h>
#include <unistd.h>

#define MANIFEST "manifest.json"
enum { FORMAT_VERSION = 2 };

int factors_write_manifest(const char *factors_dir, const struct factors_info *info, json_t *layout)
{
    char path[PATH_MAX];
    json_t *manifest = json_pack("{s:i,s:s,s:b,s:s,s:I,s:I,s:o}", "matfit_factors", FORMAT_VERSION,
                                 "job", info->job == JOB_LU ? "lu" : "qr", "sparse", info->sparse,
                                 "dtype", element_name(info->type), "rows", (json_int_t)info->rows,
                                 "cols", (json_int_t)info->cols, "layout", layout);
    checksum_seal(manifest);
    int status = path_join(path, factors_dir, MANIFEST);
    if (!status)
        status = json_file_replace(path, manifest, JSON_INDENT(2));
    json_decref(manifest);
    return status;
}

static int unpack(const char *path, json_t *manifest, struct factors_info *info, json_t **layout)
{
    json_int_t version = json_integer_at(manifest, "matfit_factors"), rows, cols;
    if (version > FORMAT_VERSION)
        return fail(STATUS_INPUT, "%s: format version %lld is newer than this matfit; upgrade it",
                    path, version);
    const char *job, *dtype, *stated;
    int sparse;
    if (json_unpack(manifest, "{s:s,s:b,s:s,s:I,s:I,s:o,s:s}", "job", &job, "sparse", &sparse,
                    "dtype", &dtype, "rows", &rows, "cols", &cols, "layout", layout, "checksum",
                    &stated))
        return fail(STATUS_INPUT, "%s: not a manifest of matfit's factors", path);
    if (!checksum_unseal(manifest))
        return fail(STATUS_INPUT, "%s: damaged: its checksum does not match; factor again", path);

    *info = (struct factors_info){strcmp(job, "lu") ? JOB_QR : JOB_LU, sparse, REAL32, rows, cols};
    while (info->type < COMPLEX128 && strcmp(dtype, element_name(info->type)))
        info->type++;
    json_incref(*layout);
    return STATUS_OK;
}

int factors_read_manifest(const char *output_dir, struct factors_info *info, json_t **layout)
{
    char path[PATH_MAX], beside[PATH_MAX];
    TRY(path_join(path, output_dir, FACTORS_FOLDER "/" MANIFEST));
    TRY(path_join(beside, output_dir, MANIFEST));
    if (access(path, F_OK) && !access(beside, F_OK))
        return fail(STATUS_INPUT,
                    "%s is the folder '" FACTORS_FOLDER "' itself; name the one that holds it",
                    output_dir);
    if (access(path, R_OK))
        return fail(STATUS_INPUT,
                    "%s: no kept factors (%s); name the output folder of a job that ran with "
                    "output.keep_factors or without B",
                    output_dir, strerror(errno));
    json_error_t error;
    json_t *manifest = json_load_file(path, 0, &error);
    if (!manifest)
        return fail(STATUS_INPUT, "%s:%d: damaged: %s", path, error.line, error.text);
    int status = unpack(path, manifest, info, layout);
    json_decref(manifest);
    return status;
}

int factors_read_info(const char *output_dir, struct factors_info *info)
{
    json_t *layout;
    TRY(factors_read_manifest(output_dir, info, &layout));
    json_decref(layout);
    return STATUS_OK;
}
