#include "plan/slurm/demand.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "plan/billing.h"
#include "plan/slurm/array.h"
#include "plan/slurm/partition_choice.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* After this long, an array's remaining, smaller tasks are taken to need no more. */
static const double ARRAY_SECONDS = 1.5;

static void cover(struct demand *demand, const struct plan *plan)
{
    struct requested requested = plan_requested(plan);
    demand->mem_bytes = max64(demand->mem_bytes, requested.mem_bytes);
    if (plan->node_type.scratch_bytes && plan_uses_tmp_disk(plan))
        demand->tmp_bytes = max64(demand->tmp_bytes, round_up(plan->scratch_bytes, MIB));
    demand->nodes = (int)max64(demand->nodes, requested.nodes);
    demand->cpus = (int)max64(demand->cpus, requested.cpus);
    demand->gpus = (int)max64(demand->gpus, requested.gpus);
    demand->seconds = fmax(demand->seconds, plan->seconds);
    demand->max_seconds = fmin(demand->max_seconds, plan_max_seconds(plan));
    demand->limit_seconds = fmax(demand->limit_seconds, plan->limit_seconds);
    demand->limit_seconds = fmin(demand->limit_seconds, demand->max_seconds);
    demand->estimated |= plan->estimated;
}

static int place_first(struct demand *demand, const struct inventory *inventory,
                       const struct planner *planner)
{
    struct partition_choice partition_choice;
    TRY(partition_choose(&partition_choice, inventory, planner));
    const struct job *job = planner->job;
    demand->node_type = partition_choice.plan.node_type;
    demand->threads = inventory_threads(inventory, demand->node_type.partition);
    demand->names_partition = partition_choice.names_partition;
    memcpy(demand->cost, partition_choice.cost, sizeof demand->cost);
    memcpy(demand->hint, partition_choice.hint, sizeof demand->hint);
    snprintf(demand->job, sizeof demand->job, "%s of %jd x %jd", job_name_text(job->spec->job),
             (intmax_t)job->rows, (intmax_t)job->cols);
    cover(demand, &partition_choice.plan);
    char *avoided;
    int status = inventory_nodes_to_avoid(inventory, &partition_choice.plan, &avoided);
    if (!status && strlen(avoided) < sizeof demand->avoided)
        snprintf(demand->avoided, sizeof demand->avoided, "%s", avoided);
    free(avoided);
    return status;
}

/* All tasks share one request, so the others get the first one's nodes, CPUs and GPUs. */
static int place_beside_first(struct demand *demand, struct planner *planner)
{
    struct node_type node_type = demand->node_type;
    node_type.gpus = planner->givens.gpus = demand->gpus;
    node_type.nodes = planner->givens.nodes = demand->nodes;
    if (!node_type.max_mem_per_cpu && !planner->givens.cpus)
        planner->givens.cpus = demand->cpus;
    if (node_type.gpus_unusable)
        planner->givens.device = DEVICE_CPU;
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
    int status = user_givens(inventory->user, &givens);
    if (!status)
        status = inputs_probe(&inputs, spec);
    if (!status)
        status = job_prepare(&job, spec, &inputs, NULL);
    if (!status) {
        struct planner planner = planner_for(&job, spec, inventory->site, &givens);
        status = demand->cpus ? place_beside_first(demand, &planner)
                              : place_first(demand, inventory, &planner);
    }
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

int demand_derive(struct demand *demand, const struct inventory *inventory, const struct spec *spec)
{
    const char *release = json_text_at(inventory->cluster.config, "SLURM_VERSION");
    *demand = (struct demand){.max_seconds = INFINITY,
                              .tres_separator = strcmp(release, "23.11") < 0 ? ':' : '/'};
    return inventory->user->value[OPTION_ARRAY] ? add_array(demand, inventory, spec)
                                                : add_job(demand, inventory, spec);
}
