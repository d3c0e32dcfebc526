#include "base/status.h"
#include "cli/command.h"
#include "cli/options.h"
#include "run/session.h"
#include "run/slurm/inherited.h"

static int run_main(int argc, char **argv)
{
    struct session_request request = {.argc = argc, .argv = argv};
    const struct own_option own[] = {
        {"quiet", &request.quiet, NULL}, {"json", &request.prints_report, NULL}, {0}};
    struct options options;
    inherited_forget();
    TRY(options_parse(&options, argc, argv,
                      (struct syntax){own, TAKES_RESOURCES | TAKES_SPEC, 0, 1}));
    request.spec = options.spec;
    TRY(spec_source_name(&request.spec, options.operand_count ? options.operands[0] : NULL));
    request.site_path = options.site;
    request.givens = options.givens;
    return session_run(&request);
}

const struct command run_command = {
    "run a job, inside Slurm or on this machine",
    "Usage: matfit run [SPEC] [OPTION...]\n\n"
    "Runs the job inside the memory, cores and GPUs at hand. Without SPEC it runs the one given\n"
    "to --matfit, and with - the one on stdin. A run that was stopped or killed resumes from its\n"
    "last checkpoint.\n\n"
    "Options:\n" SPEC_OPTIONS_HELP RESOURCE_OPTIONS_HELP
    "  --json           print the report in place of the summary, also when the run fails\n"
    "  --quiet          print no progress and no summary\n\n"
    "Exit status:\n"
    "  0 done   1 the system failed   2 bad spec, input or usage   3 does not fit\n"
    "  4 singular or rank deficient   75 stopped; the same command resumes\n\n"
    "Examples:\n"
    "  matfit run job.yaml --mem 2G\n"
    "  matfit run job.yaml --set params.reg=0.1 --output ridge --json\n"
    "  exec matfit run              as the last line of a script with #SBATCH --matfit=job.yaml\n",
    run_main};
