#include "base/paths.h"
#include "base/shell.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/submission.h"
#include "cli/command.h"
#include "cli/openmp_settings.h"
#include "cli/options.h"
#include "plan/slurm/request.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OWN_WORDS = 6 };

static int export_variables(const struct request *request)
{
    static const char *const inherited[] = {SUBMISSION_GIVEN, SUBMISSION_SECONDS, SUBMISSION_MEM,
                                            SUBMISSION_THREADS};
    for (size_t i = 0; i < COUNT_OF(inherited); i++)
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

/* Moves each --set from the words to the source. */
static int take_settings(struct spec_source *source, int *argc, char **argv)
{
    int kept = 2;
    for (int i = kept; i < *argc; i++)
        if (!strncmp(argv[i], "--set=", strlen("--set=")))
            TRY(spec_source_set(source, argv[i] + strlen("--set=")));
        else if (!strcmp(argv[i], "--set"))
            TRY(spec_source_set(source, i + 1 < *argc ? argv[++i] : ""));
        else
            argv[kept++] = argv[i];
    argv[ *argc = kept] = NULL;
    return STATUS_OK;
}

/* For the line that resubmits a stopped job. */
static int export_words(const struct spec_source *source, const char *operand)
{
    unsetenv(SUBMISSION_WORDS);
    if (!source->text && !source->setting_count)
        return STATUS_OK;
    char *words;
    size_t length;
    FILE *line = open_memstream(&words, &length);
    if (!line)
        return fail_errno(STATUS_SYSTEM, "cannot list the options");
    shell_put_word(line, operand);
    for (int i = 0; i < source->setting_count; i++) {
        shell_put_word(line, "--set");
        shell_put_word(line, source->settings[i]);
    }
    fclose(line);
    setenv(SUBMISSION_WORDS, words, 1);
    free(words);
    return STATUS_OK;
}

static int sbatch_main(int argc, char **argv)
{
    if (argc < 2 || (argv[1][0] == '-' && argv[1][1]))
        return fail(STATUS_INPUT, "sbatch: the spec comes first; see 'matfit sbatch --help'");
    for (int i = 2; i < argc; i++)
        if (!strcmp(argv[i], ":"))
            return fail(STATUS_INPUT, "sbatch: a heterogeneous job needs the plugin's --matfit");
    struct request_order order = {.user.client = CLIENT_SBATCH};
    TRY(take_settings(&order.spec, &argc, argv));
    TRY(spec_source_name(&order.spec, argv[1]));
    TRY(export_words(&order.spec, argv[1]));
    user_options_read_environment(&order.user);
    user_options_parse(&order.user, argc - 1, argv + 1);
    struct request request;
    int status = request_derive(&request, &order);
    if (!status) {
        fprintf(stderr, "matfit: %s\n", request.summary);
        status = submit(&request, order.spec.text ? "matfit" : argv[1], argv + 2, argc - 2);
    }
    request_free(&request);
    return status;
}

const struct command sbatch_command = {
    "submit a job to a Slurm that lacks the plugin",
    "Usage: matfit sbatch SPEC [--set KEY=VALUE]... [SBATCH-OPTION...]\n\n"
    "Submits 'matfit run' with the request that --matfit=SPEC would derive. It needs no plugin\n"
    "and no script, only this installation in a folder that the compute nodes see.\n"
    "SPEC may be -, for stdin. --set changes a key of it, and --wrap replaces the command.\n"
    "--output is sbatch's log file; the output folder is --set output.dir=DIR.\n\n"
    "Examples:\n"
    "  matfit sbatch job.yaml\n"
    "  matfit sbatch job.yaml -p gpu --array=0-9\n",
    sbatch_main};
