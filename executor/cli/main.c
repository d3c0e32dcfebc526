#include "base/address_space.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "cli/command.h"
#include "report/conclusion.h"
#include "run/slurm/inherited.h"
#include "spec/suggest.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The build defines COMMANDS from the files in cli/commands/. */
#define COMMAND(name) extern const struct command name##_command;
COMMANDS
#undef COMMAND

#define COMMAND(name) &name##_command,
static const struct command *const commands[] = {COMMANDS};
#undef COMMAND

#define COMMAND(name) #name,
static const char *const command_names[] = {COMMANDS NULL};

static void print_help(FILE *to)
{
    fputs("Usage: matfit COMMAND [ARGUMENT...]\n\n"
          "Sizes, runs and accounts matrix jobs: MultiLogReg, LU and QR.\n\nCommands:\n",
          to);
    for (size_t i = 0; command_names[i]; i++)
        fprintf(to, "  %-10s %s\n", command_names[i], commands[i]->summary);
    fputs("\nExamples:\n"
          "  matfit init lu A.npy b.npy   write job.yaml and job.sh\n"
          "  matfit plan job.yaml         see what it needs\n"
          "  matfit run job.yaml          run it here\n"
          "  sbatch job.sh                or through Slurm\n\n"
          "'matfit COMMAND --help' describes a command, and 'matfit --version' this build.\n",
          to);
}

/* Optional parts are separate files and packages, so the features are those installed now. */
static int print_version(void)
{
    static const char *const features[][2] = {{"cpu", "backend-cpu.so"},
                                              {"cuda", "backend-cuda.so"},
                                              {"mpi", "ranks-mpi.so"},
                                              {"scalapack", "scalapack-mpi.so"},
                                              {"hdf5", "matfit-hdf5"},
                                              {"sparse-lu", "sparse-lu"},
                                              {"sparse-qr", "sparse-qr-analysis"},
                                              {"parquet", "matfit-parquet"}};
    char modules[PATH_MAX], path[PATH_MAX];
    TRY(path_installed(modules, "lib/matfit"));
    printf("matfit %s\nfeatures:", MATFIT_VERSION);
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        TRY(path_join(path, modules, features[i][1]));
        printf(" %c%s", access(path, F_OK) ? '-' : '+', features[i][0]);
    }
    putchar('\n');
    return STATUS_OK;
}

static bool is_help(const char *word)
{
    return !strcmp(word, "--help") || !strcmp(word, "-h");
}

static int start_command(int argc, char **argv, bool help)
{
    /* What follows measure's first operand is another program's. */
    bool wraps = !strcmp(argv[0], "measure");
    for (int i = 1; i < argc && strcmp(argv[i], "--") && !(wraps && argv[i][0] != '-'); i++)
        help |= is_help(argv[i]);
    for (size_t i = 0; command_names[i]; i++) {
        if (strcmp(argv[0], command_names[i]))
            continue;
        if (!help)
            return commands[i]->main(argc, argv);
        fputs(commands[i]->help, stdout);
        return STATUS_OK;
    }
    return fail(STATUS_INPUT, "unknown command '%s' (%s); see 'matfit --help'", argv[0],
                suggest(argv[0], command_names).text);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return STATUS_INPUT;
    }
    if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V"))
        return print_version();
    if (!is_help(argv[1]) && strcmp(argv[1], "help"))
        return start_command(argc - 1, argv + 1, false);
    if (argc > 2)
        return start_command(1, argv + 2, true);
    print_help(stdout);
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    inherited_forget_memory();
    int status = address_space_explain(dispatch(argc, argv));
    if ((fflush(stdout) || ferror(stdout)) && !status)
        status = fail_errno(STATUS_SYSTEM, "cannot write to standard output");
    if (status && *failure_message())
        fprintf(stderr, "matfit: %s\n", failure_message());
    if (status)
        conclusion_print(stderr);
    return status;
}
