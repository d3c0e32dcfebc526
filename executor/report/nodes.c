#include "report/nodes.h"

#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

enum merge { MERGE_SUM, MERGE_MAX, MERGE_MEAN };

static const struct {
    const char *key;
    enum merge merge;
} FIGURES[] = {{"mem_peak_bytes", MERGE_MAX},
               {"page_cache_peak_bytes", MERGE_MAX},
               {"cpu_seconds", MERGE_SUM},
               {"cpu_utilization", MERGE_MEAN},
               {"cpu_energy_joules", MERGE_SUM},
               {"flops", MERGE_SUM},
               {"flop_rate", MERGE_SUM},
               {"peak_flop_rate", MERGE_SUM},
               {"disk_read_bytes", MERGE_SUM},
               {"disk_written_bytes", MERGE_SUM},
               {"to_gpu_bytes", MERGE_SUM},
               {"from_gpu_bytes", MERGE_SUM},
               {"scratch_peak_bytes", MERGE_MAX},
               {"gpu_utilization", MERGE_MEAN},
               {"gpu_mem_peak_bytes", MERGE_MAX},
               {"gpu_energy_joules", MERGE_SUM},
               {"cpus", MERGE_MEAN},
               {"read_bytes", MERGE_SUM},
               {"written_bytes", MERGE_SUM}};

json_t *node_json(const struct measured *measured)
{
    json_t *node = measured_json(measured);
    json_object_del(node, "timeline");
    json_object_del(node, "phases");
    if (measured->tree.is_foreign)
        json_object_set_new(node, "cpus", json_integer(measured->cpus));
    struct utsname system;
    uname(&system);
    const char *name = getenv("SLURMD_NODENAME");
    json_object_set_new(node, "host", json_text(name ? name : system.nodename));
    return node;
}

/* A sum or a mean that lacks a node is unknown. */
static double merged(const json_t *nodes, const char *key, enum merge merge)
{
    double sum = 0, most = NAN;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        sum += json_number_at(json_array_get(nodes, i), key);
        most = fmax(most, json_number_at(json_array_get(nodes, i), key));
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
        double work = json_number_at(node, "seconds") - json_number_at(node, "time.communication");
        sum += work;
        most = fmax(most, work);
    }
    return 1 - sum / (double)json_array_size(nodes) / most;
}

static json_t *find(const json_t *array, const json_t *like, const char *key)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_equal(json_object_get(json_array_get(array, i), key), json_object_get(like, key)))
            return json_array_get(array, i);
    return NULL;
}

static bool is_own_memory(const json_t *card)
{
    return !strcmp(json_text_at(card, "mem_scope"), "process");
}

/* Tasks may share a card. Its use and its energy are the whole card's, whoever reads them. */
static void add_cards(json_t *node, const json_t *task)
{
    json_t *cards = json_object_get(node, "gpus"), *others = json_object_get(task, "gpus");
    for (size_t i = 0; i < json_array_size(others); i++) {
        json_t *card = json_array_get(others, i), *known = find(cards, card, "uuid");
        if (!known)
            json_array_append(cards, card);
        else if (is_own_memory(card) && is_own_memory(known))
            json_set_measure(known, "mem_peak_bytes",
                             json_number_at(known, "mem_peak_bytes") +
                                 json_number_at(card, "mem_peak_bytes"));
        else if (is_own_memory(card))
            json_object_update(known, card);
    }
    if (!json_array_size(cards))
        return;
    json_set_measure(node, "gpu_utilization", merged(cards, "utilization", MERGE_MEAN));
    json_set_measure(node, "gpu_mem_peak_bytes", merged(cards, "mem_peak_bytes", MERGE_MAX));
    json_set_measure(node, "gpu_energy_joules", merged(cards, "energy_joules", MERGE_SUM));
}

/* Tasks' peaks may have come at different moments, so their sum is an upper bound. */
void nodes_add_task(json_t *nodes, json_t *task)
{
    static const char *const SUMS[] = {"mem_peak_bytes",  "cpu_seconds",        "cpu_utilization",
                                       "disk_read_bytes", "disk_written_bytes", "read_bytes",
                                       "written_bytes"};
    static const char *const WHOLE_NODE[] = {"seconds", "page_cache_peak_bytes",
                                             "cpu_energy_joules"};
    json_t *node = find(nodes, task, "host");
    if (!node) {
        json_array_append_new(nodes, task);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(SUMS); i++)
        json_set_measure(node, SUMS[i],
                         json_number_at(node, SUMS[i]) + json_number_at(task, SUMS[i]));
    for (size_t i = 0; i < COUNT_OF(WHOLE_NODE); i++)
        json_set_measure(
            node, WHOLE_NODE[i],
            fmax(json_number_at(node, WHOLE_NODE[i]), json_number_at(task, WHOLE_NODE[i])));
    add_cards(node, task);
    json_decref(task);
}

void nodes_merge(json_t *measured, json_t *nodes)
{
    if (!json_array_size(nodes))
        return;
    for (size_t i = 0; i < COUNT_OF(FIGURES); i++)
        json_set_measure(measured, FIGURES[i].key, merged(nodes, FIGURES[i].key, FIGURES[i].merge));
    json_t *gpus = json_array();
    for (size_t i = 0; i < json_array_size(nodes); i++)
        json_array_extend(gpus, json_object_get(json_array_get(nodes, i), "gpus"));
    json_object_set_new(measured, "gpus", gpus);
    if (json_array_size(nodes) < 2)
        return;
    json_set_measure(measured, "imbalance", imbalance(nodes));
    json_object_set(measured, "nodes", nodes);
}
