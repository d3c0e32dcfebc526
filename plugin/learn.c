#include "learn.h"

#include "base/sizes.h"
#include "base/slurm_options.h"
#include "base/status.h"
#include "base/submission.h"
#include "planner.h"
#include "request_options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Where Slurm keeps the option for the job, and from where it would fire it in a nested sbatch. */
#define OPTION_VARIABLE "_SLURM_SPANK_OPTION_matfit_matfit_learn"
#define REPLAY_VARIABLE "SLURM_SPANK_" OPTION_VARIABLE

static const double WATCH_SECONDS = 100;

#define X(constant, name, ...) name,
static const char *const SETTINGS[] = {SLURM_OPTIONS(X) "acctg-freq", "comment", "job-name",
                                       "signal", "wrap"};
#undef X
enum { SETTING_COUNT = COUNT_OF(SETTINGS), OWN_WORDS = 4 };

static struct {
    bool wanted, retries, done;
    int word_count;
    char **words;      /* the client's argv */
    const char **call; /* matfit-learn's, with the user's own settings */
    char program[PATH_MAX + 8], script_at[16], *mark;
} learn;

/* The C library hands a shared object's constructors the program's arguments. */
__attribute__((constructor)) static void note_arguments(int argc, char **argv)
{
    learn.word_count = argc;
    learn.words = argv;
}

static int on_option(int value, const char *argument, int remote)
{
    (void)value;
    if (remote)
        return ESPANK_SUCCESS;
    learn.wanted = true;
    learn.retries = argument && !strcmp(argument, "retry");
    if (argument && *argument && !learn.retries && strcmp(argument, "(null)")) {
        slurm_error("matfit: --matfit-learn takes no value but 'retry', not '%s'", argument);
        exit(STATUS_INPUT);
    }
    return ESPANK_SUCCESS;
}

void learn_register(spank_t spank)
{
    static struct spank_option option = {
        .name = "matfit-learn",
        .arginfo = "retry",
        .usage = "size memory and time from this script's earlier runs; =retry also reruns a job "
                 "that was killed",
        .has_arg = 2,
        .cb = on_option};
    spank_option_register(spank, &option);
    if (spank_context() == S_CTX_ALLOCATOR || spank_context() == S_CTX_LOCAL) {
        unsetenv(OPTION_VARIABLE);
        unsetenv(REPLAY_VARIABLE);
    }
}

/* sbatch has just read its command line with getopt, which stopped at the script. */
static int describe_submission(const char *program)
{
    if (optind < 1 || optind > learn.word_count)
        return fail(STATUS_SYSTEM, "cannot find the script among sbatch's arguments");
    snprintf(learn.program, sizeof learn.program, "%s-learn", program);
    snprintf(learn.script_at, sizeof learn.script_at, "%d", optind);
    learn.call = calloc(OWN_WORDS + SETTING_COUNT + learn.word_count + 2, sizeof *learn.call);
    if (!learn.call)
        return fail_errno(STATUS_SYSTEM, "cannot describe the job");
    learn.call[0] = learn.program;
    learn.call[OWN_WORDS - 1] = learn.script_at;
    const char **next = learn.call + OWN_WORDS;
    for (int i = 0; i < SETTING_COUNT; i++) {
        const char *value = request_option_get(SETTINGS[i]);
        if (value && asprintf((char **)next++, "%s=%s", SETTINGS[i], value) < 0)
            return fail_errno(STATUS_SYSTEM, "cannot describe the job");
    }
    *next++ = "--";
    memcpy(next, learn.words, learn.word_count * sizeof *next);
    return STATUS_OK;
}

/* Prints what it says. Free answer->text whether or not that worked. */
static int call(struct program_output *answer, const char *verb, const char *argument,
                double seconds)
{
    learn.call[1] = verb;
    learn.call[2] = argument;
    struct sigaction before;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &before);
    int status = program_run(answer, learn.call, seconds);
    sigaction(SIGCHLD, &before, NULL);
    for (char *rest = answer->errors, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            slurm_info("%s", line);
    return status;
}

static int size_request(int argc, char **argv)
{
    struct planner_call settings = {0};
    TRY(planner_configure(&settings, argc, argv));
    if (spank_context() != S_CTX_ALLOCATOR || strstr(program_invocation_short_name, "salloc"))
        return fail(STATUS_INPUT, "only sbatch has a script to learn from");
    if (settings.lua_applies || !request_options_find())
        return fail(STATUS_SYSTEM, "the plugin may not change a request here");
    if (!geteuid() && request_option_is_set("uid"))
        return fail(STATUS_INPUT, "--uid would have root open that user's files");
    TRY(describe_submission(settings.program));
    struct program_output answer;
    int status = call(&answer, "size", learn.retries ? "retry" : "once", settings.timeout_seconds);
    for (char *word = answer.text, *next; !status && word < answer.text + answer.length;
         word = next) {
        next = word + strlen(word) + 1;
        if (!strncmp(word, "--", 2))
            status = request_option_set(word + 2, true);
        else
            learn.mark = strdup(word);
    }
    free(answer.text);
    return status;
}

void learn_size_request(int argc, char **argv)
{
    bool is_first = !learn.done;
    learn.done = true;
    /* A retry's request is settled. */
    if (is_first && learn.wanted && !getenv(LEARN_RETRYING) && size_request(argc, argv))
        slurm_info("matfit: --matfit-learn leaves the request as it is: %s", failure_message());
    unsetenv(LEARN_RETRYING);
    failure_clear();
}

void learn_after_submission(void)
{
    struct program_output answer = {0};
    if (learn.mark && call(&answer, "watch", learn.mark, WATCH_SECONDS))
        slurm_info("matfit: a killed run will not be retried: %s", failure_message());
    free(answer.text);
    learn.mark = NULL;
}
