#include "plan/search.h"

#include "base/duration.h"
#include "base/module.h"
#include "base/sizes.h"
#include "base/status.h"
#include "plan/billing.h"
#include "plan/sizing.h"

#include <inttypes.h>
#include <math.h>

#define CALIBRATED_TIME_FACTOR 2
#define UNCALIBRATED_TIME_FACTOR 4
#define ESTIMATE_TIME_FACTOR 1.5
/* A slow start, and the early warning that lets a job checkpoint. */
#define TIME_MARGIN_SECONDS 300

uint64_t given_memory(const struct givens *givens, int cpus, int gpus)
{
    if (givens->mem)
        return givens->mem;
    return givens->mem_per_cpu ? bytes_mul(givens->mem_per_cpu, cpus)
                               : bytes_mul(givens->mem_per_gpu, max64(gpus, givens->gpus));
}

bool gpu_required(const struct planner *planner)
{
    const struct givens *givens = &planner->givens;
    return planner->job->max_gpus && givens->device != DEVICE_CPU &&
           (givens->device == DEVICE_GPU || givens->gpus);
}

int check_givens(const struct planner *planner)
{
    if (planner->givens.device == DEVICE_GPU && !planner->job->max_gpus)
        return fail(STATUS_INPUT, "%s: this %s job runs only on CPUs; use device auto or cpu",
                    planner->spec->path, job_name_text(planner->spec->job));
    if (planner->spec->resources.nodes > planner->job->max_nodes)
        return fail(STATUS_INPUT,
                    "%s: resources.nodes is %d, but this %s job can use only %d; remove it",
                    planner->spec->path, planner->spec->resources.nodes,
                    job_name_text(planner->spec->job), planner->job->max_nodes);
    return STATUS_OK;
}

int usable_gpus(const struct plan *plan)
{
    const struct planner *planner = &plan->planner;
    int64_t count = min64(min64(plan->node_type.gpus, planner->job->max_gpus), MAX_DEVICES);
    if (planner->givens.device == DEVICE_CPU || plan->node_type.gpus_unusable)
        return 0;
    if (planner->givens.gpus)
        count = min64(count, planner->givens.gpus);
    return (int)(node_gpu(planner->site, &plan->node_type).is_slice ? min64(count, 1) : count);
}

int usable_nodes(const struct plan *plan)
{
    if (plan->node_type_index < 0 ? plan->node_type.nodes < 2 || !module_is_installed(RANKS_MODULE)
                                  : !plan->planner.site->multi_node)
        return 1;
    int64_t count = min64(plan->node_type.nodes, plan->planner.job->max_nodes);
    int given = plan->planner.givens.nodes;
    return (int)max64(given ? min64(count, given) : count, 1);
}

static uint64_t least_memory(const struct plan *plan, int gpus)
{
    struct plan lean = *plan;
    lean.cpus = plan->planner.givens.cpus ? plan->fit.cpus : 1;
    lean.gpus = gpus;
    size_leanest(&lean);
    return min64(lean.mem_bytes, plan->mem_bytes);
}

/* Of a job that starts again through scratch, when the sums of its table do not serve. */
static double second_reading_seconds(const struct plan *plan)
{
    struct job job = *plan->planner.job;
    struct inputs inputs = *job.inputs;
    struct plan again = *plan;
    inputs.needs_rows = true;
    job.inputs = &inputs;
    again.planner.job = &job;
    again.limit_bytes = plan->mem_bytes;
    size_fastest(&again);
    return again.seconds;
}

static double time_limit(const struct plan *plan)
{
    const struct planner *planner = &plan->planner;
    if (planner->givens.seconds)
        return planner->givens.seconds;
    double factor = planner->site->time_factor;
    if (!factor)
        factor = plan->calibrated ? CALIBRATED_TIME_FACTOR : UNCALIBRATED_TIME_FACTOR;
    if (plan->estimated)
        factor *= ESTIMATE_TIME_FACTOR;
    double longest = plan->seconds + (plan->fit.sums_rows ? second_reading_seconds(plan) : 0);
    double seconds =
        factor * longest + TIME_MARGIN_SECONDS + planner->spec->resources.reserve_seconds;
    seconds = 60 * ceil(seconds / 60);
    return fmin(fmax(seconds, planner->givens.min_seconds), plan_max_seconds(plan));
}

static const char *fixed_reason(const struct plan *plan)
{
    const struct planner *planner = &plan->planner;
    if (gpu_required(planner))
        return "a GPU was asked for";
    if (planner->givens.device == DEVICE_CPU)
        return "the CPU was asked for";
    if (!planner->job->max_gpus)
        return "this kind of job has no GPU path";
    if (plan->gpus)
        return plan->in_slurm ? "the job was granted a GPU" : "it does not fit without a GPU";
    if (plan->node_type.gpus_unusable)
        return "this installation cannot use the node's GPUs";
    return plan->node_type.gpus ? "it does not fit with a GPU" : "no GPU is available";
}

static void explain_device(struct plan *plan, double other_seconds)
{
    if (!other_seconds)
        snprintf(plan->reason, sizeof plan->reason, "%s", fixed_reason(plan));
    else
        snprintf(plan->reason, sizeof plan->reason,
                 plan->gpus ? "CPUs alone would take %s"
                            : "a GPU would take %s, which is not worth one",
                 duration_text(other_seconds).text);
}

void plan_complete(struct plan *plan, double other_seconds)
{
    const struct job *job = plan->planner.job;
    plan->estimated =
        job->estimated || job->inputs->matrix.info.estimated || job->inputs->target.info.estimated;
    plan->min_mem_bytes = least_memory(plan, plan->gpus);
    if (plan->gpus && !gpu_required(&plan->planner))
        plan->min_mem_bytes = min64(plan->min_mem_bytes, least_memory(plan, 0));
    plan->limit_seconds = time_limit(plan);
    explain_device(plan, other_seconds);
}

static const char *gpu_limit_source(const struct plan *plan)
{
    if (gpu_limit(plan) == plan->planner.givens.gpu_mem)
        return "--gpu-mem is";
    return plan->gpu_free_bytes || node_gpu(plan->planner.site, &plan->node_type).known
               ? "the card has room for"
               : "without its type, or resources.gpu_mem, a card is taken to have";
}

int plan_refuse(const struct plan *plan, const char *limit)
{
    const struct job *job = plan->planner.job;
    const struct storage *storage = &plan->planner.storage;
    char what[128];
    snprintf(what, sizeof what, "%s of %" PRId64 " x %" PRId64 " needs at least",
             job_name_text(job->spec->job), job->rows, job->cols);
    if (plan->arena.status)
        return plan->arena.status;
    if (plan->mem_bytes > plan->limit_bytes)
        return fail(STATUS_NO_FIT, "%s %s, and %s %s%s", what, size_text(plan->mem_bytes).text,
                    limit, size_text(plan->limit_bytes).text,
                    storage->scratch_disk.in_memory && plan->scratch_bytes
                        ? "; its scratch folder is in memory, so set resources.scratch to a disk"
                        : "");
    if (plan->gpus && plan->gpu_mem_bytes > gpu_limit(plan))
        return fail(STATUS_NO_FIT, "%s %s on a GPU, and %s %s", what,
                    size_text(plan->gpu_mem_bytes).text, gpu_limit_source(plan),
                    size_text(gpu_limit(plan)).text);
    return fail(STATUS_NO_FIT,
                "%s %s of scratch, and %s has room for %s; set resources.scratch to a larger "
                "folder, or give it more memory",
                what, size_text(plan->scratch_bytes).text,
                plan->node_type_index < 0 ? storage->scratch : "the nodes' TmpDisk",
                size_text(scratch_limit(plan)).text);
}
