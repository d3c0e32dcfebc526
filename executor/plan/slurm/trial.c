#include "plan/slurm/trial.h"

#include "base/duration.h"
#include "base/meter.h"
#include "base/program.h"
#include "base/sizes.h"
#include "base/status.h"
#include "plan/billing.h"
#include "plan/slurm/cache.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct words {
    char *items[OPTION_COUNT];
    int count;
};

PRINTF_LIKE(2) static void add(struct words *words, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&words->items[words->count++], format, arguments) < 0)
        abort();
    va_end(arguments);
}

static void add_users_own(struct words *words, const struct user_options *user)
{
    static const enum slurm_option kept[] = {OPTION_ACCOUNT, OPTION_CLUSTERS,   OPTION_CONSTRAINT,
                                             OPTION_EXCLUDE, OPTION_EXCLUSIVE,  OPTION_NODELIST,
                                             OPTION_QOS,     OPTION_RESERVATION};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (user->value[kept[i]])
            add(words, "--%s=%s", user_option_name(kept[i]), user->value[kept[i]]);
    if (user_threads_per_core(user))
        add(words, "--threads-per-core=%d", user_threads_per_core(user));
}

static void add_plan(struct words *words, const struct user_options *user, const struct plan *plan)
{
    const struct node_type *node_type = &plan->node_type;
    struct requested requested = plan_requested(plan);
    struct gpu_count given;
    const char *type = user_gpus(user, &given) ? given.type : node_type->gpu_type;
    add(words, "--nodes=%d", (int)max64(requested.nodes, plan->planner.givens.nodes));
    add(words, "--ntasks-per-node=1");
    add(words, "--cpus-per-task=%d", node_cpus_per_task(node_type, requested.cpus));
    if (!node_type->mem_untracked)
        add(words, "--mem=%juM", (uintmax_t)(requested.mem_bytes / MIB));
    if (requested.held_gpus)
        add(words, "--gres=gpu:%s%s%d", type, *type ? ":" : "", requested.held_gpus);
    if (user->client != CLIENT_SALLOC || user->value[OPTION_TIME])
        add(words, "--time=%s", duration_slurm(plan->limit_seconds).text);
}

static struct submit_trial run(const struct words *words, double seconds)
{
    static const char BEFORE_NAME[] = " in partition ";
    struct submit_trial trial = {.outcome = TRIAL_UNANSWERED};
    struct program_output output = {0};
    if (seconds > 0 && !program_run(&output, (const char *const *)words->items, seconds)) {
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
    struct words words = {0};
    add(&words, interactive ? "srun" : "sbatch");
    add(&words, "--test-only");
    add_users_own(&words, user);
    if (plan)
        add_plan(&words, user, plan);
    else
        add(&words, "--time=1");
    if (plan && names_partition)
        add(&words, "--partition=%s", plan->node_type.partition);
    add(&words, interactive ? "true" : "--wrap=true");
    struct submit_trial trial = run(&words, inventory->deadline - meter_now());
    while (words.count)
        free(words.items[--words.count]);
    return trial;
}

struct submit_trial trial_smallest(const struct inventory *inventory)
{
    struct words words = {0};
    add_users_own(&words, inventory->user);
    json_t *key = json_pack("[Oi]", inventory->cluster.partitions, inventory->user->client);
    while (words.count--) {
        json_array_append_new(key, json_string(words.items[words.count]));
        free(words.items[words.count]);
    }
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
