#include "plan/plan.h"
#include "base/sizes.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/opened_inputs.h"
#include "cli/options.h"
#include "plan/slurm/partition_choice.h"

#include <limits.h>
#include <string.h>

/* Stands in for a cluster's node when this machine cannot take the job. */
#define LARGE_NODE_MEM (512 * GIB)
enum place { ANY_PLACE, HERE, LARGE_NODE };
enum { LARGE_NODE_CPUS = 64, LARGE_NODE_GPUS = 8 };

static int plan_for_large_node(struct plan *plan, const struct planner *planner)
{
    const struct givens *givens = &planner->givens;
    const struct site *site = planner->site;
    struct node_type node = {.mem_bytes = max64(LARGE_NODE_MEM, (int64_t)givens->mem),
                             .cpus = (int)max64(LARGE_NODE_CPUS, givens->cpus),
                             .nodes = givens->nodes};
    bool uses_site_types = site->gpu_type_count && !*givens->gpu_type;
    if (uses_site_types || givens->gpus || givens->device == DEVICE_GPU)
        node.gpus = (int)max64(LARGE_NODE_GPUS, givens->gpus);
    struct node_type node_types[SITE_LIST_MAX];
    int count = uses_site_types ? site->gpu_type_count : 1;
    for (int i = 0; i < count; i++) {
        node_types[i] = node;
        snprintf(node_types[i].gpu_type, NAME_BYTES, "%s",
                 uses_site_types ? site->gpu_types[i].name : givens->gpu_type);
    }
    return plan_for_request(plan, planner, node_types, count);
}

static bool asks_beyond(const struct planner *planner, const struct allocation *here)
{
    const struct givens *givens = &planner->givens;
    bool gpu_wanted = givens->gpus || givens->device == DEVICE_GPU;
    bool site_has_gpus = planner->site->gpu_type_count && givens->device != DEVICE_CPU;
    return givens->mem > here->mem_bytes || givens->nodes > 1 ||
           ((gpu_wanted || site_has_gpus) && !here->gpus);
}

/* Sets `basis` to what the plan was made for. */
static int choose_plan(struct plan *plan, const struct planner *planner, enum place place,
                       const char **basis)
{
    static const char large_node[] = "a large node, not this machine";
    *basis = large_node;
    if (place == LARGE_NODE)
        return plan_for_large_node(plan, planner);
    struct allocation here;
    allocation_read(&here);
    if (here.in_slurm && place != HERE && allocation_is_salloc_shell())
        allocation_ask_gpus(&here);
    bool only_here = place == HERE || here.in_slurm;
    if (!only_here && cluster_present()) {
        *basis = "the cluster";
        int status = plan_for_cluster(plan, planner);
        if (status != STATUS_SYSTEM)
            return status;
        warning("%s; planning without the cluster", failure_message());
        failure_clear();
    }
    *basis = here.in_slurm ? "this Slurm job" : "this machine";
    if (only_here || !asks_beyond(planner, &here)) {
        int status = plan_for_allocation(plan, planner, &here);
        if (only_here || status != STATUS_NO_FIT)
            return status;
        failure_clear();
    }
    *basis = large_node;
    return plan_for_large_node(plan, planner);
}

static int show_plan(const struct planner *planner, bool as_json, enum place place)
{
    struct plan plan;
    const char *basis;
    TRY(choose_plan(&plan, planner, place, &basis));
    if (!as_json) {
        printf("Plan for %s\n\n", basis);
        plan_print(&plan, stdout);
        return STATUS_OK;
    }
    json_t *object = plan_json(&plan);
    json_object_set_new(object, "planned_for", json_string(basis));
    json_dumpf(object, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(object);
    return STATUS_OK;
}

static int read_spec(struct spec *spec, struct options *options)
{
    char **words = options->operands;
    options->spec.is_for_plan = true;
    for (enum job_name job = 0; options->operand_count > 1 && JOB_NAME_TEXTS[job]; job++)
        if (!strcmp(words[0], JOB_NAME_TEXTS[job]))
            return spec_for_shape(spec, options->spec, job, words + 1, options->operand_count - 1);
    if (options->operand_count > 1)
        return fail(STATUS_INPUT, "plan: unexpected argument '%s'; see 'matfit plan --help'",
                    words[1]);
    TRY(spec_source_name(&options->spec, words[0]));
    return spec_read(spec, &options->spec);
}

static int plan_main(int argc, char **argv)
{
    bool as_json = false, here = false, large = false;
    const char *nodes = NULL;
    const struct own_option own[] = {{"json", &as_json, NULL},
                                     {"here", &here, NULL},
                                     {"large", &large, NULL},
                                     {"nodes", NULL, &nodes},
                                     {0}};
    struct options options;
    TRY(options_parse(&options, argc, argv,
                      (struct syntax){own, TAKES_RESOURCES | TAKES_SPEC, 1, INT_MAX}));
    if (here && large)
        return fail(STATUS_INPUT, "--here contradicts --large; remove one of them");
    if (nodes)
        TRY(option_count("--nodes", nodes, MAX_NODES, &options.givens.nodes));
    struct spec spec;
    TRY(read_spec(&spec, &options));

    struct site site;
    struct inputs inputs = {0};
    struct job job = {0};
    int status = site_load(&site, options.site);
    if (!status)
        status = inputs_probe(&inputs, &spec);
    if (!status)
        status = job_prepare(&job, &spec, &inputs, NULL);
    if (!status) {
        struct planner planner = planner_for(&job, &spec, &site, &options.givens);
        status = show_plan(&planner, as_json, here ? HERE : large ? LARGE_NODE : ANY_PLACE);
    }
    job_release(&job);
    inputs_close(&inputs);
    site_free(&site);
    spec_free(&spec);
    return status;
}

const struct command plan_command = {
    "show what a job needs, where every byte goes, and the #SBATCH lines",
    "Usage: matfit plan SPEC [OPTION...]\n"
    "       matfit plan lu|qr|multilogreg KEY=VALUE... [OPTION...]\n\n"
    "Shows every buffer and overhead of a job, its chunks, scratch and time, and the Slurm\n"
    "request. It plans for the cluster when there is one, else for this machine, or for a large\n"
    "node when this machine cannot take the job. It needs no GPU.\n\n"
    "SPEC may be -, for stdin. The second form needs no file, only a shape: rows, cols, nnz if "
    "the\n"
    "matrix is sparse, dtype, format, and rhs for the right-hand sides or classes for the "
    "labels.\n\n"
    "Options:\n"
    "  --json           print JSON\n"
    "  --nodes N        nodes to use\n"
    "  --large          plan for nodes of 64 cores and 512G, whatever is at hand\n"
    "  --here           plan for this machine, as 'matfit run' would\n" SPEC_OPTIONS_HELP
        RESOURCE_OPTIONS_HELP "\nExamples:\n"
    "  matfit plan job.yaml\n"
    "  matfit plan qr rows=2e8 cols=50\n"
    "  matfit plan job.yaml --mem 2G --cpus 8\n"
    "  matfit plan job.yaml --gpus a100:1 --json\n",
    plan_main};
