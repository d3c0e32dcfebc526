#include "report_file.h"

#include "base/json.h"
#include "base/sizes.h"
#include "base/status.h"

#include <sys/stat.h>

static const uint64_t LARGEST_REPORT = 32 * MIB;

int report_load(json_t **report, const char *path)
{
    *report = NULL;
    struct stat file;
    if (path && stat(path, &file))
        return fail_errno(STATUS_INPUT, "%s", path);
    if (path && (!S_ISREG(file.st_mode) || (uint64_t)file.st_size > LARGEST_REPORT))
        return fail(STATUS_INPUT, "%s: a report is a plain file of at most %s", path,
                    size_text(LARGEST_REPORT).text);
    json_error_t error;
    json_t *json = path ? json_load_file(path, 0, &error) : json_loadf(stdin, 0, &error);
    const char *name = path ? path : "standard input";
    if (!json && error.line < 1)
        return fail(STATUS_INPUT, "%s", error.text);
    if (!json)
        return fail(STATUS_INPUT, "%s:%d:%d: %s", name, error.line, error.column, error.text);
    double version = json_number_at(json, "version");
    if (version == REPORT_VERSION && *json_text_at(json, "status")) {
        *report = json;
        return STATUS_OK;
    }
    json_decref(json);
    if (version > REPORT_VERSION)
        return fail(STATUS_INPUT, "%s: a report of version %g needs a newer matfit", name, version);
    return fail(STATUS_INPUT, "%s: not a matfit report", name);
}
