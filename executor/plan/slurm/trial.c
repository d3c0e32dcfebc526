#include "plan/slurm/trial.h"

#include "base/duration.h"
#include "base/meter.h"
#include "base/program.h"
#include "base/sizes.h"
#include "base/status.h"
#include "plan/billing.h"
#include "plan/slurm/cache.h"
#include "plan/slurm/request.h"

#include <stdlib.h>
#include <string.h>

static void add_users_own(struct request *request, const struct user_options *user)
{
    static const enum slurm_option kept[] = {OPTION_ACCOUNT, OPTION_CLUSTERS,   OPTION_CONSTRAINT,
                                             OPTION_EXCLUDE, OPTION_EXCLUSIVE,  OPTION_NODELIST,
                                             OPTION_QOS,     OPTION_RESERVATION};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (user->value[kept[i]])
            request_add(request, "--%s=%s", user_option_name(kept[i]), user->value[kept[i]]);
    if (user_threads_per_core(user))
        request_add(request, "--threads-per-core=%d", user_threads_per_core(user));
}

static void add_plan(struct request *request, const struct user_options *user,
                     const struct plan *plan)
{
    const struct node_type *node_type = &plan->node_type;
    struct requested requested = plan_requested(plan);
    struct gpu_count given;
    const char *type = user_gpus(user, &given) ? given.type : node_type->gpu_type;
    request_add(request, "--nodes=%d", (int)max64(requested.nodes, plan->planner.givens.nodes));
    request_add(request, "--ntasks-per-node=1");
    request_add(request, "--cpus-per-task=%d", node_cpus_per_task(node_type, requested.cpus));
    if (!node_type->mem_untracked)
        request_add(request, "--mem=%juM", (uintmax_t)(requested.mem_bytes / MIB));
    if (requested.held_gpus)
        request_add(request, "--gres=gpu:%s%s%d", type, *type ? ":" : "", requested.held_gpus);
    if (user->client != CLIENT_SALLOC || user->value[OPTION_TIME])
        request_add(request, "--time=%s", duration_slurm(plan->limit_seconds).text);
}

static struct submit_trial run(const struct request *request, double seconds)
{
    static const char BEFORE_NAME[] = " in partition ";
    struct submit_trial trial = {.outcome = TRIAL_UNANSWERED};
    struct program_output output = {0};
    if (seconds > 0 && !program_run(&output, (const char *const *)request->words, seconds)) {
        const char *start = strstr(output.errors, " to start at ");
        const char *name = start ? strstr(start, BEFORE_NAME) : NULL;
        if (output.exit_code)
            trial.outcome = TRIAL_REFUSED;
        else if (name && sscanf(name + strlen(BEFORE_NAME), "%63[^, \n]", trial.partition) == 1)
            trial.outcome = TRIAL_ACCEPTED;
    }
    free(output.text);
    failure_clear();
    return trial;
}

struct submit_trial trial_submit(const struct inventory *inventory, const struct plan *plan,
                                 bool names_partition)
{
    const struct user_options *user = inventory->user;
    /* job_submit may route interactive jobs apart. Inside a job, srun would try a step. */
    bool interactive = user->client != CLIENT_SBATCH && !getenv("SLURM_JOB_ID");
    struct request request = {0};
    request_add(&request, interactive ? "srun" : "sbatch");
    request_add(&request, "--test-only");
    add_users_own(&request, user);
    if (plan)
        add_plan(&request, user, plan);
    else
        request_add(&request, "--time=1");
    if (plan && names_partition)
        request_add(&request, "--partition=%s", plan->node_type.partition);
    request_add(&request, interactive ? "true" : "--wrap=true");
    struct submit_trial trial = run(&request, inventory->deadline - meter_now());
    request_free(&request);
    return trial;
}

struct submit_trial trial_smallest(const struct inventory *inventory)
{
    struct request request = {0};
    add_users_own(&request, inventory->user);
    json_t *key = json_pack("[Oi]", inventory->cluster.partitions, inventory->user->client);
    for (int i = request.count; i-- > 0;)
        json_array_append_new(key, json_string(request.words[i]));
    request_free(&request);
    struct submit_trial trial = {.outcome = TRIAL_ACCEPTED};
    json_t *partition = cache_load("route", key, inventory->site->cache_seconds);
    if (json_is_string(partition)) {
        snprintf(trial.partition, NAME_BYTES, "%s", json_string_value(partition));
        trial.outcome = *trial.partition ? TRIAL_ACCEPTED : TRIAL_REFUSED;
    } else if ((trial = trial_submit(inventory, NULL, false)).outcome != TRIAL_UNANSWERED) {
        json_decref(partition);
        cache_store("route", key, partition = json_string(trial.partition));
    }
    json_decref(partition);
    json_decref(key);
    return trial;
}
