#include "base/environment.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SPARE_ENTRIES = 32 };

/* Gives the name an empty value, in an array that is never freed. */
static void add_name(const char *name)
{
    static char **entries, entry[64];
    static size_t room;
    size_t count = 0;
    while (environ[count])
        count++;
    if (environ != entries || count + 2 > room) {
        char **more = calloc(count + SPARE_ENTRIES, sizeof *more);
        if (!more)
            return;
        entries = memcpy(more, environ, count * sizeof *more);
        room = count + SPARE_ENTRIES;
    }
    snprintf(entry, sizeof entry, "%s=", name);
    entries[count] = entry;
    atomic_thread_fence(memory_order_release);
    environ = entries;
}

void environment_set(const char *name, const char *value, bool replaces)
{
    bool is_new = !getenv(name);
    if (is_new)
        add_name(name);
    setenv(name, value, is_new || replaces);
}
