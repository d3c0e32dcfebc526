#include "run/slurm/slurm_job.h"

#include "base/file.h"
#include "base/meter.h"
#include "base/sizes.h"
#include "base/slurm_text.h"
#include "report/report.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define QUESTION_SECONDS 5.0
#define REQUEUE_SECONDS 30.0

enum {
    ID,
    STATE,
    TIME_LEFT,
    START,
    END,
    PREEMPTED,
    RESTARTS,
    ARRAY_TASK,
    HET_JOB,
    MIN_MEM,
    MEM_PER_GPU,
    NODES,
    PER_TASK,
    RESOURCES,
    FIELDS
};
static const char FORMAT[] =
    "JobID:|,State:|,TimeLeft:|,StartTime:|,EndTime:|,PreemptTime:|,RestartCnt:|,ArrayTaskID:|,"
    "HetJobID:|,MinMemory:|,mem-per-tres:|,NumNodes:|,tres-per-task:|,tres-alloc:;,tres-per-job:;,"
    "tres-per-node:;,"
    "tres-per-socket:;,tres-per-task:;";

static bool ask(struct answer *answer, const char *const *argv)
{
    report_ask(answer, argv, QUESTION_SECONDS);
    return !answer->exit_code;
}

static bool ask_fields(struct answer *answer, char *field[FIELDS])
{
    const char *id = getenv("SLURM_JOB_ID");
    if (!id || !ask(answer, (const char *[]){"env", "SLURM_TIME_FORMAT=%s", "squeue", "-h", "-t",
                                             "all", "--noconvert", "-j", slurm_own_job().text, "-O",
                                             FORMAT, NULL}))
        return false;
    /* A heterogeneous job has a line for each component. */
    for (char *rest = answer->text, *line; (line = strsep(&rest, "\n"));) {
        for (int i = 0; i < FIELDS; i++)
            field[i] = strsep(&line, "|");
        if (field[FIELDS - 1] && !strcmp(field[ID], id))
            return true;
    }
    return false;
}

/* squeue prints INVALID once the time is up, and UNLIMITED without a limit. */
static double parse_time_left(const char *text)
{
    return strcmp(text, "INVALID") ? fmin(slurm_seconds(text), INFINITY) : 0;
}

static struct slurm_job parse_job(char *const field[FIELDS])
{
    struct slurm_job job = {
        .is_running = !strcmp(field[STATE], "RUNNING"),
        .is_array_task = strcmp(field[ARRAY_TASK], "N/A"),
        .is_heterogeneous = strcmp(field[HET_JOB], "N/A"),
        .has_gpus = strstr(field[RESOURCES], "gpu") || strstr(field[RESOURCES], "shard") ||
                    strstr(field[RESOURCES], "mps"),
        .seconds_left = parse_time_left(field[TIME_LEFT]),
        .restarts = (int)strtol(field[RESTARTS], NULL, 10),
        .min_mem_bytes = slurm_number(field[MIN_MEM]),
        .node_mem_bytes = tres_amount(field[RESOURCES], "mem") / slurm_number(field[NODES]),
        .has_cpus_per_task = strstr(field[PER_TASK], "cpu"),
        .has_mem_per_gpu = strstr(field[MEM_PER_GPU], "gpu")};
    /* Slurm sets PreemptTime as the grace begins, and again as it ends the job. A job that ends
     * later than that was cancelled in its grace time. */
    double preempted = slurm_number(field[PREEMPTED]), end = slurm_number(field[END]);
    job.is_preempted =
        preempted >= slurm_number(field[START]) && (job.is_running || end <= preempted + 1);
    if (job.is_preempted)
        job.seconds_left = fmin(job.seconds_left, fmax(end - (double)time(NULL), 0));
    return job;
}

bool slurm_job_ask(struct slurm_job *job, double max_age)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct slurm_job last;
    static double asked_at = -INFINITY;
    static bool answered;
    pthread_mutex_lock(&lock);
    if (meter_now() >= asked_at + max_age) {
        struct answer answer;
        char *field[FIELDS];
        if ((answered = ask_fields(&answer, field)))
            last = parse_job(field);
        asked_at = meter_now();
    }
    *job = last;
    bool known = answered;
    pthread_mutex_unlock(&lock);
    return known;
}

bool slurm_job_has_step(const char *step)
{
    struct answer answer;
    char ending[32];
    snprintf(ending, sizeof ending, ".%s\n", step);
    return !ask(&answer,
                (const char *[]){"squeue", "-hs", "-j", slurm_own_job().text, "-o", "%i", NULL}) ||
           strstr(answer.text, ending);
}

static const char *value_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? found + strlen(key) : "";
}

/* The partition shows the cluster's mode when it has none, and the QOS's goes before both. */
struct preemption slurm_job_preemption(void)
{
    struct answer answer;
    const char *partition = getenv("SLURM_JOB_PARTITION"), *qos = getenv("SLURM_JOB_QOS");
    char mode[64] = "OFF", grace[32];
    if (partition &&
        ask(&answer, (const char *[]){"scontrol", "-ao", "show", "partition", partition, NULL}))
        sscanf(value_after(answer.text, " PreemptMode="), "%63s", mode);
    if (!strcmp(mode, "OFF"))
        return (struct preemption){0};
    double seconds = fmax(slurm_number(value_after(answer.text, " GraceTime=")), 0);
    char qos_mode[sizeof mode] = "cluster";
    if (qos &&
        ask(&answer, (const char *[]){"sacctmgr", "-nP", "show", "qos", qos,
                                      "format=GraceTime,PreemptMode", NULL}) &&
        sscanf(answer.text, "%31[^|]|%63s", grace, qos_mode) > 0)
        seconds = fmax(seconds, slurm_seconds(grace));
    return (struct preemption){
        seconds, strcasestr(strcasestr(qos_mode, "cluster") ? mode : qos_mode, "requeue")};
}

int slurm_job_restarts(void)
{
    return (int)variable_number("SLURM_RESTART_COUNT", 0);
}

/* The batch script is the child of a daemon that calls itself "slurmstepd: [JOB.batch]". */
bool slurm_job_is_only_us(void)
{
    char title[128];
    if (kernel_text(title, sizeof title, "/proc/%d/cmdline", getppid()))
        return strstr(title, "slurmstepd") && strstr(title, ".batch]");
    /* With /proc mounted hidepid, root's processes are out of sight. */
    return variable_number("SLURM_TASK_PID", 0) == getpid() && !getenv("SLURM_STEP_ID");
}

bool slurm_job_requeue(uint64_t mem_bytes, char why[REFUSAL_BYTES])
{
    /* Only a pending job's memory can change, so the update must outlive Slurm's SIGTERM. */
    static const char script[] = "trap '' TERM; scontrol requeue \"$1\" && "
                                 "scontrol update JobId=\"$1\" MinMemoryNode=\"$2\"";
    struct slurm_id id = slurm_own_job();
    char megabytes[24];
    snprintf(megabytes, sizeof megabytes, "%jd", (intmax_t)divide_up(mem_bytes, MIB));
    const char *as_it_is[] = {"scontrol", "requeue", id.text, NULL};
    const char *resized[] = {"sh", "-c", script, "sh", id.text, megabytes, NULL};
    struct answer answer;
    report_ask(&answer, mem_bytes ? resized : as_it_is, REQUEUE_SECONDS);
    snprintf(why, REFUSAL_BYTES, "%.*s", REFUSAL_BYTES - 1, answer.errors);
    /* Slurm's SIGTERM may end scontrol before it has heard yes, or Slurm may have come first. */
    struct slurm_job job;
    return !answer.exit_code || (slurm_job_ask(&job, 0) && job.restarts > slurm_job_restarts());
}

uint64_t slurm_job_largest_node_bytes(void)
{
    const char *partition = getenv("SLURM_JOB_PARTITION");
    struct answer answer;
    int64_t most = 0;
    if (!partition ||
        !ask(&answer, (const char *[]){"sinfo", "-he", "-p", partition, "-o", "%m", NULL}))
        return 0;
    for (char *rest = answer.text, *line; (line = strsep(&rest, "\n"));)
        most = max64(most, strtol(line, NULL, 10));
    return bytes_mul(most, MIB);
}

struct command_text slurm_job_submit_line(void)
{
    struct command_text line = {""};
    struct answer answer;
    if (!ask(&answer, (const char *[]){"sacct", "-XnP", "-j", slurm_own_job().text, "-o",
                                       "SubmitLine", NULL}))
        return line;
    size_t length = strcspn(answer.text, "\n");
    memcpy(line.text, answer.text, length < sizeof line.text ? length : 0);
    return line;
}
