#include "plan/sizing.h"

#include "base/sizes.h"
#include "plan/billing.h"
#include "plan/overheads.h"

#include <math.h>

#define NEARLY_AS_FAST 1.10
#define WORTH_SPILLING_BYTES GIB
#define START_SECONDS 0.03
#define FAST_DISK_BYTES 3e9

struct gpu_type node_gpu(const struct site *site, const struct node_type *node_type)
{
    const struct site_partition *partition = site_partition(site, node_type->partition);
    bool named_by_site = !node_type->gpu_type[0] && partition && partition->gpu;
    return site_gpu_type(site, named_by_site ? partition->gpu : node_type->gpu_type);
}

uint64_t gpu_limit(const struct plan *plan)
{
    uint64_t given = plan->planner.givens.gpu_mem;
    struct gpu_type type = node_gpu(plan->planner.site, &plan->node_type);
    if (given && !type.known && !plan->gpu_free_bytes)
        return given;
    /* The driver and error correction take a few percent of a card's nominal size. */
    uint64_t card = plan->gpu_free_bytes ? plan->gpu_free_bytes + CONTEXT_AT_OPEN_BYTES
                                         : type.mem_bytes / 100 * 97;
    return capped(card, given);
}

uint64_t scratch_limit(const struct plan *plan)
{
    bool applies = plan->node_type_index < 0 || plan_uses_tmp_disk(plan);
    return applies && plan->node_type.scratch_bytes ? plan->node_type.scratch_bytes
                                                    : BYTES_TOO_MANY - 1;
}

bool plan_uses_tmp_disk(const struct plan *plan)
{
    return !plan->planner.spec->resources.scratch && !plan->planner.storage.scratch_disk.shared;
}

static struct rates rates_of(struct plan *plan)
{
    const struct site *site = plan->planner.site;
    const struct site_partition *partition = site_partition(site, plan->node_type.partition);
    struct rates rates = partition ? partition->rates : site->rates;
    plan->calibrated = partition ? partition->calibrated : site->calibrated;
    if (plan->assumes_fast_disk && !plan->calibrated)
        rates.input_read_bytes = fmax(rates.input_read_bytes, FAST_DISK_BYTES);
    /* Reading from tmpfs is a copy, which crosses memory twice. */
    if (plan->planner.storage.input_disk.in_memory)
        rates.input_read_bytes =
            fmin(plan->cpus * rates.core_memory_bytes, rates.node_memory_bytes) / 2;
    struct gpu_type gpu = node_gpu(site, &plan->node_type);
    rates.gpu_flops = gpu.flops;
    rates.gpu_single_flops = gpu.single_flops;
    rates.gpu_memory_bytes = gpu.memory_bytes;
    rates.link_bytes = gpu.link_bytes;
    return rates;
}

static struct split split_of(const struct plan *plan)
{
    return (struct split){plan->nodes, NULL, plan->fit.shares_rows, plan->fit.sums_rows};
}

static void lay_out_ingest(struct plan *plan)
{
    arena_init_counting(&plan->arena, plan->gpus > 0);
    inputs_layout(plan->planner.job->inputs, plan->cpus, split_of(plan), &plan->arena);
}

static double ingest_seconds(const struct plan *plan)
{
    const struct rates *rates = &plan->budget.rates;
    double text = inputs_parse_bytes(plan->planner.job->inputs, split_of(plan));
    double written = plan->fit.sums_rows ? 0 : (double)plan->arena.peak[SPACE_SCRATCH];
    double disk = text / rates->input_read_bytes + written / rates->scratch_write_bytes;
    return fmax(text / (rates->core_parse_bytes * plan->cpus), disk);
}

static uint64_t kept_on_host(const struct arena *arena)
{
    uint64_t total = 0;
    for (int i = 0; i < arena->line_count; i++)
        if (arena->lines[i].kept && arena->lines[i].space == SPACE_HOST)
            total = bytes_add(total, arena->lines[i].bytes);
    return total;
}

static void add_up(struct plan *plan)
{
    const uint64_t *peak = plan->arena.peak;
    overheads_list(plan, peak[SPACE_HOST]);
    /* A request has room for a summed table to be read again. A run then plans anew. */
    plan->scratch_bytes =
        plan->fit.sums_rows && plan->node_type_index < 0 ? 0 : peak[SPACE_SCRATCH];
    if (plan->planner.storage.scratch_disk.in_memory && plan->scratch_bytes)
        plan->overheads[plan->overhead_count++] =
            (struct overhead){"scratch files, on tmpfs", SPACE_HOST, plan->scratch_bytes};
    plan->mem_bytes = round_up(bytes_add(peak[SPACE_HOST], overheads_total(plan, SPACE_HOST)), MIB);
    plan->gpu_mem_bytes = bytes_add(peak[SPACE_DEVICE], overheads_total(plan, SPACE_DEVICE));
    plan->arena_limit = peak[SPACE_HOST];
    /* A CUDA context takes about half as long to end as to start. */
    double cuda_seconds =
        plan->gpus ? 1.5 * node_gpu(plan->planner.site, &plan->node_type).start_seconds : 0;
    plan->seconds = START_SECONDS + cuda_seconds + plan->ingest_seconds + plan->fit.seconds;
}

/* Fits the job to an arena of `arena_bytes`, and counts what that takes. */
static void lay_out(struct plan *plan, uint64_t arena_bytes)
{
    const struct job *job = plan->planner.job;
    plan->fit = (struct fit){.cpus = plan->cpus, .gpus = plan->gpus, .nodes = plan->nodes};
    lay_out_ingest(plan);
    overheads_list(plan, 0);
    plan->budget = (struct budget){
        .cpus = plan->cpus,
        .gpus = plan->gpus,
        .nodes = plan->nodes,
        .host_bytes = bytes_less(arena_bytes, kept_on_host(&plan->arena)),
        .device_bytes =
            plan->gpus ? bytes_less(gpu_limit(plan), overheads_total(plan, SPACE_DEVICE)) : 0,
        .rates = rates_of(plan)};
    job->kind->fit(job, &plan->budget, &plan->fit);
    /* What ingest takes then depends on the fit. */
    if (plan->nodes > 1 || plan->fit.sums_rows)
        lay_out_ingest(plan);
    plan->ingest_seconds = ingest_seconds(plan);
    job->kind->layout(job, &plan->fit, &plan->arena);
    add_up(plan);
}

static bool fits_card_and_disk(const struct plan *plan)
{
    return !plan->arena.status && (!plan->gpus || plan->gpu_mem_bytes <= gpu_limit(plan)) &&
           plan->scratch_bytes <= scratch_limit(plan);
}

static bool fits(const struct plan *plan)
{
    return plan->mem_bytes <= plan->limit_bytes && fits_card_and_disk(plan);
}

/* A card waits while its job is short of memory, so the memory saved has to pay for that. */
static bool idles_card(const struct plan *lean, const struct plan *fast)
{
    double slowdown = lean->seconds / fast->seconds;
    return lean->gpus && slowdown > NOTICEABLE_GAIN &&
           gain_pays(slowdown, plan_price(fast) / plan_price(lean));
}

/* The smallest arena that is still within `seconds` and `spilled_bytes`, as the plan is now. */
static void shrink_while(struct plan *plan, double seconds, uint64_t spilled_bytes)
{
    struct plan trial = *plan, fast = *plan;
    uint64_t too_small = 0, enough = plan->arena_limit;
    while (enough - too_small > MIB / 2 + enough / 256) {
        uint64_t middle = (uint64_t)sqrt((double)(too_small + 256 * KIB) * (double)enough);
        lay_out(&trial, middle);
        bool good = fits(&trial) && trial.seconds <= seconds &&
                    trial.fit.spilled_bytes <= spilled_bytes &&
                    (isinf(seconds) || !idles_card(&trial, &fast));
        if (good && trial.mem_bytes <= plan->mem_bytes)
            *plan = trial;
        if (good)
            enough = middle;
        else
            too_small = middle;
    }
}

/* Spilling is the leanest way, unless scratch is memory too. */
void size_leanest(struct plan *plan)
{
    lay_out(plan, 0);

    if (!plan->planner.storage.scratch_disk.in_memory)
        return;
    struct plan resident = *plan;
    resident.limit_bytes = BYTES_TOO_MANY / 2;
    lay_out(&resident, resident.limit_bytes);
    if (!fits(&resident))
        return;
    shrink_while(&resident, INFINITY, resident.fit.spilled_bytes);
    resident.limit_bytes = plan->limit_bytes;
    if (resident.mem_bytes < plan->mem_bytes)
        *plan = resident;
}

bool size_fastest(struct plan *plan)
{
    uint64_t room = overheads_room(plan, plan->limit_bytes);
    lay_out(plan, room);
    /* A kind's fit does not count all memory, such as scratch on tmpfs, so any excess comes off its
     * budget. */
    for (int tries = 0; tries < 4 && room && plan->mem_bytes > plan->limit_bytes; tries++) {
        room = bytes_less(min64(room, plan->arena_limit), plan->mem_bytes - plan->limit_bytes);
        lay_out(plan, room);
    }
    if (!fits(plan))
        size_leanest(plan);
    return fits(plan);
}

/* Whether what the plan spills or reads again crosses the network. */
static bool spills_to_shared(const struct plan *plan, const struct plan *resident)
{
    const struct storage *storage = &plan->planner.storage;
    bool via_scratch = plan->scratch_bytes > resident->scratch_bytes ||
                       plan->planner.job->inputs->matrix.info.parse_bytes;
    return via_scratch ? storage->scratch_disk.shared : storage->input_disk.shared;
}

void size_down(struct plan *plan)
{
    double seconds = plan->seconds * NEARLY_AS_FAST;
    struct plan resident = *plan;
    shrink_while(plan, seconds, BYTES_TOO_MANY);
    if (plan->fit.spilled_bytes && !resident.fit.spilled_bytes) {
        shrink_while(&resident, seconds, 0);
        if (resident.mem_bytes < plan->mem_bytes + WORTH_SPILLING_BYTES ||
            spills_to_shared(plan, &resident))
            *plan = resident;
    }
    /* The run will take the fastest fit in what was asked for, so show that one. */
    struct plan asked = *plan;
    asked.limit_bytes = plan->mem_bytes;
    if (size_fastest(&asked) && asked.mem_bytes == plan->mem_bytes) {
        asked.limit_bytes = plan->limit_bytes;
        *plan = asked;
    }
}
