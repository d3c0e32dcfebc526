#include "plan/tradeoff.h"

#include "plan/billing.h"

#include <math.h>

#define WORTHWHILE_GAIN 1.5
#define WORTHWHILE_SECONDS 60
/* To meet the user's --time, a smaller gain will do. */
#define DEADLINE_GAIN 1.2

static double needed_seconds(const struct plan *plan)
{
    return DEADLINE_MARGIN * plan->seconds + plan->planner.spec->resources.reserve_seconds;
}

static bool exceeds_max_time(const struct plan *plan)
{
    return needed_seconds(plan) > plan_max_seconds(plan);
}

double minutes_margin(const struct plan *plan)
{
    double seconds = plan_max_seconds(plan);
    return seconds == plan->node_type.max_seconds ? INFINITY : seconds / plan->seconds;
}

/* Whether the two differ only in what is cheap beside a card, or is granted in any case. */
static bool is_cheap_step(const struct plan *now, const struct plan *then)
{
    return now->node_type_index == then->node_type_index && now->nodes == then->nodes &&
           (now->node_type.exclusive || (now->gpus && now->gpus == then->gpus));
}

static bool step_pays(const struct plan *now, const struct plan *then, double doublings)
{
    double whole_gain = now->seconds / then->seconds, gain = pow(whole_gain, 1 / doublings);
    double deadline = now->planner.givens.seconds;
    bool worth_price = gain_pays(whole_gain, plan_price(then) / plan_price(now));
    if (exceeds_max_time(now) && !exceeds_max_time(then))
        return true;
    if (!deadline && minutes_margin(then) < fmin(minutes_margin(now), MINUTES_MARGIN))
        return false;
    if (gain >= DEADLINE_GAIN &&
        (exceeds_max_time(now) || (deadline && needed_seconds(now) > deadline)))
        return true;
    if (is_cheap_step(now, then))
        return worth_price && whole_gain >= NOTICEABLE_GAIN;
    return worth_price && gain >= WORTHWHILE_GAIN &&
           now->seconds - then->seconds >= WORTHWHILE_SECONDS * fmax(doublings, 1);
}

/* Whether `plan` spares the job a larger node that it would get all of. */
static bool spares_whole_node(const struct plan *plan, const struct plan *other)
{
    const struct node_type *own = &plan->node_type, *whole = &other->node_type;
    return whole->exclusive && (!own->exclusive || own->whole.cpus < whole->whole.cpus) &&
           plan_price(plan) < plan_price(other);
}

bool worth_more_resources(const struct plan *plan)
{
    return plan->seconds > WORTHWHILE_SECONDS || plan->planner.givens.seconds || plan->gpus ||
           exceeds_max_time(plan);
}

bool plan_pays(const struct plan *now, const struct plan *then, double doublings)
{
    return spares_whole_node(then, now) ? !step_pays(then, now, doublings)
                                        : step_pays(now, then, doublings);
}
