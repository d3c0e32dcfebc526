#include "store/json_file.h"

#include "base/file.h"
#include "base/status.h"

#include <stdlib.h>
#include <string.h>

int json_file_replace(const char *path, const json_t *value, size_t flags)
{
    char *text = json_dumps(value, flags);
    int status = text ? file_replace(path, text, strlen(text))
                      : fail(STATUS_SYSTEM, "%s: no memory to write it", path);
    free(text);
    return status;
}
