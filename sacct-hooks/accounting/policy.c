#include "accounting/policy.h"

#include "base/json.h"
#include "base/meter.h"
#include "base/sizes.h"
#include "base/slurm_query.h"
#include "base/slurm_records.h"
#include "base/slurm_text.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static const double DEFAULT_POLL_SECONDS = 30;
/* Where the site bills nothing, a GiB and a GPU count as roughly their shares of a node. */
static const double DEFAULT_WEIGHTS[RESOURCES] = {1, 0.25, 16};

static struct {
    bool asks, by_cluster, bills;
    double seconds_left;
    json_t *clusters; /* by name: the record "config", and the arrays "partitions" and "qos" */
    void *policies;   /* a search tree of known_policy */
} site;

void policy_ask_slurm(bool by_cluster, double seconds)
{
    site.asks = true;
    site.by_cluster = by_cluster;
    site.seconds_left = seconds;
}

static const json_t *cluster_of(const struct job_run *run)
{
    const char *name = site.by_cluster ? run->cluster : "";
    json_t *cluster = json_object_get(site.clusters, name);
    if (cluster || !site.asks)
        return cluster;
    struct query query = {site.by_cluster ? name : NULL, meter_now() + site.seconds_left,
                          .is_optional = true};
    json_t *config, *partitions, *qos = NULL;
    query_config(&query, NULL, &config);
    query_records(&query, "partition", NULL, NULL, &partitions);
    for (size_t i = 0; i < json_array_size(partitions); i++)
        site.bills |= *json_text_at(json_array_get(partitions, i), "TRESBillingWeights") != '\0';
    if (strstr(json_text_at(config, "AccountingStorageType"), "slurmdbd"))
        query_accounting(&query, "qos", NULL, NULL, "Name,MinTRES,MaxWall,MaxTRESPerNode,MaxTRES",
                         &qos);
    site.seconds_left = query.deadline - meter_now();
    cluster = json_pack("{so so so?}", "config", config, "partitions", partitions, "qos", qos);
    site.clusters = site.clusters ? site.clusters : json_object();
    json_object_set_new_nocheck(site.clusters, name, cluster);
    return cluster;
}

static double limit(double value)
{
    return value > 0 ? value : INFINITY;
}

double policy_poll_seconds(const char *frequency, double otherwise)
{
    double seconds = fmin(slurm_number(frequency), slurm_number(list_after(frequency, "task=")));
    return isnan(seconds) ? otherwise : limit(seconds);
}

/* The partition's, or else the cluster's. */
static double mem_setting(const json_t *partition, const json_t *config, const char *key)
{
    double own = slurm_number(json_text_at(partition, key));
    return MIB * limit(own > 0 ? own : slurm_number(json_text_at(config, key)));
}

/* Where two QOS differ, the stricter one is safe whichever of them Slurm goes by. */
static void add_qos(struct policy *policy, const json_t *qos)
{
    static const char *const TRES[RESOURCES] = {"cpu", "mem", "gres/gpu"};
    for (int i = 0; i < RESOURCES; i++)
        policy->least[i] =
            fmax(policy->least[i], tres_amount(json_text_at(qos, "MinTRES"), TRES[i]));
    double node_mem = limit(tres_amount(json_text_at(qos, "MaxTRESPerNode"), "mem"));
    double job_mem = limit(tres_amount(json_text_at(qos, "MaxTRES"), "mem"));
    policy->most_mem = fmin(policy->most_mem, fmin(node_mem, job_mem));
    policy->most_seconds =
        fmin(policy->most_seconds, limit(slurm_seconds(json_text_at(qos, "MaxWall"))));
}

/* The mean memory of the partition's nodes: its largest node has at least that. */
static double mean_node_mem(const json_t *partition)
{
    const char *total = json_text_at(partition, "TRES");
    return limit(floor(tres_amount(total, "mem") / tres_amount(total, "node") / MIB) * MIB);
}

static struct policy find_policy(const json_t *cluster, const struct job_run *run)
{
    const json_t *config = json_object_get(cluster, "config");
    const json_t *all_qos = json_object_get(cluster, "qos");
    const json_t *partition =
        partition_named(json_object_get(cluster, "partitions"), run->partition);
    struct policy policy = {
        .poll_seconds = policy_poll_seconds(json_text_at(config, "JobAcctGatherFrequency"),
                                            DEFAULT_POLL_SECONDS),
        .whole_nodes = partition_is_exclusive(partition) ||
                       !strcmp(json_text_at(config, "SelectType"), "select/linear"),
        .most_mem = fmin(mem_setting(partition, config, "MaxMemPerNode"), mean_node_mem(partition)),
        .most_seconds = limit(slurm_seconds(json_text_at(partition, "MaxTime"))),
        .most_mem_per_cpu = mem_setting(partition, config, "MaxMemPerCPU"),
        .billing = site.bills ? json_text_at(partition, "TRESBillingWeights") : NULL,
        .bills_largest = strstr(json_text_at(config, "PriorityFlags"), "MAX_TRES")};
    add_qos(&policy, record_find(all_qos, "Name", run->qos));
    add_qos(&policy, record_find(all_qos, "Name", json_text_at(partition, "QoS")));
    return policy;
}

struct known_policy {
    const json_t *cluster;
    char partition[NAME_BYTES], qos[NAME_BYTES];
    struct policy policy;
};

static int by_place(const void *left, const void *right)
{
    return memcmp(left, right, offsetof(struct known_policy, policy));
}

/* A review asks this several times for each of its runs. */
static struct policy known_policy(const struct job_run *run)
{
    struct known_policy key = {.cluster = cluster_of(run)};
    strncpy(key.partition, run->partition, NAME_BYTES - 1);
    strncpy(key.qos, run->qos, NAME_BYTES - 1);
    struct known_policy **found = tfind(&key, &site.policies, by_place);
    if (found)
        return (*found)->policy;
    key.policy = find_policy(key.cluster, run);
    struct known_policy *copy = malloc(sizeof key);
    if (copy)
        tsearch(memcpy(copy, &key, sizeof key), &site.policies, by_place);
    return key.policy;
}

struct policy policy_of(const struct job_run *run)
{
    struct policy policy = known_policy(run);
    const char *own = strstr(run->submit_line, " --acctg-freq");
    if (own && own[strlen(" --acctg-freq")])
        policy.poll_seconds =
            policy_poll_seconds(own + strlen(" --acctg-freq="), policy.poll_seconds);
    return policy;
}

/* A type's own weight comes on top of that for any GPU. */
static double weight_of_gpu(const char *billing, const struct job_run *run)
{
    const char *type = list_after(run->resources, "gres/gpu:");
    char key[NAME_BYTES + 16];
    snprintf(key, sizeof key, "gres/gpu:%.*s", (int)min64(strcspn(type, "=,"), NAME_BYTES), type);
    return billing_weight(billing, "gres/gpu") + billing_weight(billing, key);
}

double policy_price(const struct policy *policy, const struct job_run *run,
                    const double amounts[RESOURCES])
{
    const char *billing = policy->billing;
    /* A partition without weights bills its CPUs. */
    double weights[RESOURCES] = {1, 0, 0}, price = 0;
    if (billing && *billing) {
        weights[RESOURCE_CPU] = billing_weight(billing, "cpu");
        weights[RESOURCE_MEM] = billing_weight(billing, "mem") * GIB;
        weights[RESOURCE_GPU] = run->gpus > 0 ? weight_of_gpu(billing, run) : 0;
    }
    for (int i = 0; i < RESOURCES; i++) {
        double part = fmax(amounts[i], 0) * (billing ? weights : DEFAULT_WEIGHTS)[i];
        price = billing && policy->bills_largest ? fmax(price, part) : price + part;
    }
    return price;
}

const char *policy_unit(void)
{
    return site.bills ? "billing-hours" : "core-hours";
}

const char *policy_basis(void)
{
    return site.bills ? "by each partition's TRESBillingWeights"
                      : "with a GiB as a quarter of a core and a GPU as 16";
}

bool policy_keeps_comments(const struct job_run *run)
{
    const char *flags = json_string_value(json_at(cluster_of(run), "config.AccountingStoreFlags"));
    return !flags || strstr(flags, "job_comment");
}
