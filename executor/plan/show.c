/* A plan, for programs and for people. */
#include "base/sizes.h"
#include "plan/plan.h"
#include "plan/sizing.h"
#include "spec/duration.h"

#include <inttypes.h>
#include <string.h>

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
    set_integer(object, "nodes", plan->nodes);
    set_text(object, "nodes_reason", plan->nodes_reason);
    set_integer(object, "gpus", plan->gpus);
    set_text(object, "device", plan->gpus ? "gpu" : "cpu");
    set_text(object, "gpu_type", plan->gpus ? plan->offer.gpu_type : NULL);
    set_text(object, "reason", plan->reason);
    set_integer(object, "gpu_mem_bytes", plan->gpu_mem_bytes);
    set_integer(object, "scratch_bytes", plan->scratch_bytes);
    set_text(object, "partition", plan->offer.partition);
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

static void print_line(FILE *to, const char *phase, const char *name, uint64_t bytes,
                       const char *note)
{
    fprintf(to, "  %-9s %-44s %7s%s\n", phase, name, size_text(bytes).text, note);
}

static void print_space(const struct plan *plan, enum space space, const char *title,
                        uint64_t total, FILE *to)
{
    if (!total)
        return;
    const struct arena *arena = &plan->arena;
    const char *phase = "";
    fprintf(to, "\n%s\n", title);
    for (const struct arena_line *line = arena->lines; line < arena->lines + arena->line_count;
         line++) {
        if (line->space != space || line->place > IN_DEVICE)
            continue;
        print_line(to, strcmp(phase, line->phase) ? line->phase : "", line->name, line->bytes,
                   line->kept ? "  kept" : "");
        phase = line->phase;
    }
    char largest[NAME_BYTES];
    snprintf(largest, sizeof largest, "%s, with what is kept",
             arena->peak_phase[space] ? arena->peak_phase[space] : "none");
    print_line(to, "largest", largest, arena->peak[space], "");
    const char *heading = "overhead";
    for (int i = 0; i < plan->overhead_count; i++)
        if (plan->overheads[i].space == space) {
            print_line(to, heading, plan->overheads[i].name, plan->overheads[i].bytes, "");
            heading = "";
        }
    print_line(to, "total", "", total, "");
}

static void print_device(const struct plan *plan, FILE *to)
{
    if (plan->nodes > 1 || *plan->nodes_reason)
        fprintf(to, "Nodes    %d%s%s%s\n", plan->nodes, plan->nodes > 1 ? ", each as below" : "",
                *plan->nodes_reason ? ": " : "", plan->nodes_reason);
    fprintf(to, "Device   %d CPU%s", plan->cpus, plan->cpus > 1 ? "s" : "");
    struct gpu_type type = offered_gpu(plan->planner.site, &plan->offer);
    if (plan->gpus)
        fprintf(to, " and %d %s%sGPU%s", plan->gpus, type.name, *type.name ? " " : "",
                plan->gpus > 1 ? "s" : "");
    if (plan->gpus && !type.known && !plan->gpu_free_bytes)
        fprintf(to, " (taken to have %s)", size_text(gpu_limit(plan)).text);
    fprintf(to, ": %s\n", plan->reason);
}

static void print_summary(const struct plan *plan, FILE *to)
{
    const struct job *job = plan->planner.job;
    const struct matrix_info *matrix = &job->inputs->matrix.info;
    fprintf(to, "Job      %s of %" PRId64 " x %" PRId64 ", %s", job_name_text(job->spec->job),
            job->rows, job->cols, element_name(job->type));
    if (matrix->sparse)
        fprintf(to, ", %" PRId64 " nonzeros", matrix->nnz);
    fprintf(to, "%s\nMethod   %s\nChunks   %" PRId64 "\n",
            plan->estimated ? " (estimated; the run plans again from the true shape)" : "",
            plan->fit.method, plan->fit.chunks);
    print_device(plan, to);
    fprintf(to, "Memory   %s; it runs in as little as %s\n", size_text(plan->mem_bytes).text,
            size_text(plan->min_mem_bytes).text);
    if (plan->scratch_bytes)
        fprintf(to, "Scratch  %s in %s\n", size_text(plan->scratch_bytes).text,
                plan->planner.storage.scratch);
    else
        fputs("Scratch  none\n", to);
    fprintf(to, "Time     about %s%s\n", duration_text(plan->seconds).text,
            plan->calibrated ? "" : " (uncalibrated: see 'matfit calibrate')");
}

static void print_request(const struct plan *plan, FILE *to)
{
    const struct offer *offer = &plan->offer;
    uint64_t given = plan->planner.givens.mem;
    fputc('\n', to);
    if (*offer->partition)
        fprintf(to, "#SBATCH --partition=%s\n", offer->partition);
    if (plan->nodes > 1)
        fprintf(to, "#SBATCH --nodes=%d --ntasks-per-node=1\n", plan->nodes);
    fprintf(to, "#SBATCH --mem=%" PRId64 "M\n", divide_up(given ? given : plan->mem_bytes, MIB));
    fprintf(to, "#SBATCH --cpus-per-task=%d\n", plan->cpus);
    /* A card's own name is not a gres type. */
    bool typed = *offer->gpu_type && !strchr(offer->gpu_type, ' ');
    if (plan->gpus)
        fprintf(to, "#SBATCH --gres=gpu:%s%s%d\n", typed ? offer->gpu_type : "", typed ? ":" : "",
                plan->gpus);
    fprintf(to, "#SBATCH --time=%s\n", duration_slurm(plan->limit_seconds).text);
    if (plan->scratch_bytes && plan->offer_index >= 0 && offer->scratch_bytes &&
        plan_uses_tmp_disk(plan))
        fprintf(to, "#SBATCH --tmp=%" PRId64 "M\n", divide_up(plan->scratch_bytes, MIB));
}

void plan_print(const struct plan *plan, FILE *to)
{
    print_summary(plan, to);
    print_space(plan, SPACE_HOST, "Host memory", plan->mem_bytes, to);
    print_space(plan, SPACE_DEVICE, "Memory of each GPU", plan->gpu_mem_bytes, to);
    print_space(plan, SPACE_SCRATCH, "Scratch", plan->scratch_bytes, to);
    print_request(plan, to);
}
