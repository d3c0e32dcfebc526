#include "search_path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool search_path_extend(char path[SEARCH_PATH_BYTES], const char *program)
{
    size_t used = strlen(path), length = strrchr(program, '/') - program;
    for (const char *entry = path; entry < path + used; entry += strcspn(entry, ":") + 1)
        if (strcspn(entry, ":") == length && !strncmp(entry, program, length))
            return false;
    return snprintf(path + used, SEARCH_PATH_BYTES - used, "%s%.*s", used ? ":" : "", (int)length,
                    program) < (int)(SEARCH_PATH_BYTES - used);
}

void search_path_extend_own(const char *program)
{
    char path[SEARCH_PATH_BYTES];
    const char *own = getenv("PATH");
    if (own && snprintf(path, sizeof path, "%s", own) < (int)sizeof path &&
        search_path_extend(path, program))
        setenv("PATH", path, 1);
}
