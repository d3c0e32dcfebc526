#include "cli/site/objection.h"

#include "base/sizes.h"

#include <limits.h>
#include <string.h>

static bool is_restricted(const json_t *partition, const json_t *usual)
{
    static const char *const keys[][2] = {{"AllowGroups", "ALL"}, {"AllowAccounts", "ALL"},
                                          {"AllowQos", "ALL"},    {"ReqResv", "NO"},
                                          {"RootOnly", "NO"},     {"Hidden", "NO"}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *value = json_text_at(partition, keys[i][0]);
        if (*value && strcmp(value, keys[i][1]) && strcmp(value, json_text_at(usual, keys[i][0])))
            return true;
    }
    return false;
}

static bool is_preempted(const json_t *partition, const json_t *usual)
{
    const char *mode = json_text_at(partition, "PreemptMode");
    return strcmp(mode, "OFF") && strcmp(mode, json_text_at(usual, "PreemptMode"));
}

static struct billing billing_of(const struct cluster *cluster, const json_t *partition,
                                 const char *gpu_type)
{
    struct billing billing = partition_billing(cluster, partition, gpu_type);
    return billing.has_weights ? billing : (struct billing){.weights[TRES_CPU] = 1};
}

static bool bills_more(const struct cluster *cluster, const json_t *partition, const json_t *usual)
{
    struct billing own = billing_of(cluster, partition, ""), base = billing_of(cluster, usual, "");
    for (int i = 0; i < TRES_BILLING; i++)
        if (i != TRES_GPU && own.weights[i] > base.weights[i])
            return true;
    return false;
}

static bool bills_gpus(const struct cluster *cluster, const json_t *partition, json_t *types)
{
    const char *type;
    json_t *value;
    json_object_foreach(types, type, value)
    {
        if (billing_of(cluster, partition, type).weights[TRES_GPU])
            return true;
    }
    return false;
}

/* What the others are compared with: the default partition, or else the cheapest ordinary one. */
static const json_t *usual_partition(const struct cluster *cluster)
{
    const json_t *usual = cluster_default_partition(cluster);
    if (usual)
        return usual;
    int least_oddity = INT_MAX;
    for (size_t i = 0; i < json_array_size(cluster->partitions); i++) {
        const json_t *each = json_array_get(cluster->partitions, i);
        json_t *types = cluster_gpu_types(cluster, json_text_at(each, "PartitionName"));
        int oddity = 8 * is_restricted(each, NULL) + 4 * is_preempted(each, NULL) +
                     2 * (json_object_size(types) > 0) + partition_is_exclusive(each);
        json_decref(types);
        if (oddity < least_oddity || (oddity == least_oddity && bills_more(cluster, usual, each))) {
            usual = each;
            least_oddity = oddity;
        }
    }
    return usual;
}

const char *objection_to(const struct cluster *cluster, const json_t *partition, json_t *types)
{
    const json_t *usual = usual_partition(cluster);
    if (partition_is_default(partition))
        return NULL;
    if (is_restricted(partition, cluster_default_partition(cluster)))
        return "it is not for everyone";
    if (is_preempted(partition, usual))
        return "its jobs can be preempted";
    if (partition_is_exclusive(partition) && !partition_is_exclusive(usual))
        return "it bills whole nodes";
    if (bills_more(cluster, partition, usual))
        return "it bills more";
    return bills_gpus(cluster, partition, types) ? "it bills for GPUs" : NULL;
}
