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
    if (query.cluster && (strchr(query.cluster, ',') || !strcmp(query.cluster, "all")))
        return fail(STATUS_INPUT, "--clusters: a plan is for one cluster; name only that one");
    TRY(cluster_load(&inventory->cluster, &query, site->cache_seconds));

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

static int open_nodes(const struct inventory *inventory, const json_t *group, const char *partition)
{
    const char *tmp = inventory->user->value[OPTION_TMP];
    uint64_t tmp_bytes = 0;
    if (!list_has(record_text(group, "Partitions"), partition) ||
        !constraint_met(inventory->user->value[OPTION_CONSTRAINT],
                        record_text(group, "AvailableFeatures")) ||
        (tmp && size_parse(tmp, &tmp_bytes) &&
         record_number(group, "TmpDisk") * MIB < (double)tmp_bytes))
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
    double mem = (record_number(group, "RealMemory") - record_number(group, "MemSpecLimit")) * MIB;
    double cpus = fmin(record_number(group, "CPUEfctv"), MAX_CPUS);
    struct node_type node_type = {
        .mem_bytes = (uint64_t)at_most(mem, memory_limit(inventory, partition, "MaxMemPerNode")),
        .cpus = (int)at_most(cpus, record_number(partition, "MaxCPUsPerNode")),
        .max_mem_per_cpu = (uint64_t)memory_limit(inventory, partition, "MaxMemPerCPU"),
        .scratch_bytes = (uint64_t)record_number(group, "TmpDisk") * MIB,
        .whole = {.cpus = (int)cpus, .mem_bytes = (uint64_t)mem}};
    snprintf(node_type.partition, NAME_BYTES, "%s", record_text(partition, "PartitionName"));
    return node_type;
}

static struct node_type within_limits(struct node_type node_type, const struct limits *limits,
                                      int nodes)
{
    char typed[2 * NAME_BYTES];
    snprintf(typed, sizeof typed, "gres/gpu:%s", node_type.gpu_type);
    double gpus = fmin(limits_most(limits, "gres/gpu", nodes), limits_most(limits, typed, nodes));
    double seconds = limits_most_seconds(limits);
    node_type.nodes = nodes;
    node_type.gpus = (int)fmin(node_type.gpus, gpus);
    node_type.cpus = (int)fmin(node_type.cpus, limits_most(limits, "cpu", nodes));
    node_type.mem_bytes =
        (uint64_t)fmin((double)node_type.mem_bytes, limits_most(limits, "mem", nodes)) / MIB * MIB;
    node_type.max_seconds = isfinite(seconds) ? seconds : 0;
    return node_type;
}

static bool covers(const struct node_type *a, const struct node_type *b)
{
    return !strcmp(a->partition, b->partition) && !strcmp(a->gpu_type, b->gpu_type) &&
           a->nodes >= b->nodes && a->gpus >= b->gpus && a->cpus >= b->cpus &&
           a->mem_bytes >= b->mem_bytes && a->scratch_bytes >= b->scratch_bytes &&
           !a->scratch_bytes == !b->scratch_bytes;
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
    for (int nodes = (int)min64(given_nodes, most); nodes > 0;
         nodes = nodes < most ? (int)min64(2 * nodes, most) : 0) {
        struct node_type limited = within_limits(*node_type, limits, nodes);
        if (limited.cpus)
            TRY(append_unless_covered(list, limited));
    }
    return STATUS_OK;
}

static int append_group(struct node_types *list, struct node_type node_type, const json_t *group)
{
    struct gpu_count gpus[MAX_GPU_TYPES_OF_NODE] = {0};
    int entries = gres_gpus(record_text(group, "Gres"), gpus, COUNT_OF(gpus));
    for (int i = 0; i < entries; i++)
        node_type.whole.gpus += gpus[i].count;
    for (int i = 0; i < max64(entries, 1); i++) {
        memcpy(node_type.gpu_type, gpus[i].type, NAME_BYTES);
        node_type.gpus = 0;
        for (int j = 0; j < entries; j++)
            node_type.gpus += strcmp(gpus[j].type, gpus[i].type) ? 0 : gpus[j].count;
        TRY(append(list, node_type));
    }
    return STATUS_OK;
}

/* A job on several nodes can take any that are at least as large. */
static int count_equals(const struct node_types *kinds, struct node_type node_type)
{
    int nodes = node_type.nodes = 0;
    for (int i = 0; i < kinds->count; i++) {
        struct node_type other = kinds->items[i];
        if (!node_type.gpus)
            *other.gpu_type = '\0';
        nodes += covers(&other, &node_type) ? other.nodes : 0;
    }
    return nodes;
}

/* Asked for a GPU of no type, Slurm may grant any. */
static void assume_smallest_card(struct node_types *kinds, const struct site *site)
{
    const struct node_type *smallest = NULL;
    for (const struct node_type *each = kinds->items; each < kinds->items + kinds->count; each++)
        if (each->gpus &&
            (!smallest || node_gpu(site, each).mem_bytes < node_gpu(site, smallest).mem_bytes))
            smallest = each;
    for (int i = 0; smallest && i < kinds->count; i++)
        if (kinds->items[i].gpus)
            memmove(kinds->items[i].gpu_type, smallest->gpu_type, NAME_BYTES);
}

int inventory_node_types(const struct inventory *inventory, const json_t *partition,
                         bool with_down_nodes, struct node_types *list)
{
    struct node_types kinds = {0};
    int status = STATUS_OK;
    for (size_t i = 0; !status && i < json_array_size(inventory->cluster.node_groups); i++) {
        const json_t *group = json_array_get(inventory->cluster.node_groups, i);
        struct node_type node_type = node_type_of(inventory, partition, group);
        node_type.nodes = open_nodes(inventory, group, node_type.partition);
        if (node_type.nodes && (with_down_nodes || node_group_in_service(group)))
            status = append_group(&kinds, node_type, group);
    }
    struct gpu_count given;
    if (user_gpus(inventory->user, &given) && !*given.type)
        assume_smallest_card(&kinds, inventory->site);

    struct limits limits = limits_for(&inventory->cluster, partition, inventory->user);
    for (int i = 0; !status && i < kinds.count; i++) {
        struct node_type node_type = kinds.items[i];
        node_type.nodes = count_equals(&kinds, node_type);
        node_type.billing = partition_billing(&inventory->cluster, partition, node_type.gpu_type);
        status =
            append_limited(list, &node_type, &limits, user_count(inventory->user, OPTION_NODES));
    }
    free(kinds.items);
    return status;
}
