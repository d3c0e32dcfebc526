#include "run/slurm/launch.h"

#include "base/environment.h"
#include "base/paths.h"
#include "base/program.h"
#include "base/sizes.h"
#include "base/slurm_text.h"
#include "base/status.h"
#include "run/slurm/slurm_job.h"
#include "run/slurm/watchdog.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define LAUNCHER_VARIABLE "MATFIT_LAUNCHER"
#define TEXT_VARIABLE "MATFIT_LAUNCHER_SPEC"
#define WHOLE_SCRIPT "script"
#define STATUS_LINE "matfit-rank-status "
/* Slurm numbers its own steps, salloc's interactive one among them, from here up. */
#define FIRST_SPECIAL_STEP 0xfffffff0L

/* Unset for srun. The first three would label or redirect the ranks' output. The rest size a step,
 * and may be a parent job's; without them the step gets all that this job has. */
static const char *const SRUN_INPUTS[] = {
    "SLURM_LABELIO",       "SLURM_STDOUTMODE",   "SRUN_OUTPUT",          "SLURM_TRES_PER_TASK",
    "SLURM_GRES",          "SLURM_GPUS",         "SLURM_GPUS_PER_NODE",  "SLURM_GPUS_PER_SOCKET",
    "SLURM_GPUS_PER_TASK", "SLURM_CPUS_PER_GPU", "SLURM_NTASKS_PER_GPU", "SLURM_NTASKS_PER_TRES",
    "SLURM_DISTRIBUTION",  "SLURM_EXACT",        "SLURM_EXCLUSIVE",      "SRUN_CPUS_PER_TASK"};

static pid_t srun;

bool launch_is_in_step(void)
{
    long step = variable_number("SLURM_STEP_ID", -1);
    return step >= 0 && step < FIRST_SPECIAL_STEP;
}

bool launch_is_possible(void)
{
    return variable_number("SLURM_JOB_NUM_NODES", 1) > 1 && !launch_is_in_step();
}

/* The variable names its job, since a rank's hook may submit another. */
static bool was_launched(void)
{
    return variable_number(LAUNCHER_VARIABLE, -1) == variable_number("SLURM_JOB_ID", 0);
}

int launch_rank(void)
{
    return was_launched() ? (int)variable_number("SLURM_PROCID", -1) : -1;
}

const char *launch_spec_text(void)
{
    return getenv(TEXT_VARIABLE);
}

bool launch_is_whole_script(void)
{
    const char *launcher = getenv(LAUNCHER_VARIABLE);
    return launcher && was_launched() ? strstr(launcher, WHOLE_SCRIPT) != NULL
                                      : slurm_job_is_only_us();
}

void launch_tell_status(int status)
{
    printf(STATUS_LINE "%d\n", status);
    fflush(stdout);
}

/* srun hands SIGUSR1 and SIGUSR2 to its tasks, but would answer the others by killing them. */
static void pass_on(int number)
{
    int saved_errno = errno;
    kill(srun, number == SIGUSR1 ? SIGUSR1 : SIGUSR2);
    errno = saved_errno;
}

static int start_srun(int nodes, int argc, char **argv, int output_fd)
{
    char program[PATH_MAX], count[16];
    TRY(path_installed(program, "bin/matfit"));
    snprintf(count, sizeof count, "%d", nodes);
    /* When one rank dies, --wait has the others killed; --kill-on-bad-exit would only ask them to
     * stop at a checkpoint, which they cannot reach without it. */
    const char *start[] = {"srun",
                           "--mpi=pmix",
                           "--nodes",
                           count,
                           "--ntasks",
                           count,
                           "--ntasks-per-node=1",
                           "--whole",
                           "--export=ALL",
                           "--quiet",
                           "--kill-on-bad-exit=0",
                           "--wait=3",
                           "--job-name=matfit",
                           program};
    const char *command[COUNT_OF(start) + argc + 1];
    memcpy(command, start, sizeof start);
    memcpy(command + COUNT_OF(start), argv, argc * sizeof *argv);
    command[COUNT_OF(start) + argc] = NULL;
    char launcher[64];
    snprintf(launcher, sizeof launcher, "%ld %s", variable_number("SLURM_JOB_ID", 0),
             slurm_job_is_only_us() ? WHOLE_SCRIPT : "command");
    environment_set(LAUNCHER_VARIABLE, launcher, true);
    /* Slurm's tree fence can end without waiting, on fewer nodes than TreeWidth. A rank then sends
     * to one that is still inside MPI_Init, and crashes it. */
    environment_set("SLURM_PMIX_FENCE", "ring", false);
    for (size_t i = 0; i < COUNT_OF(SRUN_INPUTS); i++)
        unsetenv(SRUN_INPUTS[i]);
    /* In a process group of its own, out of Ctrl-C's reach. */
    struct program_setup setup = {{STREAM_NULL, output_fd, STREAM_INHERITED}, .own_group = true};
    return program_start(&srun, command, setup);
}

/* Copies the ranks' output, and returns the status in it. */
static int supervise(FILE *output)
{
    watchdog_catch_signals(pass_on);
    int status = -1;
    for (char line[4096]; fgets(line, sizeof line, output);)
        if (strncmp(line, STATUS_LINE, strlen(STATUS_LINE)))
            fputs(line, stdout);
        else
            status = (int)strtol(line + strlen(STATUS_LINE), NULL, 10);
    waitpid(srun, NULL, 0);
    if (status >= 0)
        return status;
    return fail(STATUS_SYSTEM, "a rank was killed or could not start, as srun says above; the same "
                               "command resumes from the last checkpoint");
}

int launch_ranks(int nodes, int argc, char **argv, const char *spec_text)
{
    if (spec_text)
        environment_set(TEXT_VARIABLE, spec_text, true);
    int ends[2];
    FILE *output = pipe2(ends, O_CLOEXEC) ? NULL : fdopen(ends[0], "r");
    if (!output)
        return fail_errno(STATUS_SYSTEM, "cannot run srun");
    int status = start_srun(nodes, argc, argv, ends[1]);
    close(ends[1]);
    if (!status)
        status = supervise(output);
    fclose(output);
    return status;
}
