#include "measure/measure.h"

#include "base/file.h"
#include "base/sizes.h"
#include "base/status.h"
#include "measure/child.h"
#include "measure/tasks.h"
#include "plan/allocation.h"
#include "plan/cgroup.h"
#include "plan/site.h"
#include "report/conclusion.h"
#include "report/report.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static double number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text && strtod(text, NULL) > 0 ? strtod(text, NULL) : NAN;
}

/* All that the job has on this node: a script or a step may run as many tasks as it likes. */
static struct report_allocation allocation_here(void)
{
    struct allocation own;
    allocation_read(&own);
    cpu_set_t usable;
    int cpus = sched_getaffinity(0, sizeof usable, &usable) ? own.cpus : CPU_COUNT(&usable);
    struct report_allocation here = {.cpus = cpus, .gpus = own.gpus, .nodes = 1, .mem_bytes = NAN};
    if (!own.in_slurm)
        return here;
    double granted = number_in("SLURM_CPUS_ON_NODE");
    here.cpus = granted > 0 ? (int)granted : own.cpus;
    here.mem_bytes =
        MIB * fmin(fmin(number_in("SLURM_MEM_PER_NODE"), number_in("SLURM_MEM_PER_CPU") * granted),
                   own.gpus ? number_in("SLURM_MEM_PER_GPU") * own.gpus : NAN);
    /* A job that srun made has none of those variables. */
    char groups[4096];
    kernel_text(groups, sizeof groups, "/proc/self/cgroup");
    uint64_t limit = cgroup_limits("/proc/self").mem_bytes;
    if (isnan(here.mem_bytes) && strstr(groups, "/step_") && limit < BYTES_TOO_MANY)
        here.mem_bytes = (double)limit;
    return here;
}

/* Why the figures will not be the whole job's, or NULL. */
static const char *known_gap(int tasks, int nodes)
{
    if (fmax(number_in("OMPI_COMM_WORLD_SIZE"), number_in("PMI_SIZE")) > tasks ||
        number_in("SLURM_STEP_NUM_TASKS") > tasks)
        return "tasks";
    return number_in("SLURM_JOB_NUM_NODES") > nodes ? "nodes" : NULL;
}

static void go_on_without(int status, const char *what)
{
    if (status)
        warning("%s; going on without %s", failure_message(), what);
    failure_clear();
}

static void finish(int wait_status)
{
    if (WIFSIGNALED(wait_status))
        failure_record(0, "%s", strsignal(WTERMSIG(wait_status)));
    bool had_failed = *failure_message();
    json_t *result = json_object();
    if (WIFSIGNALED(wait_status))
        json_object_set_new(result, "signal", json_integer(WTERMSIG(wait_status)));
    int status =
        report_finish(wait_status ? RUN_FAILED : RUN_DONE, child_exit_code(wait_status), result);
    json_decref(result);
    go_on_without(had_failed ? STATUS_OK : status, "report.json");
}

/* Returns whether this task has the last word. */
static bool finish_together(const struct tasks *tasks, int wait_status)
{
    /* The first rank's own report stands where the others never come, so it goes out first. */
    if (!tasks->rank)
        finish(wait_status);
    json_t *nodes = tasks_meet(tasks, report_node(), &wait_status);
    failure_clear();
    if (!nodes)
        return !tasks->rank && tasks_are_missing(tasks);
    report_for_all(nodes, known_gap(tasks->count, (int)json_array_size(nodes)));
    json_decref(nodes);
    report_folders(tasks->folder, NULL);
    finish(wait_status);
    return true;
}

int measure_run(const struct measure_request *request)
{
    struct wrapped_command child;
    child_prepare(&child);
    static struct site site;
    static struct tasks tasks;
    int site_status = site_load(&site, request->site_path);
    go_on_without(site_status, "the site file");
    int folder_status = tasks_open(&tasks, request->output);
    go_on_without(tasks.rank ? STATUS_OK : folder_status, "report.json");
    report_start(&(struct report_setup){.site = site_status ? NULL : &site,
                                        .job = "measure",
                                        .command = request->command,
                                        .allocation = allocation_here(),
                                        .partial = known_gap(1, 1),
                                        .restart = (int)fmax(number_in("SLURM_RESTART_COUNT"), 0),
                                        .follower = tasks.rank,
                                        .quiet = request->quiet});
    if (!folder_status)
        report_folders(tasks.folder, NULL);
    int wait_status = child_run(&child, request->command);
    bool has_last_word = tasks.count < 2 || finish_together(&tasks, wait_status);
    if (tasks.count < 2)
        finish(wait_status);
    if (has_last_word)
        report_conclude();
    report_end();
    conclusion_print(stderr);
    site_free(&site);
    return child_end_alike(wait_status);
}
