#include "report/data.h"

#include "base/sizes.h"
#include "base/status.h"
#include "plan/plan.h"
#include "report/nodes.h"
#include "report/seal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static const char *const STATE_NAMES[] = {[RUN_RUNNING] = "running",
                                          [RUN_DONE] = "done",
                                          [RUN_FAILED] = "failed",
                                          [RUN_STOPPED] = "stopped",
                                          [RUN_REQUEUED] = "requeued"};

void report_data_start(struct report_data *data, const struct report_setup *setup)
{
    memset(data, 0, sizeof *data);
    data->setup = *setup;
    data->started = time(NULL);
    if (getenv("SLURM_JOB_ID"))
        data->slurm = json_pack("{so so}", "job_id", json_text(getenv("SLURM_JOB_ID")), "cluster",
                                json_text(getenv("SLURM_CLUSTER_NAME")));
    measured_start(&data->measured, setup->command);
    if (setup->command) {
        data->measured.cpus = setup->allocation.cpus;
        data->measured.gpu_count = setup->allocation.gpus;
        data->measured.mem_limit = setup->allocation.mem_bytes;
        data->measured.gpus.are_shared = !data->slurm;
    }
}

static double mem_limit(const struct plan *plan)
{
    double given = plan->planner.givens.mem ? (double)plan->planner.givens.mem : NAN;
    return plan->in_slurm ? fmin(given, (double)plan->node_type.mem_bytes) : given;
}

void report_data_plan(struct report_data *data, const struct plan *plan,
                      const struct alternatives *alternatives)
{
    const struct job *job = plan->planner.job;
    json_decref(data->plan);
    json_decref(data->problem);
    data->plan = plan_json(plan);
    double reserve_seconds = plan->planner.spec->resources.reserve_seconds;
    if (reserve_seconds > 0)
        json_set_measure(data->plan, "reserve_seconds", reserve_seconds);
    data->problem = json_pack("{sI sI ss}", "rows", (json_int_t)job->rows, "cols",
                              (json_int_t)job->cols, "type", element_name(job->type));
    data->alternatives = *alternatives;
    data->measured.cpus = plan->cpus;
    data->measured.gpu_count = plan->gpus;
    data->measured.peak_flop_rate = json_number_value(json_object_get(data->plan, "node_flops"));
    data->measured.mem_limit = mem_limit(plan);
    data->setup.allocation = (struct report_allocation){
        plan->in_slurm ? plan->node_type.cpus : plan->cpus,
        plan->in_slurm ? plan->node_type.gpus : plan->gpus, plan->nodes, mem_limit(plan)};
}

void report_data_free(struct report_data *data)
{
    peers_leave(&data->measured.peers);
    tree_free(&data->measured.tree);
    json_decref(data->slurm);
    json_decref(data->nodes);
    json_decref(data->plan);
    json_decref(data->problem);
}

static json_t *progress_json(const struct meter_reading *meter)
{
    return json_pack("{ss? so so so so}", "phase", meter->phase, "fraction",
                     json_measure(meter->fraction >= 0 ? meter->fraction : NAN), "chunk",
                     json_measure(meter->chunks ? (double)meter->chunk : NAN), "chunks",
                     json_measure(meter->chunks ? (double)meter->chunks : NAN), "seconds_left",
                     json_measure(meter->seconds_left >= 0 ? meter->seconds_left : NAN));
}

static json_t *warnings_json(void)
{
    json_t *warnings = json_array();
    for (size_t i = 0; i < warning_count(); i++)
        json_array_append_new(warnings, json_text(warning_text(i)));
    return warnings;
}

static json_t *command_json(char *const *command)
{
    json_t *words = command ? json_array() : json_null();
    for (; command && *command; command++)
        json_array_append_new(words, json_text(*command));
    return words;
}

/* Outside Slurm a command has the cards that it used, and srun's tasks may each see only theirs. */
static json_t *allocation_json(const struct report_data *data, const json_t *measured)
{
    struct report_allocation given = data->setup.allocation;
    if (!given.nodes)
        return json_null();
    int cards = (int)json_array_size(json_object_get(measured, "gpus")) / given.nodes;
    if (data->setup.command && (!data->slurm || cards > given.gpus))
        given.gpus = cards;
    double cpus = json_number_value(json_object_get(measured, "cpus"));
    return json_pack("{so si si so}", "cpus", json_measure(cpus > 0 ? cpus : given.cpus), "gpus",
                     given.gpus, "nodes", given.nodes, "mem_bytes", json_measure(given.mem_bytes));
}

/* What of the job the figures do not cover, or NULL. */
static const char *left_out(const struct report_data *data)
{
    if (data->setup.command && data->measured.tree.had_launcher)
        return "steps";
    return !data->setup.partial && data->measured.peers.were_seen ? "commands"
                                                                  : data->setup.partial;
}

static json_t *or_null(json_t *borrowed)
{
    return borrowed ? json_incref(borrowed) : json_null();
}

char *report_data_text(const struct report_data *data, enum run_state state, int exit_status,
                       json_t *result)
{
    const struct report_setup *setup = &data->setup;
    bool has_message = state != RUN_RUNNING && state != RUN_DONE && failure_message()[0];
    bool resumed = json_number_at(result, "checkpoints.resumed_at") >= 0;
    json_t *measured = measured_json(&data->measured);
    nodes_merge(measured, data->nodes);
    struct utsname system;
    uname(&system);
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"version", json_integer(REPORT_VERSION)},
        {"matfit", json_string(MATFIT_VERSION)},
        {"status", json_string(STATE_NAMES[state])},
        {"exit_code", state == RUN_RUNNING ? json_null() : json_integer(exit_status)},
        {"message", json_text(has_message ? failure_message() : NULL)},
        {"warnings", warnings_json()},
        {"job", json_text(setup->job)},
        {"problem", or_null(data->problem)},
        {"spec", json_text(setup->spec_path)},
        {"command", command_json(setup->command)},
        {"output", json_text(data->output_dir[0] ? data->output_dir : NULL)},
        {"host", json_text(system.nodename)},
        {"pid", json_integer(getpid())},
        {"slurm", or_null(data->slurm)},
        {"started", json_integer(data->started)},
        {"restart", json_integer(setup->restart)},
        {"user_set", json_text(setup->user_set)},
        {"allocation", allocation_json(data, measured)},
        {"partial", json_text(left_out(data))},
        {"progress", progress_json(&data->measured.meter)},
        {"result", result ? json_incref(result) : json_object()},
        {"advice",
         advice_json(&data->alternatives, &data->measured, state == RUN_DONE && !resumed)},
        {"plan", or_null(data->plan)},
        {"measured", measured},
        {SEAL_KEY, json_string(SEAL_BLANK)},
    };
    json_t *report = json_object();
    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_object_set_new(report, members[i].key, members[i].value);
    char *text = json_dumps(report, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
    json_decref(report);
    if (text)
        seal_text(text);
    return text;
}
