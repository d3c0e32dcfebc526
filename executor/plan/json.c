/* A plan, for programs. */
#include "base/sizes.h"
#include "plan/plan.h"

static const char *const SPACE_NAMES[] = {"host", "device", "scratch"};

static json_t *buffers_json(const struct arena *arena)
{
    json_t *list = json_array();
    for (const struct arena_line *line = arena->lines; line < arena->lines + arena->line_count;
         line++) {
        json_t *entry =
            json_pack("{ss ss ss sI sb sb}", "name", line->name, "phase", line->phase, "space",
                      SPACE_NAMES[line->space], "bytes", (json_int_t)line->bytes, "kept",
                      line->kept, "bound", line->outside);
        if (line->space == SPACE_DEVICE)
            json_object_set_new(entry, "device", json_integer(line->place - IN_DEVICE));
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *overheads_json(const struct plan *plan)
{
    json_t *list = json_array();
    for (const struct overhead *line = plan->overheads;
         line < plan->overheads + plan->overhead_count; line++)
        json_array_append_new(list, json_pack("{ss ss sI}", "name", line->name, "space",
                                              SPACE_NAMES[line->space], "bytes",
                                              (json_int_t)line->bytes));
    return list;
}

static double node_flops(const struct plan *plan)
{
    const struct rates *rates = &plan->budget.rates;
    bool is_double = element_is_double(plan->planner.job->type);
    if (plan->gpus)
        return plan->gpus * (is_double ? rates->gpu_flops : rates->gpu_single_flops);
    return plan->fit.cpus * rates->core_flops * (is_double ? 1 : 2);
}

static json_t *text_or_null(const char *text)
{
    return text && *text ? json_string(text) : json_null();
}

json_t *plan_json(const struct plan *plan)
{
    const struct job *job = plan->planner.job;
    const struct node_type *node_type = &plan->node_type;
    json_t *object = json_object(), *details = json_object();
    if (job->kind->describe)
        job->kind->describe(job, &plan->fit, details);
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"job", json_string(job_name_text(job->spec->job))},
        {"rows", json_integer(job->rows)},
        {"cols", json_integer(job->cols)},
        {"type", json_string(element_name(job->type))},
        {"hint", text_or_null(plan_hint(plan))},
        {"mem_bytes", json_integer(plan->mem_bytes)},
        {"min_mem_bytes", json_integer(plan->min_mem_bytes)},
        {"limit_bytes", json_integer(plan->limit_bytes)},
        {"reserve_bytes", json_integer(plan->reserve_bytes)},
        {"cpus", json_integer(plan->cpus)},
        {"threads_per_core", json_integer(node_threads(node_type))},
        {"cpus_per_task", json_integer(node_cpus_per_task(node_type, plan->cpus))},
        {"nodes", json_integer(plan->nodes)},
        {"nodes_reason", text_or_null(plan->nodes_reason)},
        {"gpus", json_integer(plan->gpus)},
        {"device", json_string(plan->gpus ? "gpu" : "cpu")},
        {"gpu_type", text_or_null(plan->gpus ? node_type->gpu_type : NULL)},
        {"reason", text_or_null(plan->reason)},
        {"gpu_mem_bytes", json_integer(plan->gpu_mem_bytes)},
        {"scratch_bytes", json_integer(plan->scratch_bytes)},
        {"output_bytes", json_integer(plan->fit.output_bytes)},
        {"partition", text_or_null(node_type->partition)},
        {"chunks", json_integer(plan->fit.chunks)},
        {"method", text_or_null(plan->fit.method)},
        {"spilled_bytes", json_integer(plan->fit.spilled_bytes)},
        {"seconds", json_real(plan->seconds)},
        {"ingest_seconds", json_real(plan->ingest_seconds)},
        {"disk_seconds", json_real(plan->fit.disk_seconds)},
        {"limit_seconds", json_real(plan->limit_seconds)},
        {"disk_bytes", json_real(plan->fit.disk_bytes)},
        {"link_bytes", json_real(plan->fit.link_bytes)},
        {"network_bytes", json_real(plan->fit.network_bytes)},
        {"flops", json_real(plan->fit.flops)},
        {"node_flops", json_real(node_flops(plan))},
        {"estimated", json_boolean(plan->estimated)},
        {"calibrated", json_boolean(plan->calibrated)},
        {"details", details},
        {"peak_phase", text_or_null(plan->arena.peak_phase[SPACE_HOST])},
        {"buffers", buffers_json(&plan->arena)},
        {"overheads", overheads_json(plan)},
    };
    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_object_set_new(object, members[i].key, members[i].value);
    return object;
}
