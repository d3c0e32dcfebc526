#include "base/status.h"
#include "cli/command.h"
#include "cli/options.h"
#include "run/session.h"

static int run_main(int argc, char **argv)
{
    struct session_request request = {.argc = argc, .argv = argv};
    const struct own_option own[] = {{"quiet", &request.quiet, NULL}, {0}};
    struct options options;
    TRY(options_parse(&options, argc, argv, (struct syntax){own, true, 0, 1}));
    request.spec_path = options.operand_count ? options.operands[0] : NULL;
    request.site_path = options.site;
    request.givens = options.givens;
    return session_run(&request);
}

const struct command run_command = {
    "run a job, inside Slurm or on this machine",
    "Usage: matfit run [SPEC] [OPTION...]\n\n"
    "Runs the job inside the memory, cores and GPUs at hand. Without SPEC it runs the one given\n"
    "to --matfit. A run that was stopped or killed resumes from its last checkpoint.\n\n"
    "Options:\n" RESOURCE_OPTIONS_HELP "  --quiet          print only warnings and errors\n\n"
    "Exit status:\n"
    "  0 done   1 the system failed   2 bad spec, input or usage   3 does not fit\n"
    "  4 singular or rank deficient   75 stopped; the same command resumes\n\n"
    "Examples:\n"
    "  matfit run job.yaml --mem 2G\n"
    "  exec matfit run              as the last line of a script with #SBATCH --matfit=job.yaml\n",
    run_main};
