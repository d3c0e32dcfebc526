#include "plan/slurm/inventory.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/slurm_text.h"
#include "base/status.h"
#include "plan/sizing.h"
#include "plan/slurm/constraint.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* So that a silent controller is named before the planning time as a whole runs out. */
static const double QUERY_SHARE = 0.7;

static int read_reservation(struct inventory *inventory, const struct query *query,
                            const char *name)
{
    json_t *records;
    int status = query_records(query, "reservation", name, "Nodes,PartitionName", &records);
    inventory->reservation = json_incref(json_array_get(records, 0));
    json_decref(records);
    return status;
}

int inventory_load(struct inventory *inventory, const struct site *site,
                   const struct user_options *user)
{
    *inventory = (struct inventory){.site = site, .user = user};
    struct query query = {user->value[OPTION_CLUSTERS],
                          meter_now() + QUERY_SHARE * site->planning_seconds};
    inventory->deadline = query.deadline;
    if (query.cluster && (strchr(query.cluster, ',') || !strcmp(query.cluster, "all")))
        return fail(STATUS_INPUT, "--clusters: a plan is for one cluster; name only that one");
    TRY(cluster_load(&inventory->cluster, &query, site->nodes, site->cache_seconds));
    inventory->least_capability = cuda_least_capability();

    const char *reservation = user->value[OPTION_RESERVATION];
    if (reservation && !strchr(reservation, ','))
        TRY(read_reservation(inventory, &query, reservation));
    const char *only = user->value[OPTION_NODELIST], *excluded = user->value[OPTION_EXCLUDE];
    if (!only)
        only = record_text(inventory->reservation, "Nodes");
    if (*only)
        TRY(query_hosts(&query, only, &inventory->only_hosts));
    if (user->value[OPTION_NODELIST] &&
        json_object_size(inventory->only_hosts) < (size_t)user_count(user, OPTION_NODES)) {
        json_decref(inventory->only_hosts); /* Slurm adds nodes of its own choice */
        inventory->only_hosts = NULL;
    }
    return excluded ? query_hosts(&query, excluded, &inventory->excluded_hosts) : STATUS_OK;
}

void inventory_free(struct inventory *inventory)
{
    cluster_free(&inventory->cluster);
    json_decref(inventory->only_hosts);
    json_decref(inventory->excluded_hosts);
    json_decref(inventory->reservation);
}

const json_t *inventory_partition(const struct inventory *inventory, const char *name)
{
    const json_t *all = inventory->cluster.partitions;
    for (size_t i = 0; i < json_array_size(all); i++)
        if (!strcmp(record_text(json_array_get(all, i), "PartitionName"), name))
            return json_array_get(all, i);
    return NULL;
}

static int threads_of(const json_t *group)
{
    return (int)fmin(fmax(record_number(group, "ThreadsPerCore"), 1), MAX_CPUS);
}

static bool in_any(const json_t *group, const char *partitions)
{
    char name[256];
    while (list_next(&partitions, name, sizeof name))
        if (list_has(record_text(group, "Partitions"), name))
            return true;
    return false;
}

int inventory_threads(const struct inventory *inventory, const char *partition)
{
    int threads = 0;
    for (size_t i = 0; i < json_array_size(inventory->cluster.node_groups); i++) {
        const json_t *group = json_array_get(inventory->cluster.node_groups, i);
        if (!in_any(group, partition) && !in_any(group, inventory->user->value[OPTION_PARTITION]))
            continue;
        if (node_group_is(group, "Average") || (threads && threads != threads_of(group)))
            return 0;
        threads = threads_of(group);
    }
    return threads;
}

void inventory_warn_of_guesses(const struct inventory *inventory, const char *partition)
{
    for (size_t i = 0; i < json_array_size(inventory->cluster.node_groups); i++) {
        const json_t *group = json_array_get(inventory->cluster.node_groups, i);
        bool is_average = node_group_is(group, "Average");
        if (in_any(group, partition) && (is_average || !record_number(group, "RealMemory"))) {
            warning("%s; an admin can list the nodes with 'matfit site init'",
                    is_average ? "Slurm hides its nodes, so this plan is for an average one"
                               : "Slurm does not know its nodes' memory, so 1G a core is assumed");
            return;
        }
    }
}

static int open_nodes(const struct inventory *inventory, const json_t *group, const char *partition)
{
    const char *tmp = inventory->user->value[OPTION_TMP];
    uint64_t tmp_bytes = 0;
    if (!list_has(record_text(group, "Partitions"), partition))
        return 0;
    if (!node_group_is(group, "Average") &&
        (!constraint_met(inventory->user->value[OPTION_CONSTRAINT],
                         record_text(group, "AvailableFeatures")) ||
         (tmp && size_parse(tmp, &tmp_bytes) &&
          record_number(group, "TmpDisk") * MIB < (double)tmp_bytes)))
        return 0;
    const json_t *names = json_object_get(group, "Names");
    int count = 0;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        count += (!inventory->only_hosts || json_object_get(inventory->only_hosts, name)) &&
                 !json_object_get(inventory->excluded_hosts, name);
    }
    return count;
}

/* A partition's memory limit, of either kind, replaces the cluster's. */
static double memory_limit(const struct inventory *inventory, const json_t *partition,
                           const char *key)
{
    bool has_own =
        record_number(partition, "MaxMemPerNode") || record_number(partition, "MaxMemPerCPU");
    return record_number(has_own ? partition : inventory->cluster.config, key) * MIB;
}

static double at_most(double amount, double limit_or_zero)
{
    return limit_or_zero ? fmin(amount, limit_or_zero) : amount;
}

static struct node_type node_type_of(const struct inventory *inventory, const json_t *partition,
                                     const json_t *group)
{
    int threads = threads_of(group);
    int asked = (int)at_most(threads, user_threads_per_core(inventory->user));
    double cores = fmin(floor(record_number(group, "CPUEfctv") / threads), MAX_CPUS);
    double mem = (record_number(group, "RealMemory") - record_number(group, "MemSpecLimit")) * MIB;
    if (mem <= 0)
        mem = cores * GIB;
    struct node_type node_type = {
        .mem_bytes = (uint64_t)at_most(mem, memory_limit(inventory, partition, "MaxMemPerNode")),
        .cpus = (int)at_most(cores, record_number(partition, "MaxCPUsPerNode") / threads),
        .max_mem_per_cpu = (uint64_t)memory_limit(inventory, partition, "MaxMemPerCPU") * asked,
        .scratch_bytes = (uint64_t)record_number(group, "TmpDisk") * MIB,
        .threads = threads,
        .threads_asked = asked,
        .exclusive = partition_is_exclusive(partition) || user_wants_whole_nodes(inventory->user),
        .mem_untracked = node_group_is(group, "MemoryUnset"),
        .whole = {.cpus = (int)cores, .mem_bytes = (uint64_t)mem}};
    snprintf(node_type.partition, NAME_BYTES, "%s", record_text(partition, "PartitionName"));
    return node_type;
}

/* A limit of 0 allows nothing, where a node type's 0 stands for no limit. */
static double as_limit(double amount)
{
    return isfinite(amount) ? fmax(amount, 0.5) : 0;
}

static void add_job_totals(struct node_type *node_type, const struct limits *limits,
                           const char *typed_gpu)
{
    static const char *const NAMES[TRES_COUNT] = {[TRES_CPU] = "cpu",
                                                  [TRES_MEM] = "mem",
                                                  [TRES_GPU] = "gres/gpu",
                                                  [TRES_NODE] = "node",
                                                  [TRES_BILLING] = "billing"};
    for (int i = 0; i < TRES_COUNT; i++) {
        const char *also = i == TRES_GPU ? typed_gpu : NAMES[i];
        node_type->max_minutes[i] = as_limit(
            fmin(limits_most_minutes(limits, NAMES[i]), limits_most_minutes(limits, also)));
        node_type->least[i] = fmax(limits_least(limits, NAMES[i]), limits_least(limits, also));
    }
    node_type->max_billing = as_limit(limits_most(limits, "billing", 1));
}

/* With no CPUs when no job can run on that many such nodes. */
static struct node_type within_limits(struct node_type node_type, const struct limits *limits,
                                      int nodes)
{
    char typed[2 * NAME_BYTES];
    snprintf(typed, sizeof typed, "gres/gpu:%s", node_type.gpu_type);
    double gpus = fmin(limits_most(limits, "gres/gpu", nodes), limits_most(limits, typed, nodes));
    double cpus = limits_most(limits, "cpu", nodes);
    /* Under CR_CPU a job can have part of a core, which is all that such a limit allows. */
    if (cpus < node_type.threads && !node_type.exclusive &&
        strcasestr(record_text(limits->cluster->config, "SelectTypeParameters"), "CR_CPU")) {
        node_type.max_mem_per_cpu /= node_type.threads_asked;
        node_type.threads = node_type.threads_asked = node_type.cpus = 1;
    }
    double cores = cpus / node_type.threads;
    double seconds = limits_most_seconds(limits);
    bool too_large = node_type.exclusive &&
                     (fmin(cores, node_type.cpus) < node_type.whole.cpus || gpus < node_type.gpus ||
                      limits_most(limits, "gres/gpu", nodes) < node_type.whole.gpus);
    add_job_totals(&node_type, limits, typed);
    node_type.nodes = nodes;
    node_type.gpus = (int)fmin(node_type.gpus, gpus);
    node_type.cpus = (int)fmin(node_type.cpus, cores);
    node_type.mem_bytes =
        (uint64_t)fmin((double)node_type.mem_bytes, limits_most(limits, "mem", nodes)) / MIB * MIB;
    node_type.max_seconds = isfinite(seconds) ? seconds : 0;
    if (too_large || (node_type.least[TRES_GPU] && !node_type.gpus))
        node_type.cpus = 0;
    return node_type;
}

static bool is_at_least(const struct node_type *a, const struct node_type *b)
{
    return !strcmp(a->partition, b->partition) && !strcmp(a->gpu_type, b->gpu_type) &&
           a->nodes >= b->nodes && a->gpus >= b->gpus && a->cpus >= b->cpus &&
           a->mem_bytes >= b->mem_bytes && a->scratch_bytes >= b->scratch_bytes &&
           !a->scratch_bytes == !b->scratch_bytes && a->threads == b->threads &&
           a->mem_untracked == b->mem_untracked;
}

/* Whether `a` makes `b` needless. A smaller exclusive node costs less, and so is never needless. */
static bool covers(const struct node_type *a, const struct node_type *b)
{
    return is_at_least(a, b) && a->whole.gpus == b->whole.gpus &&
           (!a->exclusive || a->whole.cpus == b->whole.cpus);
}

static int append(struct node_types *list, struct node_type node_type)
{
    struct node_type *items = reallocarray(list->items, list->count + 1, sizeof node_type);
    if (!items)
        return fail_errno(STATUS_SYSTEM, "cannot list the cluster's nodes");
    items[list->count++] = node_type;
    list->items = items;
    return STATUS_OK;
}

static int append_unless_covered(struct node_types *list, struct node_type node_type)
{
    for (int i = 0; i < list->count; i++) {
        if (covers(&list->items[i], &node_type))
            return STATUS_OK;
        if (covers(&node_type, &list->items[i])) {
            list->items[i] = node_type;
            return STATUS_OK;
        }
    }
    return append(list, node_type);
}

/* Limits on a whole job leave less to each node as nodes are added. */
static int append_limited(struct node_types *list, const struct node_type *node_type,
                          const struct limits *limits, int given_nodes)
{
    int most = (int)fmin(node_type->nodes, limits_most_nodes(limits));
    int least = (int)limits_least(limits, "node");
    for (int nodes = (int)min64(max64(given_nodes, least), most); nodes > 0 && nodes >= least;
         nodes = nodes < most ? (int)min64(2 * nodes, most) : 0) {
        struct node_type limited = within_limits(*node_type, limits, nodes);
        if (limited.cpus)
            TRY(append_unless_covered(list, limited));
    }
    return STATUS_OK;
}

/* One for each GPU type of the group's nodes; returns how many. */
static int kinds_of(struct node_type kinds[MAX_GPU_TYPES_OF_NODE],
                    const struct inventory *inventory, struct node_type node_type,
                    const json_t *group)
{
    struct gpu_count gpus[MAX_GPU_TYPES_OF_NODE] = {0};
    int entries = gres_gpus(record_text(group, "Gres"), gpus, COUNT_OF(gpus));
    for (int i = 0; i < entries; i++)
        node_type.whole.gpus += gpus[i].count;
    for (int i = 0; i < max64(entries, 1); i++) {
        kinds[i] = node_type;
        memcpy(kinds[i].gpu_type, gpus[i].type, NAME_BYTES);
        for (int j = 0; j < entries; j++)
            kinds[i].gpus += strcmp(gpus[j].type, gpus[i].type) ? 0 : gpus[j].count;
        kinds[i].gpus_unusable =
            kinds[i].gpus &&
            !gpu_type_is_usable(node_gpu(inventory->site, &kinds[i]), inventory->least_capability);
    }
    return (int)max64(entries, 1);
}

/* A group of nodes that is open to the job. */
struct open_group {
    struct node_type kinds[MAX_GPU_TYPES_OF_NODE];
    int count;
};

/* A job on several nodes can take any that are at least as large. */
static int count_equals(const struct open_group *groups, int count, struct node_type node_type)
{
    int nodes = node_type.nodes = 0;
    for (const struct open_group *group = groups; group < groups + count; group++)
        for (int i = 0; i < group->count; i++) {
            struct node_type other = group->kinds[i];
            if (!node_type.gpus)
                *other.gpu_type = '\0';
            if (is_at_least(&other, &node_type)) {
                nodes += other.nodes;
                break;
            }
        }
    return nodes;
}

static bool is_smaller_card(const struct site *site, const struct node_type *a,
                            const struct node_type *b)
{
    if (a->gpus_unusable != b->gpus_unusable)
        return b->gpus_unusable;
    return node_gpu(site, a).mem_bytes < node_gpu(site, b).mem_bytes;
}

/* Asked for GPUs of no type, Slurm may grant any, and mix those of a node. */
static void assume_smallest_card(struct open_group *groups, int count, const struct site *site)
{
    struct node_type smallest = {0};
    for (const struct open_group *group = groups; group < groups + count; group++)
        for (const struct node_type *each = group->kinds; each < group->kinds + group->count;
             each++)
            if (each->gpus && (!smallest.gpus || is_smaller_card(site, each, &smallest)))
                smallest = *each;
    for (struct open_group *group = groups; group < groups + count; group++)
        if (group->kinds->gpus) {
            memcpy(group->kinds->gpu_type, smallest.gpu_type, NAME_BYTES);
            group->kinds->gpus_unusable = smallest.gpus_unusable;
            group->kinds->gpus = group->kinds->whole.gpus;
            group->count = 1;
        }
}

int inventory_node_types(const struct inventory *inventory, const json_t *partition,
                         bool with_down_nodes, struct node_types *list)
{
    const json_t *all = inventory->cluster.node_groups;
    struct open_group *groups = calloc(json_array_size(all) + 1, sizeof *groups);
    if (!groups)
        return fail_errno(STATUS_SYSTEM, "cannot list the cluster's nodes");
    int count = 0, status = STATUS_OK;
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *group = json_array_get(all, i);
        struct node_type node_type = node_type_of(inventory, partition, group);
        node_type.nodes = open_nodes(inventory, group, node_type.partition);
        if (node_type.nodes && (with_down_nodes || !node_group_is(group, "Down"))) {
            groups[count].count = kinds_of(groups[count].kinds, inventory, node_type, group);
            count++;
        }
    }
    struct gpu_count given;
    if (user_gpus(inventory->user, &given) && !*given.type)
        assume_smallest_card(groups, count, inventory->site);

    struct limits limits = limits_for(&inventory->cluster, partition, inventory->user);
    for (const struct open_group *group = groups; group < groups + count; group++)
        for (int i = 0; !status && i < group->count; i++) {
            struct node_type node_type = group->kinds[i];
            node_type.nodes = count_equals(groups, count, node_type);
            node_type.billing =
                partition_billing(&inventory->cluster, partition, node_type.gpu_type);
            status = append_limited(list, &node_type, &limits,
                                    user_count(inventory->user, OPTION_NODES));
        }
    free(groups);
    return status;
}
