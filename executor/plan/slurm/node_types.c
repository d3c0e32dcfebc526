/* From a partition's nodes to the node types that the planner chooses among. */
#include "base/sizes.h"
#include "base/status.h"
#include "plan/billing.h"
#include "plan/sizing.h"
#include "plan/slurm/constraint.h"
#include "plan/slurm/inventory.h"
#include "plan/slurm/node_limits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int open_nodes(const struct inventory *inventory, const json_t *group, const char *partition)
{
    const char *tmp = inventory->user->value[OPTION_TMP];
    uint64_t tmp_bytes = 0;
    if (!list_has(json_text_at(group, "Partitions"), partition))
        return 0;
    if (!node_group_is(group, "Average") &&
        (!constraint_met(inventory->user->value[OPTION_CONSTRAINT],
                         json_text_at(group, "AvailableFeatures")) ||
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

/* For a whole node, Slurm multiplies MaxMemPerCPU by the CPUs of the partition's first node, which
 * may be its smallest. 0 for no limit. */
static double whole_node_memory_limit(const struct inventory *inventory, const json_t *partition)
{
    double cpus = UINT16_MAX;
    for (size_t i = 0; i < json_array_size(inventory->cluster.node_groups); i++) {
        const json_t *group = json_array_get(inventory->cluster.node_groups, i);
        if (list_has(json_text_at(group, "Partitions"), json_text_at(partition, "PartitionName")))
            cpus = fmin(cpus, record_number(group, "CPUEfctv"));
    }
    return cpus * memory_limit(inventory, partition, "MaxMemPerCPU");
}

static struct node_type node_type_of(const struct inventory *inventory, const json_t *partition,
                                     const json_t *group)
{
    int threads = node_group_threads(group);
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
    if (node_type.exclusive)
        node_type.mem_bytes = (uint64_t)at_most((double)node_type.mem_bytes,
                                                whole_node_memory_limit(inventory, partition));
    snprintf(node_type.partition, NAME_BYTES, "%s", json_text_at(partition, "PartitionName"));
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
    struct node_type *items = reallocarray(list->items, list->count + 1, sizeof node_type);
    if (!items)
        return fail_errno(STATUS_SYSTEM, "cannot list the cluster's nodes");
    items[list->count++] = node_type;
    list->items = items;
    return STATUS_OK;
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
    int entries = gres_gpus(json_text_at(group, "Gres"), gpus, COUNT_OF(gpus));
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

/* What all the groups' nodes have, for a job that needs more nodes than are alike. */
static struct node_type common_part(const struct open_group *groups, int count)
{
    struct node_type common = *groups->kinds;
    for (const struct open_group *group = groups + 1; group < groups + count; group++) {
        const struct node_type *other = group->kinds;
        common.nodes += other->nodes;
        common.cpus = (int)min64(common.cpus, other->cpus);
        common.mem_bytes = min64(common.mem_bytes, other->mem_bytes);
        common.max_mem_per_cpu = min64(common.max_mem_per_cpu, other->max_mem_per_cpu);
        common.scratch_bytes = min64(common.scratch_bytes, other->scratch_bytes);
        common.threads = (int)max64(common.threads, other->threads);
        common.threads_asked = (int)min64(common.threads_asked, other->threads_asked);
        common.mem_untracked |= other->mem_untracked;
        common.whole.cpus = (int)min64(common.whole.cpus, other->whole.cpus);
    }
    common.gpus = common.whole.gpus = 0;
    common.gpus_unusable = false;
    *common.gpu_type = '\0';
    return common;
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
    int given_nodes = user_count(inventory->user, OPTION_NODES), most_alike = 0;
    for (const struct open_group *group = groups; group < groups + count; group++)
        for (int i = 0; !status && i < group->count; i++) {
            struct node_type node_type = group->kinds[i];
            node_type.nodes = count_equals(groups, count, node_type);
            most_alike = (int)max64(most_alike, node_type.nodes);
            status = append_limited(list, &node_type, &limits, given_nodes);
        }
    if (!status && count > 1 && most_alike < fmax(given_nodes, limits_least(&limits, "node"))) {
        struct node_type common = common_part(groups, count);
        status = append_limited(list, &common, &limits, given_nodes);
    }
    free(groups);
    return status;
}

/* Whether the plan's request, placed on a node of that kind, would be given more than its limits
 * allow. Only a whole node, or a wider core, gives more than was asked for. */
static bool gives_too_much(struct node_type kind, const struct limits *limits,
                           const struct plan *plan)
{
    struct requested requested = plan_requested(plan);
    int cpus = node_cpus_per_task(&plan->node_type, requested.cpus);
    if ((!kind.exclusive && kind.threads <= plan->node_type.threads) ||
        cpus > node_cpus_per_task(&kind, kind.cpus) || requested.held_gpus > kind.whole.gpus)
        return false;
    struct plan there = *plan;
    there.node_type = within_limits(kind, limits, requested.nodes);
    there.cpus = (int)divide_up(cpus, there.node_type.threads_asked);
    return there.cpus > there.node_type.cpus || plan_max_seconds(&there) < plan->limit_seconds;
}

int inventory_nodes_to_avoid(const struct inventory *inventory, const struct plan *plan,
                             char **host_list)
{
    const json_t *all = inventory->cluster.node_groups;
    const json_t *partition =
        partition_named(inventory->cluster.partitions, plan->node_type.partition);
    struct limits limits = limits_for(&inventory->cluster, partition, inventory->user);
    json_t *names = json_array();
    for (size_t i = 0; !inventory->user->value[OPTION_NODELIST] && i < json_array_size(all); i++) {
        const json_t *group = json_array_get(all, i);
        struct node_type kinds[MAX_GPU_TYPES_OF_NODE];
        int kind = kinds_of(kinds, inventory, node_type_of(inventory, partition, group), group) - 1;
        while (kind && strcmp(kinds[kind].gpu_type, plan->node_type.gpu_type))
            kind--;
        if (open_nodes(inventory, group, plan->node_type.partition) &&
            gives_too_much(kinds[kind], &limits, plan))
            json_array_extend(names, json_object_get(group, "Names"));
    }
    int status =
        query_host_list(&(struct query){.deadline = inventory->deadline}, names, host_list);
    json_decref(names);
    return status;
}
