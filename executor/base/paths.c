#include "base/paths.h"

#include "base/status.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>

int path_join(char path[PATH_MAX], const char *folder, const char *name)
{
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
        return fail(STATUS_INPUT, "%.200s: the path is longer than %d bytes", folder, PATH_MAX - 1);
    return STATUS_OK;
}

int path_installed(char path[PATH_MAX], const char *relative)
{
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return fail_errno(STATUS_SYSTEM, "cannot find where matfit is installed");
    return path_join(path, dirname(dirname(program)), relative);
}
