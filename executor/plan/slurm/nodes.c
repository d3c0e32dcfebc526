#include "plan/slurm/nodes.h"

#include "base/sizes.h"
#include "base/slurm_text.h"
#include "base/status.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NODE_KEYS                                                                                  \
    "NodeName,Partitions,State,CPUEfctv,CPUTot,Sockets,CoresPerSocket,ThreadsPerCore,RealMemory,"  \
    "MemSpecLimit,TmpDisk,Gres,AvailableFeatures"

bool nodes_are_private(const json_t *config)
{
    return list_has(json_text_at(config, "PrivateData"), "nodes");
}

int node_group_threads(const json_t *group)
{
    return (int)fmin(fmax(record_number(group, "ThreadsPerCore"), 1), UINT16_MAX);
}

static void set_number(json_t *record, const char *key, double number)
{
    json_object_set_new(record, key, json_sprintf("%.0f", floor(number)));
}

/* Adds the node to the group of its like. */
static void add_node(json_t *groups, const json_t *node, const char *name)
{
    char *key = json_dumps(node, JSON_SORT_KEYS);
    if (key && !json_object_get(groups, key)) {
        json_t *group = json_deep_copy(node);
        json_object_set_new(group, "Names", json_array());
        json_object_set_new(groups, key, group);
    }
    json_array_append_new(json_object_get(json_object_get(groups, key), "Names"),
                          json_string(name));
    free(key);
}

static void add_slurms_node(json_t *groups, json_t *node, const json_t *listed_by_name)
{
    static const char *const used_up[] = {"NodeName", "State", "CPUTot", "Sockets",
                                          "CoresPerSocket"};
    const char *state = json_text_at(node, "State");
    /* POWERED_DOWN nodes are in service: Slurm wakes them. */
    bool down = !strncmp(state, "DOWN", 4) || strstr(state, "DRAIN") || strstr(state, "FAIL") ||
                strstr(state, "FUTURE") || strstr(state, "INVAL");
    json_object_set_new(node, "Down", json_boolean(down));
    if (record_number(node, "CPUTot") <=
        record_number(node, "Sockets") * record_number(node, "CoresPerSocket"))
        set_number(node, "ThreadsPerCore", 1);
    json_t *name = json_string(json_text_at(node, "NodeName"));
    if (record_number(node, "RealMemory") <= 1) {
        const json_t *listed = json_object_get(listed_by_name, json_string_value(name));
        json_object_set_new(node, "MemoryUnset", json_true());
        set_number(node, "RealMemory", record_number(listed, "RealMemory"));
    }
    for (size_t i = 0; i < COUNT_OF(used_up); i++)
        json_object_del(node, used_up[i]);
    add_node(groups, node, json_string_value(name));
    json_decref(name);
}

/* A partition's totals are public even where its nodes are not. */
static double mean_of(const json_t *partition, const char *tres)
{
    const char *totals = json_text_at(partition, "TRES");
    return fmax(tres_amount(totals, tres), 0) / fmax(tres_amount(totals, "node"), 1);
}

static bool lacks_memory(const json_t *partitions, const char *names)
{
    for (size_t i = 0; i < json_array_size(partitions); i++) {
        const json_t *each = json_array_get(partitions, i);
        if (list_has(names, json_text_at(each, "PartitionName")) && mean_of(each, "mem") == MIB)
            return true;
    }
    return false;
}

/* Gives each of the listed nodes its record. */
static int expand(json_t *by_name, const struct query *query, const json_t *partitions,
                  const json_t *listed)
{
    int status = STATUS_OK;
    for (size_t i = 0; !status && i < json_array_size(listed); i++) {
        json_t *record = json_deep_copy(json_array_get(listed, i)), *hosts, *value;
        status = query_hosts(query, json_text_at(record, "NodeName"), &hosts);
        json_object_del(record, "NodeName");
        if (lacks_memory(partitions, json_text_at(record, "Partitions")))
            json_object_set_new(record, "MemoryUnset", json_true());
        const char *name;
        json_object_foreach(hosts, name, value) json_object_set(by_name, name, record);
        json_decref(hosts);
        json_decref(record);
    }
    return status;
}

static int add_mean_nodes(json_t *groups, const struct query *query, const json_t *partition)
{
    json_t *node = json_pack("{ss sb sb}", "Partitions", json_text_at(partition, "PartitionName"),
                             "Average", true, "MemoryUnset", mean_of(partition, "mem") == MIB);
    set_number(node, "CPUEfctv", mean_of(partition, "cpu"));
    if (!node_group_is(node, "MemoryUnset"))
        set_number(node, "RealMemory", mean_of(partition, "mem") / MIB);
    if (mean_of(partition, "gres/gpu") >= 1)
        json_object_set_new(node, "Gres",
                            json_sprintf("gpu:%.0f", floor(mean_of(partition, "gres/gpu"))));
    json_t *hosts = NULL, *value;
    const char *names = json_text_at(partition, "Nodes"), *name;
    int status = *names ? query_hosts(query, names, &hosts) : STATUS_OK;
    json_object_foreach(hosts, name, value) add_node(groups, node, name);
    json_decref(hosts);
    json_decref(node);
    return status;
}

static int ask_slurm(json_t *groups, const struct query *query, const json_t *config,
                     const json_t *partitions, const json_t *listed_by_name)
{
    json_t *nodes;
    int status = query_records(query, "node", NULL, NODE_KEYS, &nodes);
    for (size_t i = 0; i < json_array_size(nodes); i++)
        add_slurms_node(groups, json_array_get(nodes, i), listed_by_name);
    json_decref(nodes);
    if (json_object_size(groups) || !nodes_are_private(config))
        return status;
    failure_clear();
    for (size_t i = 0; i < json_array_size(partitions); i++)
        TRY(add_mean_nodes(groups, query, json_array_get(partitions, i)));
    return STATUS_OK;
}

int nodes_query(json_t **groups, const struct query *query, const json_t *config,
                const json_t *partitions, const json_t *listed)
{
    json_t *by_name = json_object(), *by_key = json_object(), *each;
    const char *key;
    int status = expand(by_name, query, partitions, listed);
    if (json_object_size(by_name) && nodes_are_private(config)) {
        json_object_foreach(by_name, key, each) add_node(by_key, each, key);
    } else if (!status) {
        status = ask_slurm(by_key, query, config, partitions, by_name);
    }
    *groups = json_array();
    json_object_foreach(by_key, key, each) json_array_append(*groups, each);
    json_decref(by_key);
    json_decref(by_name);
    return status;
}
