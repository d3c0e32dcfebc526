#include "planner.h"

#include "base/sizes.h"
#include "base/slurm_options.h"
#include "base/status.h"
#include "request_options.h"

#include <dlfcn.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A backstop: the planner gives up sooner, at the site file's planning_seconds. */
static const double DEFAULT_TIMEOUT_SECONDS = 15;

#define X(constant, name, ...) name,
static const char *const OPTION_NAMES[] = {SLURM_OPTIONS(X)};
#undef X
enum { OPTIONS = COUNT_OF(OPTION_NAMES), OWN_WORDS = 10 };

/* PREFIX/lib/spank_matfit.so goes with PREFIX/bin/matfit. */
static int find_program(char program[PATH_MAX])
{
    Dl_info plugin;
    char path[PATH_MAX];
    if (!dladdr(OPTION_NAMES, &plugin) || !realpath(plugin.dli_fname, path))
        return fail(STATUS_SYSTEM, "cannot find matfit; set program= in plugstack.conf");
    snprintf(program, PATH_MAX, "%s/bin/matfit", dirname(dirname(path)));
    return STATUS_OK;
}

int planner_configure(struct planner_call *call, int argc, char **argv)
{
    call->timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
    for (int i = 0; i < argc; i++) {
        if (!strncmp(argv[i], "program=/", 9))
            snprintf(call->program, PATH_MAX, "%s", argv[i] + 8);
        else if (!strncmp(argv[i], "timeout=", 8) && strtod(argv[i] + 8, NULL) > 0)
            call->timeout_seconds = strtod(argv[i] + 8, NULL);
        else if (!strcmp(argv[i], "apply=lua"))
            call->lua_applies = true;
        else
            return fail(STATUS_SYSTEM,
                        "plugstack.conf: '%s' is not program=/PATH, timeout=SECONDS or apply=lua",
                        argv[i]);
    }
    return *call->program ? STATUS_OK : find_program(call->program);
}

int planner_ask(const struct planner_call *call, struct program_output *answer)
{
    const char *words[OWN_WORDS + OPTIONS] = {call->program, "request", "--null", "--client",
                                              call->client};
    char *settings[OPTIONS] = {0};
    int count = 5;
    if (call->spec_only)
        words[count++] = "--spec-only";
    words[count++] = "--";
    words[count++] = call->spec;
    for (int i = 0; i < OPTIONS; i++) {
        const char *value = request_option_get(OPTION_NAMES[i]);
        if (!value)
            continue;
        /* As one word, since the value of --exclusive is optional. */
        if (asprintf(&settings[i], "--%s=%s", OPTION_NAMES[i], value) < 0)
            return fail_errno(STATUS_SYSTEM, "cannot list the options");
        words[count++] = settings[i];
    }
    /* A caller that ignores SIGCHLD would lose us the exit code. */
    struct sigaction before;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &before);
    int status = program_run(answer, words, call->timeout_seconds);
    sigaction(SIGCHLD, &before, NULL);
    for (int i = 0; i < OPTIONS; i++)
        free(settings[i]);
    if (!status && (answer->exit_code ? !*answer->errors : !answer->length))
        return fail(STATUS_SYSTEM, "%s gave no plan (exit code %d)", call->program,
                    answer->exit_code);
    return status;
}
