#include "plan/slurm/job_limits.h"

#include "base/sizes.h"
#include "base/slurm_text.h"

#include <grp.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { MAX_ACCOUNT_DEPTH = 64 };

static const json_t *find_association(const json_t *associations, const char *account,
                                      const char *partition)
{
    const json_t *general = NULL;
    for (size_t i = 0; i < json_array_size(associations); i++) {
        const json_t *each = json_array_get(associations, i);
        if (strcasecmp(json_text_at(each, "Account"), account))
            continue;
        if (!strcasecmp(json_text_at(each, "Partition"), partition))
            return each;
        if (!*json_text_at(each, "Partition"))
            general = each;
    }
    return general;
}

static const char *default_qos(const json_t *association)
{
    const char *chosen = json_text_at(association, "DefaultQOS");
    const char *allowed = json_text_at(association, "QOS");
    return *chosen ? chosen : *allowed && !strchr(allowed, ',') ? allowed : "normal";
}

struct limits limits_for(const struct cluster *cluster, const json_t *partition,
                         const struct user_options *user)
{
    const json_t *known = cluster->accounting, *all_qos = json_object_get(known, "qos");
    const char *account = user->value[OPTION_ACCOUNT], *qos = user->value[OPTION_QOS];
    if (!account)
        account = json_text_at(json_array_get(json_object_get(known, "user"), 0), "DefaultAccount");
    const json_t *association = find_association(json_object_get(known, "associations"), account,
                                                 json_text_at(partition, "PartitionName"));
    if (!qos)
        qos = association ? default_qos(association) : "";
    const json_t *of_job = record_find(all_qos, "Name", qos);
    const json_t *of_partition = record_find(all_qos, "Name", json_text_at(partition, "QoS"));
    const char *flags = json_text_at(of_job, "Flags");
    bool job_first = list_has(flags, "OverPartQOS");
    const char *named = user->value[OPTION_PARTITION];
    bool enforces_all = !strcmp(json_text_at(cluster->config, "EnforcePartLimits"), "ALL");
    return (struct limits){
        .cluster = cluster,
        .user = user,
        .partition = partition,
        .accounts = json_object_get(known, "accounts"),
        .account = account,
        .qos = qos,
        .sources = {job_first ? of_job : of_partition, job_first ? of_partition : of_job,
                    association},
        .qos_lifts_time = list_has(flags, "PartitionTimeLimit"),
        .named = enforces_all && named && strchr(named, ',') ? named : NULL,
    };
}

/* Steps through `limits->named`, giving each partition's own limits. */
static bool next_named(const struct limits *limits, const char **left, struct limits *own)
{
    char name[256];
    if (!list_next(left, name, sizeof name))
        return false;
    const json_t *partition = record_find(limits->cluster->partitions, "PartitionName", name);
    *own = limits_for(limits->cluster, partition, limits->user);
    own->named = NULL;
    return true;
}

static double or_unlimited(double limit)
{
    return limit > 0 ? limit : INFINITY;
}

/* What a partition allows each node of a job that runs in another. */
static double partition_most(const json_t *partition, const char *tres, int nodes)
{
    if (!strcmp(tres, "mem"))
        return or_unlimited(record_number(partition, "MaxMemPerNode") * MIB);
    if (strcmp(tres, "cpu") && strcmp(tres, "node"))
        return INFINITY;
    double share = floor(or_unlimited(tres_amount(json_text_at(partition, "TRES"), tres)) / nodes);
    return strcmp(tres, "cpu")
               ? share
               : fmin(share, or_unlimited(record_number(partition, "MaxCPUsPerNode")));
}

/* Negative when that source sets no such limit. */
static double amount_in(const struct limits *limits, const json_t *source, const char *key,
                        const char *tres)
{
    double amount = tres_amount(json_text_at(source, key), tres);
    if (amount < 0 || !list_has(json_text_at(source, "Flags"), "Relative"))
        return amount;
    /* A percentage: of the partition for its own QOS, and otherwise of the cluster. */
    double unit = strcmp(tres, "mem") ? 1 : MIB, percent = fmin(amount / unit, 100);
    bool is_partitions =
        !strcasecmp(json_text_at(source, "Name"), json_text_at(limits->partition, "QoS"));
    double total = is_partitions
                       ? fmax(tres_amount(json_text_at(limits->partition, "TRES"), tres), 0)
                       : cluster_total(limits->cluster, tres);
    return floor(percent * total / unit / 100) * unit;
}

/* A QOS's LimitFactor scales an association's limits on amounts, but not those on minutes. */
static double association_factor(const struct limits *limits, const char *key)
{
    double factor = 0;
    for (int i = 0; i < ASSOCIATION && !factor && !strstr(key, "Mins"); i++)
        factor = record_number(limits->sources[i], "LimitFactor");
    return factor ? factor : 1;
}

static double first_set(const struct limits *limits, const char *key, const char *tres,
                        double otherwise)
{
    for (int i = 0; i < LIMIT_SOURCES; i++) {
        double amount = amount_in(limits, limits->sources[i], key, tres);
        /* Slurm checks a submission against the limit before it is scaled. */
        if (amount >= 0)
            return i == ASSOCIATION ? floor(amount * fmin(association_factor(limits, key), 1))
                                    : amount;
    }
    return otherwise;
}

/* The job's account, then each one above it; returns how many. */
static int list_accounts(const struct limits *limits, const json_t *accounts[MAX_ACCOUNT_DEPTH])
{
    int count = 0;
    const char *name = limits->account;
    while (count < MAX_ACCOUNT_DEPTH &&
           (accounts[count] = record_find(limits->accounts, "Account", name)))
        name = json_text_at(accounts[count++], "ParentName");
    return count;
}

/* Group limits count too: a job that exceeds one by itself stays pending for ever. */
static double most_in_all(const struct limits *limits, const char *tres)
{
    static const char *const keys[] = {"MaxTRES", "MaxTRESPU", "MaxTRESPA", "GrpTRES"};
    double most = INFINITY;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        most = fmin(most, first_set(limits, keys[i], tres, INFINITY));
    const json_t *accounts[MAX_ACCOUNT_DEPTH];
    for (int i = list_accounts(limits, accounts); i-- > 0;) {
        double amount = tres_amount(json_text_at(accounts[i], "GrpTRES"), tres);
        if (amount >= 0)
            most = fmin(most, floor(amount * fmin(association_factor(limits, "GrpTRES"), 1)));
    }
    return most;
}

double limits_most(const struct limits *limits, const char *tres, int nodes)
{
    double most = fmin(floor(most_in_all(limits, tres) / nodes),
                       first_set(limits, "MaxTRESPerNode", tres, INFINITY));
    struct limits own;
    for (const char *left = limits->named; next_named(limits, &left, &own);)
        most = fmin(
            most, fmin(limits_most(&own, tres, nodes), partition_most(own.partition, tres, nodes)));
    return most;
}

double limits_most_nodes(const struct limits *limits)
{
    double most = fmin(most_in_all(limits, "node"),
                       or_unlimited(record_number(limits->partition, "MaxNodes")));
    struct limits own;
    for (const char *left = limits->named; next_named(limits, &left, &own);)
        most = fmin(most, fmin(limits_most_nodes(&own), partition_most(own.partition, "node", 1)));
    return most;
}

double limits_most_minutes(const struct limits *limits, const char *tres)
{
    double most = fmin(first_set(limits, "MaxTRESMins", tres, INFINITY),
                       fmin(first_set(limits, "GrpTRESMins", tres, INFINITY),
                            first_set(limits, "GrpTRESRunMins", tres, INFINITY)));
    struct limits own;
    for (const char *left = limits->named; next_named(limits, &left, &own);)
        most = fmin(most, limits_most_minutes(&own, tres));
    return most;
}

double limits_most_seconds(const struct limits *limits)
{
    double of_partition = limits->qos_lifts_time ? 0 : record_seconds(limits->partition, "MaxTime");
    double wall = 0;
    for (int i = 0; i < LIMIT_SOURCES && !wall; i++)
        wall = record_seconds(limits->sources[i], "MaxWall");
    double most = fmin(or_unlimited(of_partition), or_unlimited(wall));
    struct limits own;
    for (const char *left = limits->named; next_named(limits, &left, &own);)
        most = fmin(most, limits_most_seconds(&own));
    return most;
}

double limits_least(const struct limits *limits, const char *tres)
{
    return fmax(first_set(limits, "MinTRES", tres, 0),
                strcmp(tres, "node") ? 0 : record_number(limits->partition, "MinNodes"));
}

static bool allows_all(const char *list)
{
    return !*list || !strcmp(list, "ALL");
}

static bool in_groups(const char *groups)
{
    char name[256];
    while (list_next(&groups, name, sizeof name)) {
        const struct group *group = getgrnam(name);
        if (group && (group->gr_gid == getgid() || group_member(group->gr_gid)))
            return true;
    }
    return false;
}

static bool in_accounts(const struct limits *limits, const char *names)
{
    const json_t *accounts[MAX_ACCOUNT_DEPTH];
    bool found = list_has(names, limits->account);
    for (int i = list_accounts(limits, accounts); i-- > 0;)
        found |= list_has(names, json_text_at(accounts[i], "Account"));
    return found;
}

bool limits_admit(const struct limits *limits)
{
    const json_t *partition = limits->partition;
    const char *groups = json_text_at(partition, "AllowGroups");
    const char *accounts = json_text_at(partition, "AllowAccounts");
    const char *qos = json_text_at(partition, "AllowQos");
    return !strcmp(json_text_at(partition, "State"), "UP") &&
           strcmp(json_text_at(partition, "ReqResv"), "YES") &&
           (!getuid() || strcmp(json_text_at(partition, "RootOnly"), "YES")) &&
           (!getuid() || allows_all(groups) || in_groups(groups)) &&
           (allows_all(accounts) || in_accounts(limits, accounts)) &&
           !in_accounts(limits, json_text_at(partition, "DenyAccounts")) &&
           (allows_all(qos) || list_has(qos, limits->qos)) &&
           !list_has(json_text_at(partition, "DenyQos"), limits->qos);
}
