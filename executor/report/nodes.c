#include "report/nodes.h"

#include <math.h>
#include <stdlib.h>
#include <sys/utsname.h>

enum merge { MERGE_SUM, MERGE_MAX, MERGE_MEAN };

static const struct {
    const char *key;
    enum merge merge;
} FIGURES[] = {{"mem_peak_bytes", MERGE_MAX},     {"page_cache_peak_bytes", MERGE_MAX},
               {"cpu_seconds", MERGE_SUM},        {"cpu_utilization", MERGE_MEAN},
               {"cpu_energy_joules", MERGE_SUM},  {"flops", MERGE_SUM},
               {"flop_rate", MERGE_SUM},          {"peak_flop_rate", MERGE_SUM},
               {"disk_read_bytes", MERGE_SUM},    {"disk_written_bytes", MERGE_SUM},
               {"to_gpu_bytes", MERGE_SUM},       {"from_gpu_bytes", MERGE_SUM},
               {"scratch_peak_bytes", MERGE_MAX}, {"gpu_utilization", MERGE_MEAN},
               {"gpu_mem_peak_bytes", MERGE_MAX}, {"gpu_energy_joules", MERGE_SUM}};

json_t *node_json(const struct measured *measured)
{
    json_t *node = measured_json(measured);
    json_object_del(node, "timeline");
    json_object_del(node, "phases");
    struct utsname system;
    uname(&system);
    const char *name = getenv("SLURMD_NODENAME");
    json_object_set_new(node, "host", json_text(name ? name : system.nodename));
    return node;
}

static double number(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* A sum or a mean that lacks a node is unknown. */
static double merged(const json_t *nodes, const char *key, enum merge merge)
{
    double sum = 0, most = NAN;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        sum += number(json_array_get(nodes, i), key);
        most = fmax(most, number(json_array_get(nodes, i), key));
    }
    return merge == MERGE_MAX   ? most
           : merge == MERGE_SUM ? sum
                                : sum / (double)json_array_size(nodes);
}

/* The share of the busiest node's working time that the mean node spent waiting for it. */
static double imbalance(const json_t *nodes)
{
    double sum = 0, most = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *node = json_array_get(nodes, i);
        double work =
            number(node, "seconds") - number(json_object_get(node, "time"), "communication");
        sum += work;
        most = fmax(most, work);
    }
    return 1 - sum / (double)json_array_size(nodes) / most;
}

void nodes_merge(json_t *measured, json_t *nodes)
{
    if (json_array_size(nodes) < 2)
        return;
    for (size_t i = 0; i < sizeof FIGURES / sizeof *FIGURES; i++)
        json_object_set_new(measured, FIGURES[i].key,
                            json_measure(merged(nodes, FIGURES[i].key, FIGURES[i].merge)));
    json_t *gpus = json_array();
    for (size_t i = 0; i < json_array_size(nodes); i++)
        json_array_extend(gpus, json_object_get(json_array_get(nodes, i), "gpus"));
    json_object_set_new(measured, "gpus", gpus);
    json_object_set_new(measured, "imbalance", json_measure(imbalance(nodes)));
    json_object_set(measured, "nodes", nodes);
}
