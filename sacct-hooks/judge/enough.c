#include "judge/enough.h"

#include "accounting/policy.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

const double MEASURED_FLOOR = 256 * MIB, POLLED_FLOOR = 2 * GIB;
static const double MARGIN = 1.25;
/* A shorter job is mostly its own start. */
static const double LEAST_SECONDS = 120;
static const double TIME_MARGIN = 2, TIME_SLACK_SECONDS = 600, CLOSE_TO_LIMIT = 0.9;

double round_mem(double bytes)
{
    double step = fmax(16 * MIB, exp2(floor(log2(bytes)) - 3));
    return ceil(bytes / step) * step;
}

double round_seconds(double seconds)
{
    double step = seconds > 8 * 3600 ? 3600 : seconds > 2 * 3600 ? 900 : seconds > 2400 ? 300 : 60;
    return ceil(seconds / step) * step;
}

double node_peak(const struct job_run *run)
{
    if (run->peak_is_exact)
        return run->record.mem_peak;
    return fmax(fmax(run->steps.node_mem, run->record.mem_peak), run->mem_peak.value / run->nodes);
}

double deepest_cut(double polls)
{
    return polls >= 100 ? 16 : polls >= 20 ? 8 : 4;
}

/* A poll misses what comes and goes between two of them, and all of a step that is shorter than
 * that. So the fewer there are, the wider the margin and the smaller the cut. */
static double mem_by_polls(const struct job_run *run, double runs)
{
    double polls = floor(run->elapsed / policy_of(run).poll_seconds);
    if (polls < 2 || (run->elapsed < LEAST_SECONDS && runs < 3) ||
        isnan(run->steps.mem_together + run->mem))
        return strcmp(run->mem_peak.source, "jobstats") ? NAN
                                                        : fmax(2 * node_peak(run), POLLED_FLOOR);
    polls = run->steps.shortest_seconds < policy_of(run).poll_seconds ? 0 : polls * runs;
    double margin = polls >= 100 ? MARGIN : polls >= 20 ? 1.5 : 2;
    return fmax(fmax(margin * node_peak(run), run->mem / run->nodes / deepest_cut(polls)),
                POLLED_FLOOR);
}

double enough_mem(const struct job_run *run, double runs)
{
    const struct record *record = &run->record;
    double bytes = run->peak_is_exact ? fmax(MARGIN * node_peak(run), MEASURED_FLOOR)
                                      : mem_by_polls(run, runs);
    if (isnan(bytes))
        return NAN;
    /* matfit's own job needs its plan, which holds the reserve. */
    bytes = fmax(bytes, record->mem_plan);
    /* An srun with a --mem of its own does not start in less. */
    if (!strstr(run->submit_line, " --mem-per-cpu"))
        bytes = fmax(bytes, run->steps.node_mem_asked);
    return fmax(round_mem(bytes),
                ceil(policy_of(run).least[RESOURCE_MEM] / run->nodes / MIB) * MIB);
}

static double cpus_for_mem(const struct job_run *run)
{
    return run->nodes * ceil(run->mem / run->nodes / policy_of(run).most_mem_per_cpu);
}

/* Slurm hands out whole cores, so one thread more may come with them. */
bool cpus_were_forced(const struct job_run *run)
{
    double forced = cpus_for_mem(run);
    return forced > run->nodes && run->cpus <= 2 * ceil(forced / 2);
}

/* Accounting does not keep a script's --exclusive. It shows as CPUs beyond those asked for and
 * their cores' other threads, where no GPU or memory brought them. */
bool gets_whole_nodes(const struct job_run *run)
{
    const char *option = strstr(run->submit_line, " --exclusive");
    const char *kind = option ? option + strlen(" --exclusive") : "=";
    return policy_of(run).whole_nodes || *kind != '=' || !strncmp(kind, "=topo", 5) ||
           (run->cpus > 2 * run->cpus_asked && !(run->gpus > 0) && !cpus_were_forced(run));
}

double enough_cpus(const struct job_run *run)
{
    if (isnan(run->efficiency[RESOURCE_CPU]) || run->elapsed < LEAST_SECONDS)
        return NAN;
    double cpus = ceil(run->efficiency[RESOURCE_CPU] * run->cpus * MARGIN);
    double least = fmax(policy_of(run).least[RESOURCE_CPU], fmax(run->nodes, 1));
    /* On fewer, it might not end within the longest limit that it may have. */
    double spare_seconds = policy_of(run).most_seconds - run->elapsed;
    least = fmax(least, ceil(run->cpu_seconds.value / (spare_seconds < 1 ? 1 : spare_seconds)));
    return cpus_were_forced(run) ? run->cpus : fmax(cpus, fmax(least, cpus_for_mem(run)));
}

double gpu_mem_share(const struct job_run *run)
{
    return run->gpu_mem_peak.value / run->record.gpu_mem_total;
}

double enough_gpus(const struct job_run *run)
{
    if (isnan(run->efficiency[RESOURCE_GPU]) || run->elapsed < LEAST_SECONDS)
        return NAN;
    double busy = run->efficiency[RESOURCE_GPU];
    double share = busy > 0 ? fmax(busy, gpu_mem_share(run)) : 0;
    return fmax(ceil(share * run->gpus * MARGIN), policy_of(run).least[RESOURCE_GPU]);
}

/* On fewer cores a job takes at most its old time and its CPU time shared among them (Brent). */
static double slowest_seconds(const struct job_run *run, double cpus)
{
    return run->elapsed + (cpus < run->cpus ? run->cpu_seconds.value / cpus : 0);
}

double enough_seconds(const struct job_run *run, double cpus)
{
    const struct record *record = &run->record;
    if (run->number > 1 || record->restart > 0 || record->resumed_at >= 0 || isnan(run->elapsed))
        return NAN;
    double seconds = slowest_seconds(run, cpus);
    return round_seconds(fmax(TIME_MARGIN * seconds, seconds + TIME_SLACK_SECONDS) +
                         fmax(record->reserve_seconds, 0));
}

double safer_seconds(const struct job_run *run, double cpus)
{
    double enough = enough_seconds(run, cpus), longer = fmin(enough, policy_of(run).most_seconds);
    bool is_close = slowest_seconds(run, cpus) > CLOSE_TO_LIMIT * run->time_limit;
    return is_close && enough > 0 && longer > run->time_limit ? longer : NAN;
}
