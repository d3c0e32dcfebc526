#include "plan/slurm/partition_choice.h"

#include "base/duration.h"
#include "base/status.h"
#include "plan/billing.h"
#include "plan/search.h"
#include "plan/slurm/candidates.h"
#include "plan/slurm/trial.h"

#include <math.h>
#include <string.h>

static const double HINT_GAIN = 1.5, HINT_SECONDS = 60;
enum { MAX_ROUTES_TRIED = 8 };

static int check_names(const struct inventory *inventory)
{
    char name[256];
    for (const char *left = named_partitions(inventory); list_next(&left, name, sizeof name);)
        if (!partition_named(inventory->cluster.partitions, name))
            return fail(STATUS_INPUT, "--partition: there is no '%s'; sinfo lists them", name);
    return STATUS_OK;
}

static bool is_for(const struct partition_choice *choice, const char *partition)
{
    return !strcmp(choice->plan.node_type.partition, partition);
}

static bool is_offered(const struct partition_choice *choice)
{
    const struct plan *plan = &choice->plan;
    const struct site_partition *listed =
        site_partition(plan->planner.site, plan->node_type.partition);
    return listed && listed->offered;
}

static int choose(struct partition_choice *choice, const struct candidates *candidates)
{
    TRY(candidates_plan(&choice->plan, candidates, &choice->waits));
    choice->names_partition = !named_partitions(candidates->inventory) && is_offered(choice) &&
                              !is_for(choice, candidates->home);
    return STATUS_OK;
}

/* job_submit may know a partition for a job that fits none of those on offer. */
static int choose_widening(struct partition_choice *choice, struct candidates *candidates)
{
    int status = choose(choice, candidates);
    if (status != STATUS_NO_FIT || candidates->reach == REACH_OPEN)
        return status;
    candidates->reach = REACH_OPEN;
    return choose(choice, candidates);
}

static bool lands_there(const struct partition_choice *choice, struct submit_trial trial)
{
    return trial.outcome == TRIAL_UNANSWERED || is_for(choice, trial.partition);
}

/* True when the request, with its partition named or not, ends up where it was planned for.
 * Otherwise `unnamed` tells what becomes of it without the name. */
static bool find_way(struct partition_choice *choice, const struct inventory *inventory,
                     struct submit_trial *unnamed)
{
    if (choice->names_partition &&
        lands_there(choice, trial_submit(inventory, &choice->plan, true)))
        return true;
    choice->names_partition = false;
    *unnamed = trial_submit(inventory, &choice->plan, false);
    return lands_there(choice, *unnamed);
}

/* Goes from the best plan to the next best until job_submit puts one where it was planned for.
 * Failing that, `choice` is the last one that Slurm accepted, or stays. Returns whether any was. */
static bool follow_routes(struct partition_choice *choice, struct candidates candidates,
                          const char *trusted)
{
    json_t *dropped = json_object();
    candidates.dropped = dropped;
    struct partition_choice next = *choice;
    bool accepted = false;
    for (int i = 0; i < MAX_ROUTES_TRIED; i++) {
        struct submit_trial trial;
        if (is_for(&next, trusted) || find_way(&next, candidates.inventory, &trial)) {
            *choice = next;
            accepted = true;
            break;
        }
        json_object_set_new(dropped, next.plan.node_type.partition, json_true());
        if (trial.outcome == TRIAL_ACCEPTED) {
            *choice = next;
            accepted = true;
            memcpy(candidates.home, trial.partition, NAME_BYTES);
        } else if (trial_smallest(candidates.inventory).outcome != TRIAL_ACCEPTED) {
            break; /* the site wants an option that trials lack, so they tell nothing */
        }
        if (choose_widening(&next, &candidates))
            break;
    }
    failure_clear();
    json_decref(dropped);
    return accepted;
}

/* Sets the home to where job_submit puts the smallest job. */
static int choose_routed(struct partition_choice *choice, struct candidates *usual)
{
    const struct inventory *inventory = usual->inventory;
    enum site_routing routing = inventory->site->routing;
    bool has_job_submit = *json_text_at(inventory->cluster.config, "JobSubmitPlugins");
    if (named_partitions(inventory) || routing == ROUTES_NO_JOB ||
        (routing == ROUTES_UNKNOWN && !has_job_submit))
        return choose(choice, usual);
    /* Where the smallest job stays in the default partition, plans for that need no trial. */
    struct submit_trial smallest = trial_smallest(inventory);
    bool moved = smallest.outcome == TRIAL_ACCEPTED && strcmp(smallest.partition, usual->home);
    const char *trusted = routing == ROUTES_UNKNOWN && !moved && *usual->home ? usual->home : "";
    if (moved)
        memcpy(usual->home, smallest.partition, NAME_BYTES);
    if (!*trusted && (*usual->home || !inventory->site->partition_count))
        usual->reach = REACH_SHOWN;
    struct candidates widened = *usual;
    TRY(choose_widening(choice, &widened));
    bool accepted = follow_routes(choice, widened, trusted);
    if (!accepted && widened.reach != usual->reach && !moved)
        return choose(choice, usual);
    if (!accepted && !choice->names_partition && !is_for(choice, usual->home))
        snprintf(choice->hint, sizeof choice->hint, "if Slurm refuses it, add -p %s",
                 choice->plan.node_type.partition);
    choice->plan.is_routed = !choice->names_partition && !is_for(choice, trusted);
    return STATUS_OK;
}

static int refuse_with_hint(struct candidates candidates)
{
    struct failure_text cause = failure_take();
    struct plan other;
    candidates.reach = REACH_SHOWN;
    bool fits =
        !named_partitions(candidates.inventory) && !candidates_plan(&other, &candidates, NULL);
    failure_clear();
    return fail(STATUS_NO_FIT, "%s%s%s", cause.text, fits ? "; it fits with -p " : "",
                fits ? other.node_type.partition : "");
}

/* In the unit of Slurm's TRES-minutes, to two figures or a whole number. */
static double billed_minutes(const struct plan *plan)
{
    double minutes = plan_billing(plan) * plan->seconds / 60;
    double step = minutes > 0 ? pow(10, fmin(floor(log10(minutes)) - 1, 0)) : 1;
    return round(minutes / step) * step;
}

static void tell_cost_of_move(struct partition_choice *choice, struct candidates candidates)
{
    const struct plan *plan = &choice->plan;
    struct plan at_home;
    char against[2 * NAME_BYTES] = "";
    candidates.reach = REACH_HOME;
    bool fits = !candidates_plan(&at_home, &candidates, NULL);
    if (fits && !choice->names_partition && billed_minutes(&at_home) == billed_minutes(plan))
        return;
    if (fits)
        snprintf(against, sizeof against, ", against %.10g in %s", billed_minutes(&at_home),
                 candidates.home);
    snprintf(choice->cost, sizeof choice->cost, "in %s it costs about %.10g billing-minutes%s",
             plan->node_type.partition, billed_minutes(plan), against);
}

static void look_for_faster(struct partition_choice *choice, struct candidates candidates)
{
    const struct plan *plan = &choice->plan;
    struct plan other;
    candidates.reach = REACH_SHOWN;
    if (plan->seconds > HINT_SECONDS && !candidates_plan(&other, &candidates, NULL) &&
        plan->seconds >= HINT_GAIN * other.seconds && plan->seconds - other.seconds >= HINT_SECONDS)
        snprintf(choice->hint, sizeof choice->hint,
                 "with -p %s about %s, for %.10g billing-minutes against %.10g",
                 other.node_type.partition, duration_text(other.seconds).text,
                 billed_minutes(&other), billed_minutes(plan));
}

int partition_choose(struct partition_choice *choice, const struct inventory *inventory,
                     const struct planner *planner)
{
    *choice = (struct partition_choice){0};
    struct candidates usual = {inventory, planner, .reach = REACH_OFFERED};
    snprintf(usual.home, NAME_BYTES, "%s",
             json_text_at(cluster_default_partition(&inventory->cluster), "PartitionName"));
    TRY(check_names(inventory));
    int status = choose_routed(choice, &usual);
    if (status)
        return status == STATUS_NO_FIT ? refuse_with_hint(usual) : status;
    if (choice->waits)
        warning("the nodes that fit this job are down or draining; it will wait for them");
    inventory_warn_of_guesses(inventory, choice->plan.node_type.partition);
    if (gpu_required(planner) && !choice->plan.gpus)
        warning("this installation cannot use the GPUs asked for, so the job will run on CPUs");
    if (named_partitions(inventory) || *choice->hint)
        return STATUS_OK;
    if (choice->names_partition || (*usual.home && !is_for(choice, usual.home)))
        tell_cost_of_move(choice, usual);
    look_for_faster(choice, usual);
    failure_clear();
    return STATUS_OK;
}

int plan_for_cluster(struct plan *plan, const struct planner *planner)
{
    struct user_options user = {0};
    user_options_read_environment(&user);
    struct inventory inventory;
    struct partition_choice partition_choice;
    int status = inventory_load(&inventory, planner->site, &user);
    if (!status)
        status = partition_choose(&partition_choice, &inventory, planner);
    if (!status)
        *plan = partition_choice.plan;
    inventory_free(&inventory);
    return status;
}
