#include "plan/slurm/demand.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "plan/search.h"
#include "plan/slurm/array.h"
#include "plan/slurm/partition_choice.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* After this long, an array's remaining, smaller tasks are taken to need no more. */
static const double ARRAY_SECONDS = 1.5;

static void cover(struct demand *demand, const struct plan *plan)
{
    uint64_t given = given_memory(&plan->planner.givens, plan->cpus, plan->gpus);
    demand->mem_bytes = max64(demand->mem_bytes, round_up(given ? given : plan->mem_bytes, MIB));
    if (plan->node_type.scratch_bytes && plan_uses_tmp_disk(plan))
        demand->tmp_bytes = max64(demand->tmp_bytes, round_up(plan->scratch_bytes, MIB));
    demand->nodes = (int)max64(max64(demand->nodes, plan->nodes), 1);
    demand->cpus = (int)max64(demand->cpus, plan->cpus);
    demand->gpus = (int)max64(demand->gpus, plan->gpus);
    demand->seconds = fmax(demand->seconds, plan->seconds);
    demand->limit_seconds = fmax(demand->limit_seconds, plan->limit_seconds);
    demand->estimated |= plan->estimated;
}

static int place_first(struct demand *demand, const struct inventory *inventory,
                       const struct planner *planner)
{
    struct partition_choice partition_choice;
    TRY(partition_choose(&partition_choice, inventory, planner));
    const struct job *job = planner->job;
    demand->node_type = partition_choice.plan.node_type;
    demand->names_partition = partition_choice.leaves_default;
    memcpy(demand->hint, partition_choice.hint, sizeof demand->hint);
    snprintf(demand->job, sizeof demand->job, "%s of %jd x %jd", job_name_text(job->spec->job),
             (intmax_t)job->rows, (intmax_t)job->cols);
    cover(demand, &partition_choice.plan);
    return STATUS_OK;
}

/* All tasks share one request, so the others get the first one's nodes, CPUs and GPUs. */
static int place_beside_first(struct demand *demand, struct planner *planner)
{
    struct node_type node_type = demand->node_type;
    node_type.gpus = planner->givens.gpus = demand->gpus;
    node_type.nodes = planner->givens.nodes = demand->nodes;
    if (!node_type.max_mem_per_cpu)
        planner->givens.cpus = demand->cpus;
    struct plan plan;
    TRY(plan_for_request(&plan, planner, &node_type, 1));
    cover(demand, &plan);
    return STATUS_OK;
}

static int add_job(struct demand *demand, const struct inventory *inventory,
                   const struct spec *spec)
{
    struct givens givens;
    struct inputs inputs = {0};
    struct job job = {0};
    struct planner planner;
    int status = user_givens(inventory->user, &givens);
    if (!status)
        status = inputs_probe(&inputs, spec);
    if (!status)
        status = job_prepare(&job, spec, &inputs, NULL);
    if (!status)
        status = planner_init(&planner, &job, spec, inventory->site, &givens);
    if (!status)
        status = demand->cpus ? place_beside_first(demand, &planner)
                              : place_first(demand, inventory, &planner);
    job_release(&job);
    inputs_close(&inputs);
    return status;
}

static int add_task(struct demand *demand, const struct inventory *inventory,
                    const struct spec *spec, const char *id)
{
    struct spec own;
    TRY(spec_parse(&own, spec->path, spec->text, &(struct spec_substitutions){id, NULL}));
    int status = add_job(demand, inventory, &own);
    spec_free(&own);
    return status;
}

static int add_array(struct demand *demand, const struct inventory *inventory,
                     const struct spec *spec)
{
    struct array array;
    double deadline = meter_now() + ARRAY_SECONDS;
    int status = array_list(&array, inventory->user->value[OPTION_ARRAY], spec->path, spec->text);
    for (int i = 0; !status && i < array.count; i++) {
        status = add_task(demand, inventory, spec, array.tasks[i].id);
        if (i + 1 < array.count && meter_now() > deadline) {
            demand->estimated = true;
            break;
        }
    }
    free(array.tasks);
    return status;
}

/* Limits that depend on the request as a whole. Below a QOS's minimum, a job waits for ever too. */
static void meet_limits(struct demand *demand, const struct inventory *inventory)
{
    const struct node_type *node_type = &demand->node_type;
    struct limits limits = limits_for(
        &inventory->cluster, inventory_partition(inventory, node_type->partition), inventory->user);
    double nodes = demand->nodes;
    demand->cpus = (int)fmax(demand->cpus, ceil(limits_least(&limits, "cpu") / nodes));
    demand->gpus = (int)fmax(demand->gpus, ceil(limits_least(&limits, "gres/gpu") / nodes));
    demand->mem_bytes =
        max64(demand->mem_bytes, round_up((int64_t)(limits_least(&limits, "mem") / nodes), MIB));

    double minutes = limits_most_minutes(&limits, "cpu") / demand->cpus;
    if (demand->gpus)
        minutes = fmin(minutes, limits_most_minutes(&limits, "gres/gpu") / demand->gpus);
    demand->limit_seconds = fmin(demand->limit_seconds, 60 * fmax(floor(minutes / nodes), 1));
}

int demand_derive(struct demand *demand, const struct inventory *inventory, const struct spec *spec)
{
    const char *release = record_text(inventory->cluster.config, "SLURM_VERSION");
    *demand = (struct demand){.tres_separator = strcmp(release, "23.11") < 0 ? ':' : '/'};
    TRY(inventory->user->value[OPTION_ARRAY] ? add_array(demand, inventory, spec)
                                             : add_job(demand, inventory, spec));
    meet_limits(demand, inventory);
    return STATUS_OK;
}
