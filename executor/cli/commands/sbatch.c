#include "base/paths.h"
#include "base/status.h"
#include "base/submission.h"
#include "cli/command.h"
#include "cli/openmp_settings.h"
#include "plan/slurm/request.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OWN_WORDS = 6 };

static int export_variables(const struct request *request)
{
    static const char *const inherited[] = {SUBMISSION_GIVEN, SUBMISSION_SECONDS, SUBMISSION_MEM};
    for (size_t i = 0; i < sizeof inherited / sizeof *inherited; i++)
        unsetenv(inherited[i]);
    for (char *const *word = request->words; *word; word++)
        if (!request_word_is_option(*word))
            putenv(*word);
    char program[PATH_MAX];
    TRY(path_installed(program, "bin/matfit"));
    setenv(SUBMISSION_PROGRAM, program, 1);
    setenv(SUBMISSION_FRESH, "1", 1);
    return STATUS_OK;
}

/* Later options win: the user's over our defaults, and a derived --gres over the one it extends. */
static int submit(const struct request *request, const char *spec, char **options, int count)
{
    TRY(export_variables(request));
    openmp_settings_restore();
    const char *words[OWN_WORDS + count + request->count], **next = words;
    *next++ = "sbatch";
    *next++ = "--wrap=exec \"$" SUBMISSION_PROGRAM "\" run";
    if (!getenv("SBATCH_JOB_NAME")) {
        *next++ = "--job-name";
        *next++ = basename(spec);
    }
    for (int i = 0; i < count; i++)
        *next++ = options[i];
    for (char *const *word = request->words; *word; word++)
        if (request_word_is_option(*word))
            *next++ = *word;
    *next = NULL;
    execvp(words[0], (char *const *)words);
    return fail_errno(STATUS_SYSTEM, "cannot run sbatch");
}

static int sbatch_main(int argc, char **argv)
{
    if (argc < 2 || *argv[1] == '-')
        return fail(STATUS_INPUT, "sbatch: the spec comes first; see 'matfit sbatch --help'");
    for (int i = 2; i < argc; i++)
        if (!strcmp(argv[i], ":"))
            return fail(STATUS_INPUT, "sbatch: a heterogeneous job needs the plugin's --matfit");
    struct request_order order = {.spec_path = argv[1], .client = CLIENT_SBATCH};
    user_options_read_environment(&order.user);
    user_options_parse(&order.user, argc - 1, argv + 1);
    struct request request;
    int status = request_derive(&request, &order);
    if (!status) {
        fprintf(stderr, "matfit: %s\n", request.summary);
        status = submit(&request, argv[1], argv + 2, argc - 2);
    }
    request_free(&request);
    return status;
}

const struct command sbatch_command = {
    "submit a job to a Slurm that lacks the plugin",
    "Usage: matfit sbatch SPEC [SBATCH-OPTION...]\n\n"
    "Submits 'matfit run' with the request that --matfit=SPEC would derive. It needs no plugin\n"
    "and no script, only this installation in a folder that the compute nodes see.\n"
    "--wrap replaces the command.\n\n"
    "Examples:\n"
    "  matfit sbatch job.yaml\n"
    "  matfit sbatch job.yaml -p gpu --array=0-9\n",
    sbatch_main};
