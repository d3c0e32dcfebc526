#include "cli/openmp_settings.h"

#include "base/sizes.h"

#include <stdlib.h>

/* Those after the affinities would shrink a team, or give it stacks that no plan counts. */
static const char *const NAMES[] = {"OMP_PROC_BIND", "OMP_PLACES",    "GOMP_CPU_AFFINITY",
                                    "KMP_AFFINITY",  "OMP_DYNAMIC",   "OMP_THREAD_LIMIT",
                                    "OMP_STACKSIZE", "GOMP_STACKSIZE"};
static char *removed[COUNT_OF(NAMES)];

static char **place_for(char *entry)
{
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        const char *name = NAMES[i], *at = entry;
        while (*name && *name == *at)
            name++, at++;
        if (!*name && *at == '=')
            return &removed[i];
    }
    return NULL;
}

/* The C library has not started yet, so this calls none of it. */
static void remove_settings(int argc, char **argv, char **environment)
{
    (void)argc, (void)argv;
    char **kept = environment;
    for (char **entry = environment; *entry; entry++) {
        char **place = place_for(*entry);
        *(place ? place : kept++) = *entry;
    }
    *kept = NULL;
}

__attribute__((section(".preinit_array"),
               used)) static void (*const before_libraries)(int, char **,
                                                            char **) = remove_settings;

void openmp_settings_restore(void)
{
    for (size_t i = 0; i < COUNT_OF(removed); i++)
        if (removed[i])
            putenv(removed[i]);
}
