/* How a run ended, which source each figure comes from, and what stood idle. */
#include "accounting/jobstats.h"
#include "accounting/policy.h"
#include "base/sizes.h"
#include "base/status.h"

#include <math.h>
#include <string.h>

static const double IDLE_GPU_USE = 0.05, STARTING_SECONDS = 120;

static enum ending ending_of_record(const struct record *record)
{
    if (!strcmp(record->state, "stopped"))
        return ENDING_STOPPED;
    if (!strcmp(record->state, "requeued"))
        return ENDING_REQUEUED;
    if (!strcmp(record->state, "failed"))
        return record->exit_code == STATUS_NO_FIT && strcmp(record->job, "measure") ? ENDING_NO_FIT
                                                                                    : ENDING_FAILED;
    return strcmp(record->state, "running") ? ENDING_COMPLETED : ENDING_RUNNING;
}

static enum ending ending_of(const struct job_run *run)
{
    static const struct {
        const char *state;
        enum ending ending;
    } STATES[] = {{"PENDING", ENDING_PENDING},     {"REQUEUED", ENDING_REQUEUED},
                  {"RESIZING", ENDING_REQUEUED},   {"OUT_OF_MEMORY", ENDING_MEMORY},
                  {"TIMEOUT", ENDING_TIMEOUT},     {"DEADLINE", ENDING_TIMEOUT},
                  {"NODE_FAIL", ENDING_NODE_LOST}, {"BOOT_FAIL", ENDING_NODE_LOST},
                  {"PREEMPTED", ENDING_PREEMPTED}, {"CANCELLED", ENDING_CANCELLED}};
    enum ending own = ending_of_record(&run->record);
    if (!run->in_slurm)
        return own;
    for (size_t i = 0; i < COUNT_OF(STATES); i++)
        if (!strcmp(run->state, STATES[i].state))
            return STATES[i].ending;
    if (run_is_active(run))
        return ENDING_RUNNING;
    if (*run->steps.killed_step)
        return ENDING_MEMORY;
    /* A script that goes on after matfit may exit 0 whatever became of it. */
    if (own > ENDING_REQUEUED)
        return own;
    return strcmp(run->state, "COMPLETED") ? ENDING_FAILED : ENDING_COMPLETED;
}

static void fall_back(struct figure *figure, double value, const char *source)
{
    if (isnan(figure->value) && !isnan(value))
        *figure = (struct figure){value, source};
}

static void raise_to(struct figure *figure, double value, const char *source)
{
    if (value > figure->value)
        figure->value = NAN;
    fall_back(figure, value, source);
}

/* Over all its nodes. A short comment may not list them all. */
static double own_peak(const struct record *record)
{
    double sum = 0;
    struct record_part node;
    int count = 0;
    for (; record_part(&node, record->node_each, count); count++)
        sum += node.mem_peak;
    return count == record->nodes && sum > 0 ? fmax(sum, record->mem_peak)
                                             : record->mem_peak * fmax(record->nodes, 1);
}

/* Slurm's memory may include page cache. */
bool slurm_saw_more_mem(const struct record *record, const struct step_usage *steps)
{
    double own = 1.1 * record->mem_peak + fmax(record->page_cache, 0) + 64 * MIB;
    return steps->mem_together > own * fmax(record->nodes, 1);
}

static bool saw_more_cpu(const struct job_run *run)
{
    return run->steps.cpu_seconds > 1.05 * run->record.cpu_seconds + 0.5;
}

/* Slurm polls, so matfit's own peak comes first where it covers the job. */
static void take_own_figures(struct job_run *run)
{
    const struct record *record = &run->record;
    bool whole = run_is_all_matfit(run) && run->ending != ENDING_MEMORY;
    bool final =
        whole && strcmp(record->state, "running") && !slurm_saw_more_mem(record, &run->steps);
    bool is_among_commands = !strcmp(record->partial, "commands");
    if (!*record->partial || is_among_commands || !run->in_slurm)
        fall_back(&run->mem_peak, own_peak(record), "matfit");
    if (!final)
        raise_to(&run->mem_peak, run->steps.mem_together, "Slurm");
    run->peak_is_exact =
        final && !isnan(record->mem_peak) && run->steps.count <= 1 && !saw_more_cpu(run);
    fall_back(&run->cpu_seconds, run->steps.polled_cpu_seconds, "Slurm");
    if (whole || (is_among_commands && !run->in_slurm))
        raise_to(&run->cpu_seconds, record->cpu_seconds, "matfit");
    double planned_share = fmin(record->gpus * fmax(record->nodes, 1) / run->gpus, 1);
    if (whole && run_is_planned(run) && record->gpus == 0 && run->gpus > 0)
        fall_back(&run->gpu_utilization, 0, "matfit, which did not use it");
    fall_back(&run->gpu_utilization, record->gpu_utilization * planned_share,
              strcmp(record->gpu_source, "nvml") ? "matfit's stream timing" : "NVML");
    fall_back(&run->gpu_mem_peak, record->gpu_mem_peak, "NVML");
}

static void take_other_figures(struct job_run *run, bool keep_jobstats)
{
    bool wanted = keep_jobstats || run->gpus > 0 || isnan(run->mem_peak.value);
    json_t *nodes = wanted ? jobstats_nodes(run->admin_comment) : NULL;
    struct jobstats_figure busy = jobstats_figure(nodes, "gpu_utilization");
    fall_back(&run->cpu_seconds, jobstats_figure(nodes, "total_time").sum, "jobstats");
    fall_back(&run->mem_peak, jobstats_figure(nodes, "used_memory").sum, "jobstats");
    fall_back(&run->gpu_utilization, busy.sum / busy.count / 100, "jobstats");
    fall_back(&run->gpu_mem_peak, jobstats_figure(nodes, "gpu_used_memory").largest, "jobstats");
    if (run->gpus > 0) {
        fall_back(&run->gpu_utilization, run->steps.busy_gpus / run->gpus,
                  "Slurm's gres/gpuutil, a peak");
        fall_back(&run->gpu_mem_peak, run->steps.gpu_mem / run->gpus, "Slurm's gres/gpumem");
    }
    if (keep_jobstats)
        run->jobstats = nodes;
    else
        json_decref(nodes);
}

/* Slurm has only totals, so use is taken as even over a run that the window cuts. */
static double hours_within(const struct job_run *run, struct period window)
{
    if (isnan(run->start) || isnan(run->elapsed))
        return 0;
    double end = fmax(run->end, run->start + run->elapsed);
    double inside = fmin(end, window.until) - fmax(run->start, window.since);
    return inside > 0 ? run->elapsed * inside / (end - run->start) / 3600 : 0;
}

static double share(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

/* By what each idle resource would cost alone. */
static void share_out_waste(struct job_run *run, const struct policy *policy)
{
    double sum = 0;
    for (int i = 0; i < RESOURCES; i++) {
        double alone[RESOURCES] = {0};
        alone[i] = run->idle_hours[i];
        sum += run->waste_of[i] = policy_price(policy, run, alone);
    }
    for (int i = 0; i < RESOURCES && sum > 0; i++)
        run->waste_of[i] *= run->waste / sum;
}

void run_assess(struct job_run *run, struct period window, bool keep_jobstats)
{
    run->ending = ending_of(run);
    take_own_figures(run);
    take_other_figures(run, keep_jobstats);
    /* Slurm's clock ticks in whole seconds. */
    double seconds = fmax(run->elapsed, run->record.seconds);
    seconds = run->in_slurm && seconds > 0 ? fmax(seconds, 1) : seconds;
    run->efficiency[RESOURCE_CPU] = share(run->cpu_seconds.value, seconds * run_cores(run));
    run->efficiency[RESOURCE_MEM] = share(run->mem_peak.value, run->mem);
    run->efficiency[RESOURCE_GPU] = run->gpu_utilization.value > 1 ? 1 : run->gpu_utilization.value;
    double hours = hours_within(run, window);
    const double amounts[RESOURCES] = {run->cpus, run->mem / (double)GIB, run->gpus};
    double used[RESOURCES];
    bool measured = false;
    for (int i = 0; i < RESOURCES; i++) {
        double share_used = run->efficiency[i];
        run->hours[i] = (i == RESOURCE_CPU ? run_cores(run) : amounts[i]) * hours;
        run->idle_hours[i] = run->hours[i] * (share_used > 1 ? 0 : 1 - share_used);
        used[i] = amounts[i] * fmin(share_used, 1); /* all of it, where that is unknown */
        measured |= !isnan(run->idle_hours[i]) && amounts[i] > 0;
    }
    struct policy policy = policy_of(run);
    double idle = policy_price(&policy, run, amounts) - policy_price(&policy, run, used);
    run->bill = policy_price(&policy, run, amounts) * hours;
    run->waste = measured ? idle * hours : NAN;
    share_out_waste(run, &policy);
}

bool run_did_its_work(const struct job_run *run)
{
    return run->ending == ENDING_COMPLETED && !run->steps.some_failed;
}

double run_gpu_use_now(const struct job_run *run)
{
    double recent = run->record.gpu_recent_utilization;
    bool is_live = !strcmp(run->record.state, "running") && !isnan(recent);
    return is_live ? recent : run->efficiency[RESOURCE_GPU];
}

bool run_has_idle_gpus(const struct job_run *run)
{
    return run_is_active(run) && run->gpus > 0 && run->elapsed >= STARTING_SECONDS &&
           run_gpu_use_now(run) < IDLE_GPU_USE;
}
