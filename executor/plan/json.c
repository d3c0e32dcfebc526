/* A plan, for programs. */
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

static void set_integer(json_t *object, const char *key, uint64_t value)
{
    json_object_set_new(object, key, json_integer((json_int_t)value));
}

static void set_real(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_real(value));
}

static void set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, text && *text ? json_string(text) : json_null());
}

static void add_resources(json_t *object, const struct plan *plan)
{
    set_integer(object, "mem_bytes", plan->mem_bytes);
    set_integer(object, "min_mem_bytes", plan->min_mem_bytes);
    set_integer(object, "limit_bytes", plan->limit_bytes);
    set_integer(object, "reserve_bytes", plan->reserve_bytes);
    set_integer(object, "cpus", plan->cpus);
    set_integer(object, "threads_per_core", node_threads(&plan->node_type));
    set_integer(object, "cpus_per_task", node_cpus_per_task(&plan->node_type, plan->cpus));
    set_integer(object, "nodes", plan->nodes);
    set_text(object, "nodes_reason", plan->nodes_reason);
    set_integer(object, "gpus", plan->gpus);
    set_text(object, "device", plan->gpus ? "gpu" : "cpu");
    set_text(object, "gpu_type", plan->gpus ? plan->node_type.gpu_type : NULL);
    set_text(object, "reason", plan->reason);
    set_integer(object, "gpu_mem_bytes", plan->gpu_mem_bytes);
    set_integer(object, "scratch_bytes", plan->scratch_bytes);
    set_integer(object, "output_bytes", plan->fit.output_bytes);
    set_text(object, "partition", plan->node_type.partition);
}

static void add_prediction(json_t *object, const struct plan *plan)
{
    set_integer(object, "chunks", plan->fit.chunks);
    set_text(object, "method", plan->fit.method);
    set_integer(object, "spilled_bytes", plan->fit.spilled_bytes);
    set_real(object, "seconds", plan->seconds);
    set_real(object, "ingest_seconds", plan->ingest_seconds);
    set_real(object, "disk_seconds", plan->fit.disk_seconds);
    set_real(object, "limit_seconds", plan->limit_seconds);
    set_real(object, "disk_bytes", plan->fit.disk_bytes);
    set_real(object, "link_bytes", plan->fit.link_bytes);
    set_real(object, "network_bytes", plan->fit.network_bytes);
    set_real(object, "flops", plan->fit.flops);
    set_real(object, "node_flops", node_flops(plan));
    json_object_set_new(object, "estimated", json_boolean(plan->estimated));
    json_object_set_new(object, "calibrated", json_boolean(plan->calibrated));
}

json_t *plan_json(const struct plan *plan)
{
    const struct job *job = plan->planner.job;
    json_t *object = json_object(), *details = json_object();
    set_text(object, "job", job_name_text(job->spec->job));
    set_integer(object, "rows", job->rows);
    set_integer(object, "cols", job->cols);
    set_text(object, "type", element_name(job->type));
    set_text(object, "hint", plan_hint(plan));
    add_resources(object, plan);
    add_prediction(object, plan);
    if (job->kind->describe)
        job->kind->describe(job, &plan->fit, details);
    json_object_set_new(object, "details", details);
    set_text(object, "peak_phase", plan->arena.peak_phase[SPACE_HOST]);
    json_object_set_new(object, "buffers", buffers_json(&plan->arena));
    json_object_set_new(object, "overheads", overheads_json(plan));
    return object;
}
