#include "measure/measure.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/openmp_settings.h"
#include "cli/options.h"

#include <string.h>

/* Ours end at "--" or at the first word that is no option. */
static int count_own_words(int argc, char **argv)
{
    int count = 1;
    while (count < argc && argv[count][0] == '-' && strcmp(argv[count], "--"))
        count += !strcmp(argv[count], "--output") || !strcmp(argv[count], "--site") ? 2 : 1;
    return count < argc ? count : argc;
}

static int measure_main(int argc, char **argv)
{
    struct measure_request request = {0};
    const struct own_option own[] = {{"output", NULL, &request.output},
                                     {"quiet", &request.quiet, NULL},
                                     {"site", NULL, &request.site_path},
                                     {0}};
    int count = count_own_words(argc, argv);
    struct options options;
    TRY(options_parse(&options, count, argv, (struct syntax){.own = own}));
    request.command = argv + count + (count < argc && !strcmp(argv[count], "--"));
    if (!*request.command)
        return fail(STATUS_INPUT, "measure: name a command, as in 'matfit measure -- ./program'");
    openmp_settings_restore();
    return measure_run(&request);
}

const struct command measure_command = {
    "run any command, and record what it used",
    "Usage: matfit measure [OPTION...] -- COMMAND [ARGUMENT...]\n\n"
    "Runs the command and measures its whole process tree: peak memory without page cache, CPU,\n"
    "I/O, GPUs and energy. It writes a report for matfit-seff and, in Slurm, the job's record.\n"
    "Signals, standard streams and the exit code pass through.\n\n"
    "Options:\n"
    "  --output DIR     the report's folder; default: a new matfit-JOBID or matfit-DATE-TIME\n"
    "  --quiet          print no closing lines\n"
    "  --site FILE      the site file to read, for its hooks\n\n"
    "Examples:\n"
    "  matfit measure -- python train.py\n"
    "  srun matfit measure -- ./mpi-program    every task, in one report\n",
    measure_main};
