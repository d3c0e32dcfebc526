#include "plan/slurm/cluster.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/slurm_text.h"
#include "base/status.h"
#include "plan/slurm/cache.h"

#include <math.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PARTITION_KEYS                                                                             \
    "PartitionName,Default,State,Hidden,RootOnly,ReqResv,Nodes,MinNodes,MaxNodes,MaxTime,"         \
    "MaxCPUsPerNode,MaxMemPerNode,MaxMemPerCPU,QoS,AllowGroups,AllowAccounts,DenyAccounts,"        \
    "AllowQos,DenyQos,TRESBillingWeights,TRES,OverSubscribe,Exclusive,PreemptMode"
#define CONFIG_KEYS                                                                                \
    "ClusterName,SLURM_VERSION,MaxMemPerNode,MaxMemPerCPU,AccountingStorageEnforce,"               \
    "AccountingStorageType,AccountingStoreFlags,JobAcctGatherType,JobRequeue,PlugStackConfig,"     \
    "SelectTypeParameters,TmpFS,SLURM_CONF,PriorityFlags,PrivateData,JobSubmitPlugins,"            \
    "EnforcePartLimits"
#define LIMIT_KEYS "MaxTRES,MaxTRESPerNode,MaxTRESMins,GrpTRES,GrpTRESMins,GrpTRESRunMins,MaxWall"

/* An admin who changes a limit expects the next jobs to follow it. */
static const double LIMITS_CACHE_SECONDS = 30;

bool cluster_present(void)
{
    static const char *const places[] = {"/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf",
                                         "/usr/local/etc/slurm.conf", "/run/slurm/conf/slurm.conf"};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (!access(places[i], R_OK))
            return true;
    return getenv("SLURM_CONF") || getenv("SLURM_CONF_SERVER");
}

static int query_nodes(const struct query *query, const struct cluster *cluster, json_t *into)
{
    json_t *config, *groups = NULL;
    int status = query_config(query, CONFIG_KEYS, &config);
    if (!status)
        status = nodes_query(&groups, query, config, cluster->partitions, cluster->listed_nodes);
    json_object_set_new(into, "config", config);
    json_object_set_new(into, "shapes", groups);
    return status;
}

static int query_limits(const struct query *query, const struct cluster *cluster, json_t *into)
{
    const struct passwd *me = getpwuid(getuid());
    if (!me)
        return fail(STATUS_SYSTEM, "user %u has no name", getuid());
    char here[128], user[128], name[128];
    snprintf(here, sizeof here, "cluster=%s", json_text_at(cluster->config, "ClusterName"));
    snprintf(user, sizeof user, "user=%s", me->pw_name);
    snprintf(name, sizeof name, "name=%s", me->pw_name);
    enum { QUESTIONS = 4 };
    const char *const questions[QUESTIONS][5] = {
        {"user", "user", name, here, "DefaultAccount"},
        {"associations", "assoc", user, here, ("Account,Partition,DefaultQOS,QOS," LIMIT_KEYS)},
        {"accounts", "assoc", "user=", here, "Account,ParentName,GrpTRES"},
        {"qos", "qos", NULL, NULL,
         ("Name,Flags,LimitFactor,MaxTRESPU,MaxTRESPA,MinTRES," LIMIT_KEYS)},
    };
    json_t *records[QUESTIONS];
    int failed = 0;
    /* Each is a fifth of a second of waiting for slurmdbd. */
#pragma omp parallel for num_threads(QUESTIONS) reduction(| : failed)
    for (int i = 0; i < QUESTIONS; i++) {
        const char *const *ask = questions[i];
        failed |= query_accounting(query, ask[1], ask[2], ask[3], ask[4], &records[i]);
    }
    for (int i = 0; i < QUESTIONS; i++)
        json_object_set_new(into, questions[i][0], records[i]);
    return failed ? STATUS_SYSTEM : STATUS_OK;
}

static int remembered(json_t **answer, const char *name, double seconds, const struct query *query,
                      const struct cluster *cluster,
                      int (*ask)(const struct query *, const struct cluster *, json_t *))
{
    json_t *key = json_pack("[s?OO?]", query->cluster, cluster->partitions, cluster->listed_nodes);
    int status = STATUS_OK;
    *answer = cache_load(name, key, seconds);
    if (!*answer) {
        *answer = json_object();
        status = ask(query, cluster, *answer);
        if (!status)
            cache_store(name, key, *answer);
    }
    json_decref(key);
    return status;
}

int cluster_load(struct cluster *cluster, const struct query *query, json_t *listed_nodes,
                 double cache_seconds)
{
    *cluster = (struct cluster){.listed_nodes = listed_nodes};
    TRY(query_records(query, "partition", NULL, PARTITION_KEYS, &cluster->partitions));
    json_t *nodes;
    int status = remembered(&nodes, "nodes", cache_seconds, query, cluster, query_nodes);
    cluster->config = json_incref(json_object_get(nodes, "config"));
    cluster->node_groups = json_incref(json_object_get(nodes, "shapes"));
    json_decref(nodes);
    if (status || !list_has(json_text_at(cluster->config, "AccountingStorageEnforce"), "limits"))
        return status;

    /* Slurm takes jobs while slurmdbd is down, and so do we, leaving time for the plan. */
    struct query brief = *query;
    brief.deadline = (meter_now() + query->deadline) / 2;
    if (remembered(&cluster->accounting, "limits", fmin(cache_seconds, LIMITS_CACHE_SECONDS),
                   &brief, cluster, query_limits)) {
        const char *cause = failure_message();
        warning("planning without QOS and account limits: %.*s", (int)strcspn(cause, "\n"), cause);
        failure_clear();
    }
    return STATUS_OK;
}

json_t *cluster_gpu_types(const struct cluster *cluster, const char *partition)
{
    json_t *types = json_object();
    for (size_t i = 0; i < json_array_size(cluster->node_groups); i++) {
        const json_t *group = json_array_get(cluster->node_groups, i);
        if (partition && !list_has(json_text_at(group, "Partitions"), partition))
            continue;
        struct gpu_count gpus[MAX_GPU_TYPES_OF_NODE];
        for (int j = gres_gpus(json_text_at(group, "Gres"), gpus, COUNT_OF(gpus)); j-- > 0;)
            json_object_set_new(types, gpus[j].type, json_true());
    }
    return types;
}

struct billing partition_billing(const struct cluster *cluster, const json_t *partition,
                                 const char *gpu_type)
{
    const char *weights = json_text_at(partition, "TRESBillingWeights");
    char typed[2 * NAME_BYTES];
    snprintf(typed, sizeof typed, "gres/gpu:%s", gpu_type);
    double any_gpu = billing_weight(weights, "gres/gpu"), this_gpu = billing_weight(weights, typed);
    bool largest_only = list_has(json_text_at(cluster->config, "PriorityFlags"), "MAX_TRES");
    return (struct billing){
        .has_weights = *weights,
        .largest_only = largest_only,
        .weights = {[TRES_CPU] = billing_weight(weights, "cpu"),
                    [TRES_MEM] = billing_weight(weights, "mem"),
                    [TRES_GPU] = largest_only ? fmax(any_gpu, this_gpu) : any_gpu + this_gpu,
                    [TRES_NODE] = billing_weight(weights, "node")}};
}

bool cluster_has_nodes(const struct cluster *cluster, const char *flag)
{
    for (size_t i = 0; i < json_array_size(cluster->node_groups); i++)
        if (node_group_is(json_array_get(cluster->node_groups, i), flag))
            return true;
    return false;
}

const json_t *cluster_default_partition(const struct cluster *cluster)
{
    return record_find(cluster->partitions, "Default", "YES");
}

bool partition_is_default(const json_t *partition)
{
    return !strcmp(json_text_at(partition, "Default"), "YES");
}

static double amount_on_node(const json_t *group, const char *tres)
{
    if (!strcmp(tres, "cpu"))
        return record_number(group, "CPUEfctv");
    if (!strcmp(tres, "mem"))
        return record_number(group, "RealMemory") * MIB;
    struct gpu_count gpus[MAX_GPU_TYPES_OF_NODE];
    double amount = !strcmp(tres, "node");
    for (int i = gres_gpus(json_text_at(group, "Gres"), gpus, COUNT_OF(gpus)); i-- > 0;)
        if (!strcmp(tres, "gres/gpu") ||
            (*gpus[i].type && !strcmp(list_after(tres, "gres/gpu:"), gpus[i].type)))
            amount += gpus[i].count;
    return amount;
}

double cluster_total(const struct cluster *cluster, const char *tres)
{
    double total = 0;
    for (size_t i = 0; i < json_array_size(cluster->node_groups); i++) {
        const json_t *group = json_array_get(cluster->node_groups, i);
        if (!node_group_is(group, "Average"))
            total += amount_on_node(group, tres) *
                     (double)json_array_size(json_object_get(group, "Names"));
    }
    for (size_t i = 0; i < json_array_size(cluster->partitions); i++)
        total = fmax(
            total, tres_amount(json_text_at(json_array_get(cluster->partitions, i), "TRES"), tres));
    return total;
}

void cluster_free(struct cluster *cluster)
{
    json_decref(cluster->partitions);
    json_decref(cluster->config);
    json_decref(cluster->node_groups);
    json_decref(cluster->accounting);
    *cluster = (struct cluster){0};
}
