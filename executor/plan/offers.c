/* Planning a request: everything asked for is paid for, so ask for the least that is fast. */
#include "base/sizes.h"
#include "base/status.h"
#include "plan/shape.h"
#include "plan/sizing.h"
#include "spec/duration.h"

#include <math.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define WORTHWHILE_GAIN 1.5
#define WORTHWHILE_SECONDS 60
/* To meet the user's --time, a smaller gain will do, and the prediction needs a margin. */
#define DEADLINE_GAIN 1.2
#define DEADLINE_MARGIN 1.3

struct candidate {
    struct plan plan;
    bool tried, fits;
};

static uint64_t capped(uint64_t value, uint64_t cap)
{
    return cap && cap < value ? cap : value;
}

static struct offer within_site_caps(const struct site *site, struct offer offer)
{
    const struct site_partition *caps = site_partition(site, offer.partition);
    if (caps) {
        offer.mem_bytes = capped(offer.mem_bytes, caps->max_mem);
        offer.cpus = (int)capped(offer.cpus, caps->max_cpus);
        offer.gpus = (int)capped(offer.gpus, caps->max_gpus);
        if (caps->max_seconds && (!offer.max_seconds || caps->max_seconds < offer.max_seconds))
            offer.max_seconds = caps->max_seconds;
    }
    offer.mem_bytes = capped(offer.mem_bytes, bytes_mul(offer.max_mem_per_cpu, offer.cpus));
    return offer;
}

/* What the user asked for that the offer cannot give, or NULL. */
static const char *unmet_given(const struct planner *planner, const struct offer *offer)
{
    const struct givens *givens = &planner->givens;
    if (givens->gpus > offer->gpus || (gpu_required(planner) && !offer->gpus))
        return givens->gpus > 1 ? "that many GPUs" : "a GPU";
    if (*givens->gpu_type && strcasecmp(givens->gpu_type, offer->gpu_type))
        return "a GPU of that type";
    if (min64(givens->nodes, planner->job->max_nodes) > max64(offer->nodes, 1))
        return "that many nodes";
    if (givens->cpus > offer->cpus)
        return "that many CPUs";
    if (given_memory(givens, (int)max64(givens->cpus, 1), 0) > offer->mem_bytes)
        return "that much memory";
    if (offer->max_seconds && givens->seconds > offer->max_seconds)
        return "that much time";
    return NULL;
}

static void try_cpus(struct candidate *candidate, int cpus)
{
    struct plan *plan = &candidate->plan;
    const struct givens *givens = &plan->planner.givens;
    uint64_t given = given_memory(givens, cpus, plan->gpus), offered = plan->offer.mem_bytes;
    plan->cpus = cpus;
    /* Past MaxMemPerCPU, Slurm would silently add to the CPUs that the user set. */
    plan->limit_bytes =
        given ? given : capped(offered, bytes_mul(plan->offer.max_mem_per_cpu, givens->cpus));
    candidate->fits = size_fastest(plan) && given <= offered;
    candidate->tried = true;
}

static double needed_seconds(const struct plan *plan)
{
    return DEADLINE_MARGIN * plan->seconds + plan->planner.spec->resources.reserve_seconds;
}

static bool outlasts_offer(const struct plan *plan)
{
    return plan->offer.max_seconds && needed_seconds(plan) > plan->offer.max_seconds;
}

static double shortfall(const struct plan *plan)
{
    return fmax((double)plan->mem_bytes / (double)plan->limit_bytes, 1);
}

/* Takes `larger`, that many doublings on, if it pays. Among those that do not fit, keeps the
 * nearest miss. */
static bool upgrade(struct candidate *held, const struct candidate *larger, double doublings)
{
    const struct plan *now = &held->plan, *then = &larger->plan;
    bool pays;
    if (!larger->tried || !held->tried) {
        pays = larger->tried;
    } else if (!larger->fits || !held->fits) {
        pays = larger->fits || (!held->fits && shortfall(then) < shortfall(now));
    } else {
        double gain = pow(now->seconds / then->seconds, 1 / doublings),
               deadline = now->planner.givens.seconds;
        pays = (gain >= WORTHWHILE_GAIN &&
                now->seconds - then->seconds >= WORTHWHILE_SECONDS * fmax(doublings, 1)) ||
               (gain >= DEADLINE_GAIN &&
                (outlasts_offer(now) || (deadline && needed_seconds(now) > deadline))) ||
               (outlasts_offer(now) && !outlasts_offer(then));
    }
    if (pays)
        *held = *larger;
    return pays;
}

static bool worth_hurrying(const struct plan *plan)
{
    return plan->seconds > WORTHWHILE_SECONDS || plan->planner.givens.seconds ||
           outlasts_offer(plan);
}

/* Doubles a count from `least` to `most`. A step that does not pay may lead to one that pays for
 * both, as when the matrix comes to fit in memory. */
static void double_while_it_pays(struct candidate *best, int least, int most,
                                 void (*try_count)(struct candidate *, int))
{
    try_count(best, least);
    struct candidate larger = *best;
    for (int count = least, held = least;
         count < most && (!best->fits || worth_hurrying(&best->plan));) {
        /* More threads only take more memory, unless it is granted by the CPU. */
        if (!best->fits && try_count == try_cpus && !best->plan.planner.givens.mem_per_cpu)
            break;
        count = (int)min64(2 * (int64_t)count, most);
        try_count(&larger, count);
        if (upgrade(best, &larger, log2((double)count / held)))
            held = count;
    }
}

static void try_gpus(struct candidate *best, int gpus)
{
    int given = best->plan.planner.givens.cpus;
    best->plan.gpus = gpus;
    double_while_it_pays(best, given ? given : 1, given ? given : best->plan.offer.cpus, try_cpus);
}

/* On the offer's GPUs if the plan has any. */
static void try_nodes(struct candidate *best, int nodes)
{
    int most = best->plan.gpus ? usable_gpus(&best->plan) : 0;
    best->plan.nodes = nodes;
    double_while_it_pays(best, best->plan.planner.givens.gpus ? most : (int)min64(most, 1), most,
                         try_gpus);
}

/* Cards in order of size, then speed. */
static double card_rank(const struct site *site, const struct offer *offer)
{
    struct gpu_type type = offered_gpu(site, offer);
    return (double)type.mem_bytes + type.flops * 1e-9;
}

static double next_card_rank(const struct site *site, const struct offer *offers, int count,
                             double after)
{
    double next = INFINITY;
    for (int i = 0; i < count; i++)
        if (offers[i].gpus && card_rank(site, &offers[i]) > after)
            next = fmin(next, card_rank(site, &offers[i]));
    return next;
}

/* Tries the offers whose card has that rank; with rank 0, every offer's CPUs. */
static void try_offers(struct candidate *best, const struct planner *planner,
                       const struct offer *offers, int count, double rank)
{
    for (int i = 0; i < count; i++) {
        struct offer offer = within_site_caps(planner->site, offers[i]);
        if (unmet_given(planner, &offer) || (rank && card_rank(planner->site, &offer) != rank))
            continue;
        struct candidate candidate = {
            .plan = {.planner = *planner, .offer = offer, .offer_index = i}};
        candidate.plan.gpus = rank ? usable_gpus(&candidate.plan) : 0;
        if (rank && !candidate.plan.gpus)
            continue;
        int nodes = usable_nodes(&candidate.plan);
        double_while_it_pays(&candidate, planner->givens.nodes ? nodes : 1, nodes, try_nodes);
        upgrade(best, &candidate, 1);
    }
}

/* Weighs one node against several: the fewest that hold what it spills, or else the most. */
static void explain_nodes(struct plan *plan)
{
    int most = usable_nodes(plan);
    if (most == 1 || plan->planner.givens.nodes)
        return;
    struct candidate rival = {.plan = *plan};
    const struct plan *other = &rival.plan;
    try_nodes(&rival, plan->nodes > 1 ? 1 : 2);
    while (plan->nodes == 1 && other->fit.spilled_bytes && other->nodes < most)
        try_nodes(&rival, (int)min64(2 * other->nodes, most));
    if (rival.fits)
        snprintf(plan->nodes_reason, sizeof plan->nodes_reason, "%d would take %s%s%s",
                 other->nodes, duration_text(other->seconds).text,
                 other->fit.spilled_bytes ? " out of core" : "",
                 plan->nodes > 1 ? "" : ", which is not worth them");
    else if (plan->nodes > 1)
        snprintf(plan->nodes_reason, sizeof plan->nodes_reason, "it does not fit on one");
}

static void settle(struct plan *plan, double rival_seconds)
{
    explain_nodes(plan);
    uint64_t given = given_memory(&plan->planner.givens, plan->cpus, plan->gpus);
    if (!given)
        size_down(plan);
    plan_complete(plan, rival_seconds);
    int64_t per_cpu = (int64_t)plan->offer.max_mem_per_cpu;
    if (per_cpu && !plan->planner.givens.mem_per_cpu)
        plan->cpus = (int)max64(plan->cpus, divide_up(given ? given : plan->mem_bytes, per_cpu));
}

static void search(struct candidate *best, const struct planner *planner,
                   const struct offer *offers, int count)
{
    struct candidate on_gpu = {0};
    best->tried = best->fits = false;
    if (!gpu_required(planner))
        try_offers(best, planner, offers, count, 0);
    for (double rank = 0; isfinite(rank = next_card_rank(planner->site, offers, count, rank));)
        try_offers(&on_gpu, planner, offers, count, rank);
    bool rivals = best->fits && on_gpu.fits;
    double cpu_seconds = rivals ? best->plan.seconds : 0;
    double gpu_seconds = rivals ? on_gpu.plan.seconds : 0;
    /* A miss on CPUs names the lower minimum. */
    if (on_gpu.fits || !best->tried)
        upgrade(best, &on_gpu, 1);
    if (best->fits)
        settle(&best->plan, best->plan.gpus ? cpu_seconds : gpu_seconds);
}

static int refuse_givens(const struct planner *planner, const struct offer *offers, int count)
{
    if (!count)
        return fail(STATUS_NO_FIT, "no node is open to this job");
    struct offer roomiest = within_site_caps(planner->site, offers[0]);
    for (int i = 1; i < count; i++) {
        struct offer offer = within_site_caps(planner->site, offers[i]);
        bool by_gpus = gpu_required(planner) && offer.gpus != roomiest.gpus;
        if (by_gpus ? offer.gpus > roomiest.gpus : offer.mem_bytes > roomiest.mem_bytes)
            roomiest = offer;
    }
    return fail(STATUS_NO_FIT,
                "no node open to this job offers %s; the largest, in partition %s, allows %s, "
                "%d CPUs, %d %s%sGPUs and %s",
                unmet_given(planner, &roomiest), roomiest.partition,
                size_text(roomiest.mem_bytes).text, roomiest.cpus, roomiest.gpus, roomiest.gpu_type,
                *roomiest.gpu_type ? " " : "",
                roomiest.max_seconds ? duration_text(roomiest.max_seconds).text : "any time");
}

int plan_for_offers(struct plan *plan, const struct planner *planner, const struct offer *offers,
                    int count)
{
    TRY(check_givens(planner));
    struct candidate best;
    search(&best, planner, offers, count);
    if (!best.tried)
        return refuse_givens(planner, offers, count);
    *plan = best.plan;
    if (best.fits)
        return STATUS_OK;
    plan_complete(plan, 0);
    const struct givens *givens = &planner->givens;
    char limit[2 * NAME_BYTES];
    if (given_memory(givens, plan->cpus, plan->gpus))
        snprintf(limit, sizeof limit, "%s is",
                 givens->mem ? givens->mem_source : "the memory given");
    else
        snprintf(limit, sizeof limit, "the most it can have %s%s is",
                 *plan->offer.partition ? "in partition " : "on a node", plan->offer.partition);
    return plan_refuse(plan, limit);
}

bool plan_what_if(struct plan *other, const struct plan *plan, const struct givens *givens)
{
    struct planner planner = plan->planner;
    planner.givens = *givens;
    planner.givens.nodes = plan->nodes;
    struct offer offer = {
        .mem_bytes = BYTES_TOO_MANY / 2,
        .cpus = (int)max64(max64(plan->offer.cpus, givens->cpus), sysconf(_SC_NPROCESSORS_ONLN)),
        .gpus = (int)max64(plan->offer.gpus, givens->gpus),
        .nodes = plan->nodes};
    memcpy(offer.partition, plan->offer.partition, NAME_BYTES);
    memcpy(offer.gpu_type, *givens->gpu_type ? givens->gpu_type : plan->offer.gpu_type, NAME_BYTES);
    struct candidate best;
    search(&best, &planner, &offer, 1);
    if (best.fits)
        *other = best.plan;
    return best.fits;
}
