#include "plan/slurm/market.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "plan/sizing.h"
#include "plan/slurm/constraint.h"
#include "plan/slurm/tres.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* So that a silent controller is named before the planning time as a whole runs out. */
static const double QUERY_SHARE = 0.7;

static int read_reservation(struct market *market, const struct query *query, const char *name)
{
    json_t *records;
    int status = query_records(query, "reservation", name, "Nodes,PartitionName", &records);
    market->reservation = json_incref(json_array_get(records, 0));
    json_decref(records);
    return status;
}

int market_open(struct market *market, const struct site *site, const struct user_options *user)
{
    *market = (struct market){.site = site, .user = user};
    struct query query = {user->value[OPTION_CLUSTERS],
                          meter_now() + QUERY_SHARE * site->planning_seconds};
    if (query.cluster && (strchr(query.cluster, ',') || !strcmp(query.cluster, "all")))
        return fail(STATUS_INPUT, "--clusters: a plan is for one cluster; name only that one");
    TRY(cluster_load(&market->cluster, &query, site->cache_seconds));

    const char *reservation = user->value[OPTION_RESERVATION];
    if (reservation && !strchr(reservation, ','))
        TRY(read_reservation(market, &query, reservation));
    const char *only = user->value[OPTION_NODELIST], *excluded = user->value[OPTION_EXCLUDE];
    if (!only)
        only = record_text(market->reservation, "Nodes");
    if (*only)
        TRY(query_hosts(&query, only, &market->only_hosts));
    if (user->value[OPTION_NODELIST] &&
        json_object_size(market->only_hosts) < (size_t)user_count(user, OPTION_NODES)) {
        json_decref(market->only_hosts); /* Slurm adds nodes of its own choice */
        market->only_hosts = NULL;
    }
    return excluded ? query_hosts(&query, excluded, &market->excluded_hosts) : STATUS_OK;
}

void market_close(struct market *market)
{
    cluster_free(&market->cluster);
    json_decref(market->only_hosts);
    json_decref(market->excluded_hosts);
    json_decref(market->reservation);
}

const json_t *market_partition(const struct market *market, const char *name)
{
    const json_t *all = market->cluster.partitions;
    for (size_t i = 0; i < json_array_size(all); i++)
        if (!strcmp(record_text(json_array_get(all, i), "PartitionName"), name))
            return json_array_get(all, i);
    return NULL;
}

static int open_nodes(const struct market *market, const json_t *shape, const char *partition)
{
    const char *tmp = market->user->value[OPTION_TMP];
    uint64_t tmp_bytes = 0;
    if (!list_has(record_text(shape, "Partitions"), partition) ||
        !constraint_met(market->user->value[OPTION_CONSTRAINT],
                        record_text(shape, "AvailableFeatures")) ||
        (tmp && size_parse(tmp, &tmp_bytes) &&
         record_number(shape, "TmpDisk") * MIB < (double)tmp_bytes))
        return 0;
    const json_t *names = json_object_get(shape, "Names");
    int count = 0;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        count += (!market->only_hosts || json_object_get(market->only_hosts, name)) &&
                 !json_object_get(market->excluded_hosts, name);
    }
    return count;
}

/* A partition's memory limit, of either kind, replaces the cluster's. */
static double memory_limit(const struct market *market, const json_t *partition, const char *key)
{
    bool has_own =
        record_number(partition, "MaxMemPerNode") || record_number(partition, "MaxMemPerCPU");
    return record_number(has_own ? partition : market->cluster.config, key) * MIB;
}

static double at_most(double amount, double limit_or_zero)
{
    return limit_or_zero ? fmin(amount, limit_or_zero) : amount;
}

static struct offer node_offer(const struct market *market, const json_t *partition,
                               const json_t *shape)
{
    double mem = (record_number(shape, "RealMemory") - record_number(shape, "MemSpecLimit")) * MIB;
    double cpus = fmin(record_number(shape, "CPUEfctv"), MAX_CPUS);
    struct offer offer = {
        .mem_bytes = (uint64_t)at_most(mem, memory_limit(market, partition, "MaxMemPerNode")),
        .cpus = (int)at_most(cpus, record_number(partition, "MaxCPUsPerNode")),
        .max_mem_per_cpu = (uint64_t)memory_limit(market, partition, "MaxMemPerCPU"),
        .scratch_bytes = (uint64_t)record_number(shape, "TmpDisk") * MIB};
    snprintf(offer.partition, NAME_BYTES, "%s", record_text(partition, "PartitionName"));
    return offer;
}

static struct offer within_limits(struct offer offer, const struct limits *limits, int nodes)
{
    char typed[2 * NAME_BYTES];
    snprintf(typed, sizeof typed, "gres/gpu:%s", offer.gpu_type);
    double gpus = fmin(limits_most(limits, "gres/gpu", nodes), limits_most(limits, typed, nodes));
    double seconds = limits_most_seconds(limits);
    offer.nodes = nodes;
    offer.gpus = (int)fmin(offer.gpus, gpus);
    offer.cpus = (int)fmin(offer.cpus, limits_most(limits, "cpu", nodes));
    offer.mem_bytes =
        (uint64_t)fmin((double)offer.mem_bytes, limits_most(limits, "mem", nodes)) / MIB * MIB;
    offer.max_seconds = isfinite(seconds) ? seconds : 0;
    return offer;
}

static bool covers(const struct offer *a, const struct offer *b)
{
    return !strcmp(a->partition, b->partition) && !strcmp(a->gpu_type, b->gpu_type) &&
           a->nodes >= b->nodes && a->gpus >= b->gpus && a->cpus >= b->cpus &&
           a->mem_bytes >= b->mem_bytes && a->scratch_bytes >= b->scratch_bytes &&
           !a->scratch_bytes == !b->scratch_bytes;
}

static int append(struct offer_list *list, struct offer offer)
{
    struct offer *items = reallocarray(list->items, list->count + 1, sizeof offer);
    if (!items)
        return fail_errno(STATUS_SYSTEM, "cannot list the cluster's nodes");
    items[list->count++] = offer;
    list->items = items;
    return STATUS_OK;
}

static int append_unless_covered(struct offer_list *list, struct offer offer)
{
    for (int i = 0; i < list->count; i++) {
        if (covers(&list->items[i], &offer))
            return STATUS_OK;
        if (covers(&offer, &list->items[i])) {
            list->items[i] = offer;
            return STATUS_OK;
        }
    }
    return append(list, offer);
}

/* Limits on a whole job leave less to each node as nodes are added. */
static int append_limited(struct offer_list *list, const struct offer *offer,
                          const struct limits *limits, int given_nodes)
{
    int most = (int)fmin(offer->nodes, limits_most_nodes(limits));
    for (int nodes = (int)min64(given_nodes, most); nodes > 0;
         nodes = nodes < most ? (int)min64(2 * nodes, most) : 0) {
        struct offer limited = within_limits(*offer, limits, nodes);
        if (limited.cpus)
            TRY(append_unless_covered(list, limited));
    }
    return STATUS_OK;
}

static int append_shape(struct offer_list *list, struct offer offer, const json_t *shape)
{
    struct gpu_count gpus[MAX_GPU_TYPES_OF_NODE] = {0};
    int entries = gres_gpus(record_text(shape, "Gres"), gpus, COUNT_OF(gpus));
    for (int i = 0; i < max64(entries, 1); i++) {
        memcpy(offer.gpu_type, gpus[i].type, NAME_BYTES);
        offer.gpus = 0;
        for (int j = 0; j < entries; j++)
            offer.gpus += strcmp(gpus[j].type, gpus[i].type) ? 0 : gpus[j].count;
        TRY(append(list, offer));
    }
    return STATUS_OK;
}

/* A job on several nodes can take any that are at least as large. */
static int count_equals(const struct offer_list *kinds, struct offer offer)
{
    int nodes = offer.nodes = 0;
    for (int i = 0; i < kinds->count; i++) {
        struct offer other = kinds->items[i];
        if (!offer.gpus)
            *other.gpu_type = '\0';
        nodes += covers(&other, &offer) ? other.nodes : 0;
    }
    return nodes;
}

/* Asked for a GPU of no type, Slurm may grant any. */
static void assume_smallest_card(struct offer_list *kinds, const struct site *site)
{
    const struct offer *smallest = NULL;
    for (const struct offer *each = kinds->items; each < kinds->items + kinds->count; each++)
        if (each->gpus && (!smallest || offered_gpu(site, each).mem_bytes <
                                            offered_gpu(site, smallest).mem_bytes))
            smallest = each;
    for (int i = 0; smallest && i < kinds->count; i++)
        if (kinds->items[i].gpus)
            memmove(kinds->items[i].gpu_type, smallest->gpu_type, NAME_BYTES);
}

int market_offers(const struct market *market, const json_t *partition, bool with_down_nodes,
                  struct offer_list *list)
{
    struct offer_list kinds = {0};
    int status = STATUS_OK;
    for (size_t i = 0; !status && i < json_array_size(market->cluster.shapes); i++) {
        const json_t *shape = json_array_get(market->cluster.shapes, i);
        struct offer offer = node_offer(market, partition, shape);
        offer.nodes = open_nodes(market, shape, offer.partition);
        if (offer.nodes && (with_down_nodes || shape_in_service(shape)))
            status = append_shape(&kinds, offer, shape);
    }
    struct gpu_count given;
    if (user_gpus(market->user, &given) && !*given.type)
        assume_smallest_card(&kinds, market->site);

    struct limits limits = limits_for(&market->cluster, partition, market->user);
    for (int i = 0; !status && i < kinds.count; i++) {
        struct offer offer = kinds.items[i];
        offer.nodes = count_equals(&kinds, offer);
        status = append_limited(list, &offer, &limits, user_count(market->user, OPTION_NODES));
    }
    free(kinds.items);
    return status;
}
