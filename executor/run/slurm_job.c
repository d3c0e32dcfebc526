#include "run/slurm_job.h"

#include "base/program.h"
#include "base/slurm_text.h"
#include "base/status.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define QUESTION_SECONDS 5.0
#define REQUEUE_SECONDS 30.0

/* The plain id of an array's last task also names the whole array. */
static bool job_name(char name[64])
{
    const char *id = getenv("SLURM_JOB_ID"), *array = getenv("SLURM_ARRAY_JOB_ID"),
               *task = getenv("SLURM_ARRAY_TASK_ID");
    if (array && task)
        snprintf(name, 64, "%s_%s", array, task);
    else
        snprintf(name, 64, "%s", id ? id : "");
    return name[0];
}

/* No answer is no failure of the run, so it must not stay on record as one. */
static bool ask(const char *const *argv, struct command_text *answer)
{
    char *text = NULL;
    bool clean_record = !*failure_message();
    bool answered = !program_text(&text, argv, QUESTION_SECONDS);
    if (!answered && clean_record && strstr(failure_message(), argv[0]))
        failure_clear();
    size_t length = answered ? strcspn(text, "\n") : 0;
    answered = length && length < sizeof answer->text;
    snprintf(answer->text, sizeof answer->text, "%.*s", answered ? (int)length : 0,
             text ? text : "");
    free(text);
    return answered;
}

static bool ask_squeue(const char *fields, struct command_text *answer)
{
    char name[64];
    return job_name(name) &&
           ask((const char *[]){"squeue", "-h", "-t", "all", "-j", name, "-O", fields, NULL},
               answer);
}

/* squeue prints INVALID once the time is up, and UNLIMITED without a limit. */
static double parse_time_left(const char *text)
{
    return strncmp(text, "INVALID", 7) ? fmin(slurm_seconds(text), INFINITY) : 0;
}

bool slurm_job_seconds_left(double *seconds)
{
    *seconds = INFINITY;
    if (!getenv("SLURM_JOB_ID"))
        return true;
    struct command_text answer;
    const char *end = getenv("SLURM_JOB_END_TIME"); /* from Slurm 23.02 */
    double stated = end ? strtod(end, NULL) - (double)time(NULL) : 0;
    if (stated > 0) /* else the limit has been raised since */
        *seconds = stated;
    else if (ask_squeue("TimeLeft:32", &answer))
        *seconds = parse_time_left(answer.text);
    else
        return false;
    return true;
}

int slurm_job_restarts(void)
{
    const char *count = getenv("SLURM_RESTART_COUNT");
    return count ? (int)strtol(count, NULL, 10) : 0;
}

/* The batch script is the child of a daemon that calls itself "slurmstepd: [JOB.batch]". */
bool slurm_job_is_only_us(void)
{
    char path[32], title[128] = "";
    snprintf(path, sizeof path, "/proc/%d/cmdline", getppid());
    FILE *file = fopen(path, "re");
    if (file) {
        bool read = fgets(title, sizeof title, file);
        fclose(file);
        return read && strstr(title, "slurmstepd") && strstr(title, ".batch]");
    }
    /* With /proc mounted hidepid, root's processes are out of sight. */
    const char *script = getenv("SLURM_TASK_PID");
    return script && strtol(script, NULL, 10) == getpid() && !getenv("SLURM_STEP_ID");
}

bool slurm_job_is_preempted(void)
{
    struct command_text answer;
    char state[32], preempted_at[32];
    return ask_squeue("State:31,PreemptTime:31", &answer) &&
           sscanf(answer.text, "%31s %31s", state, preempted_at) == 2 &&
           !strcmp(state, "RUNNING") && strcmp(preempted_at, "N/A") && strcmp(preempted_at, "None");
}

bool slurm_job_requeue(char *why, size_t capacity)
{
    char name[64];
    job_name(name);
    struct program_output output;
    failure_clear();
    int status =
        program_run(&output, (const char *[]){"scontrol", "requeue", name, NULL}, REQUEUE_SECONDS);
    free(output.text);
    snprintf(why, capacity, "%.200s", status ? failure_message() : output.errors);
    /* Slurm's SIGTERM may end scontrol before it has heard that the answer is yes. */
    struct command_text restarts;
    return (!status && !output.exit_code) ||
           (status && ask_squeue("RestartCnt:16", &restarts) &&
            strtol(restarts.text, NULL, 10) > slurm_job_restarts());
}

struct command_text slurm_job_submit_line(void)
{
    struct command_text line = {""};
    char name[64];
    if (job_name(name))
        ask((const char *[]){"sacct", "-XnP", "-j", name, "-o", "SubmitLine", NULL}, &line);
    return line;
}
