/* Preloaded, it holds rank 0 for a second at its first wait in Open MPI's start-up, where a
 * message from another rank would crash it. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void opal_progress(void);

void opal_progress(void)
{
    static void (*progress)(void);
    bool first = !progress;
    if (first)
        *(void **)&progress = dlsym(RTLD_NEXT, "opal_progress");
    const char *rank = getenv("PMIX_RANK");
    if (first && rank && !strcmp(rank, "0")) {
        fputs("holding rank 0\n", stderr);
        for (int turn = 0; turn < 1000; turn++) {
            progress();
            usleep(1000);
        }
    }
    progress();
}
