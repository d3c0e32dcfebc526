/* A plan, for people. */
#include "base/duration.h"
#include "base/json.h"
#include "base/sizes.h"
#include "plan/plan.h"
#include "plan/sizing.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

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
    int threads = node_threads(&plan->node_type);
    fprintf(to, "Device   %d %s%s", plan->cpus, threads > 1 ? "core" : "CPU",
            plan->cpus > 1 ? "s" : "");
    if (threads > 1)
        fprintf(to, " of %d threads", threads);
    struct gpu_type type = node_gpu(plan->planner.site, &plan->node_type);
    if (plan->gpus)
        fprintf(to, " and %d %s%sGPU%s", plan->gpus, type.name, *type.name ? " " : "",
                plan->gpus > 1 ? "s" : "");
    if (plan->gpus && !type.known && !plan->gpu_free_bytes)
        fprintf(to, " (taken to have %s)", size_text(gpu_limit(plan)).text);
    fprintf(to, ": %s\n", plan->reason);
}

static void print_disks(const struct plan *plan, FILE *to)
{
    if (plan->scratch_bytes)
        fprintf(to, "Scratch  %s in %s\n", size_text(plan->scratch_bytes).text,
                plan->planner.storage.scratch);
    else
        fputs("Scratch  none\n", to);
    if (!plan->fit.output_bytes)
        return;
    const char *folder = plan->planner.spec->output.dir;
    uint64_t free_bytes = file_system_of(folder).free_bytes;
    fprintf(to, "Output   %s of factors in %s", size_text(plan->fit.output_bytes).text, folder);
    if (free_bytes < plan->fit.output_bytes)
        fprintf(to, ", which has only %s free", size_text(free_bytes).text);
    fputc('\n', to);
}

static void print_traffic(const struct fit *fit, FILE *to)
{
    const struct {
        double bytes;
        const char *where;
    } ways[] = {
        {fit->disk_bytes, "disk"}, {fit->link_bytes, "GPU links"}, {fit->network_bytes, "network"}};
    bool any = false;
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        if (ways[i].bytes >= 1) {
            fprintf(to, "%s%s %s", any ? ", " : "Traffic  ", ways[i].where,
                    size_text((uint64_t)fmin(ways[i].bytes, (double)BYTES_TOO_MANY)).text);
            any = true;
        }
    if (any)
        fputc('\n', to);
}

static void print_fill(const struct plan *plan, FILE *to)
{
    const struct job *job = plan->planner.job;
    json_t *details = json_object();
    if (job->kind->describe)
        job->kind->describe(job, &plan->fit, details);
    const char *analysis = json_string_value(json_object_get(details, "analysis"));
    const char *ordering = json_string_value(json_object_get(details, "ordering"));
    if (analysis)
        fprintf(to,
                "Ordering %s (%s)\nFill     %lld nonzeros, %.2g flops, largest front %lld x %lld\n",
                ordering ? ordering : "not yet chosen", analysis,
                json_integer_at(details, "factor_nnz"),
                json_number_value(json_object_get(details, "factor_flops")),
                json_integer_at(details, "largest_front_rows"),
                json_integer_at(details, "largest_front_cols"));
    json_decref(details);
}

const char *plan_hint(const struct plan *plan)
{
    const struct job *job = plan->planner.job;
    const struct input *matrix = &job->inputs->matrix;
    bool is_widened =
        matrix->present && !element_is_double(matrix->info.type) && element_is_double(job->type);
    return is_widened && job->spec->precision == PRECISION_DOUBLE && !job->spec->factors
               ? "the matrix fits single precision: 'precision: single' halves its memory, and "
                 "gives about 7 digits"
               : NULL;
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
    print_fill(plan, to);
    print_device(plan, to);
    fprintf(to, "Memory   %s; it runs in as little as %s\n", size_text(plan->mem_bytes).text,
            size_text(plan->min_mem_bytes).text);
    print_disks(plan, to);
    print_traffic(&plan->fit, to);
    fprintf(to, "Time     about %s%s\n", duration_text(plan->seconds).text,
            plan->calibrated ? "" : " (uncalibrated: see 'matfit calibrate')");
    if (plan_hint(plan))
        fprintf(to, "Hint     %s\n", plan_hint(plan));
}

static void print_request(const struct plan *plan, FILE *to)
{
    const struct node_type *node_type = &plan->node_type;
    uint64_t given = plan->planner.givens.mem;
    fputc('\n', to);
    if (*node_type->partition && !plan->is_routed)
        fprintf(to, "#SBATCH --partition=%s\n", node_type->partition);
    if (plan->nodes > 1)
        fprintf(to, "#SBATCH --nodes=%d --ntasks-per-node=1\n", plan->nodes);
    if (!node_type->mem_untracked)
        fprintf(to, "#SBATCH --mem=%" PRId64 "M\n",
                divide_up(given ? given : plan->mem_bytes, MIB));
    fprintf(to, "#SBATCH --cpus-per-task=%d\n", node_cpus_per_task(node_type, plan->cpus));
    /* A card's own name is not a gres type. */
    bool typed = *node_type->gpu_type && !strchr(node_type->gpu_type, ' ');
    if (plan->gpus)
        fprintf(to, "#SBATCH --gres=gpu:%s%s%d\n", typed ? node_type->gpu_type : "",
                typed ? ":" : "", plan->gpus);
    fprintf(to, "#SBATCH --time=%s\n", duration_slurm(plan->limit_seconds).text);
    if (plan->scratch_bytes && plan->node_type_index >= 0 && node_type->scratch_bytes &&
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
