#include "cli/site/draft.h"

#include "base/json.h"
#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "cli/site/objection.h"
#include "plan/site.h"
#include "plan/slurm/cluster.h"

#include <math.h>
#include <stdlib.h>

static void draft_gpus(FILE *to, const struct cluster *cluster)
{
    static const struct site built_in;
    json_t *types = cluster_gpu_types(cluster, NULL), *value;
    const char *name;
    int least_capability = cuda_least_capability();
    fputs("\n# Each gres type's memory, which Slurm does not tell. A name that fits several cards\n"
          "# got the smallest: check these against nvidia-smi.\ngpus:\n",
          to);
    json_object_foreach(types, name, value)
    {
        if (!*name)
            continue;
        struct gpu_type type = site_gpu_type(&built_in, name);
        if (type.capability < 0) {
            json_put_quoted(to, "  ", name, ": {usable: false}  # not NVIDIA's\n");
            continue;
        }
        json_put_quoted(to, type.known ? "  " : "  # ", name, ": ");
        fprintf(to, "{mem: %s}%s\n", size_text(type.mem_bytes).text,
                !type.known ? "  # unknown card: fill in and uncomment"
                : gpu_type_is_usable(type, least_capability) ? ""
                : least_capability == INT_MAX
                    ? "  # this host has no CUDA module; if the nodes do, add usable: true"
                    : "  # not asked for: the CUDA module has no kernels for it");
    }
    json_decref(types);
}

static void draft_partition(FILE *to, const struct cluster *cluster, const json_t *partition)
{
    const char *name = json_text_at(partition, "PartitionName");
    json_t *types = cluster_gpu_types(cluster, name);
    const char *objection = objection_to(cluster, partition, types);
    bool is_wanted = partition_is_default(partition) || json_object_size(types) ||
                     !cluster_default_partition(cluster);
    json_put_quoted(to, "  ", name, ":\n");
    fprintf(to, "    offer: %s%s%s\n", is_wanted && !objection ? "true" : "false",
            objection ? "  # " : "", objection ? objection : "");
    if (json_object_get(types, ""))
        fputs("    # gpu: a100  # its gres has no type: name the card\n", to);
    json_decref(types);
}

/* slurmd reports its node's free memory even where RealMemory is not set. */
static double most_free_mib(const json_t *nodes, const json_t *names)
{
    double most = 0;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *node =
            record_find(nodes, "NodeName", json_string_value(json_array_get(names, i)));
        most = fmax(most, record_number(node, "FreeMem"));
    }
    return most;
}

static void print_group(FILE *to, const json_t *group, const json_t *nodes)
{
    static const char *const texts[][2] = {
        {"partitions", "Partitions"}, {"gres", "Gres"}, {"features", "AvailableFeatures"}};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*json_text_at(group, texts[i][1])) {
            fprintf(to, "    %s: ", texts[i][0]);
            json_put_quoted(to, "", json_text_at(group, texts[i][1]), "\n");
        }
    double cpus = record_number(group, "CPUEfctv");
    fprintf(to, "    cpus: %.0f\n    threads: %d\n", cpus, node_group_threads(group));
    if (node_group_is(group, "MemoryUnset"))
        fprintf(to, "    mem: %.0fM  # a guess, from what was free: correct it\n",
                fmax(0.9 * most_free_mib(nodes, json_object_get(group, "Names")), 1024));
    else
        fprintf(to, "    mem: %.0fM\n",
                record_number(group, "RealMemory") - record_number(group, "MemSpecLimit"));
    if (record_number(group, "TmpDisk"))
        fprintf(to, "    tmp: %.0fM\n", record_number(group, "TmpDisk"));
}

static int draft_nodes(FILE *to, const struct query *query, const struct cluster *cluster)
{
    json_t *nodes;
    int status = query_records(query, "node", NULL, "NodeName,FreeMem", &nodes);
    fputs("\n# Slurm hides its nodes from users, or does not know their memory. Draft this list "
          "again\n"
          "# when they change.\nnodes:\n",
          to);
    for (size_t i = 0; !status && i < json_array_size(cluster->node_groups); i++) {
        const json_t *group = json_array_get(cluster->node_groups, i);
        if (!*json_text_at(group, "Partitions"))
            continue;
        char *names;
        status = query_host_list(query, json_object_get(group, "Names"), &names);
        json_put_quoted(to, "  - names: ", status ? "" : names, "\n");
        free(names);
        print_group(to, group, nodes);
    }
    json_decref(nodes);
    return status;
}

int site_draft(FILE *to)
{
    struct cluster cluster;
    struct query query = {.deadline = meter_now() + ADMIN_QUERY_SECONDS};
    int status = cluster_load(&cluster, &query, NULL, 0);
    if (!status && cluster_has_nodes(&cluster, "Average"))
        status = fail(STATUS_SYSTEM, "site init: PrivateData hides the nodes from this user; run "
                                     "it as root or as a Slurm operator");
    if (!status) {
        fprintf(to, "# matfit's site file for cluster %s. Verify it with: matfit site check\n",
                json_text_at(cluster.config, "ClusterName"));
        draft_gpus(to, &cluster);
        fputs(
            "\n# A job with no -p may be sent to any offered partition that is open to its user.\n"
            "# Each takes caps too: max_mem, max_cpus, max_gpus, max_time.\npartitions:\n",
            to);
        for (size_t i = 0; i < json_array_size(cluster.partitions); i++)
            draft_partition(to, &cluster, json_array_get(cluster.partitions, i));
        if (nodes_are_private(cluster.config) || cluster_has_nodes(&cluster, "MemoryUnset"))
            status = draft_nodes(to, &query, &cluster);
        fputs("\n# Node-local disks, best first. Unset: $SLURM_TMPDIR, $TMPDIR, /tmp, /var/tmp.\n",
              to);
        json_put_quoted(to, "# scratch: [", json_text_at(cluster.config, "TmpFS"), "]\n");
        fputs("\n# For a trial period: say what would be asked for, and change no request.\n"
              "advise_only: false\n\n"
              "# For better times, add the rates that 'srun matfit calibrate' prints.\n",
              to);
    }
    cluster_free(&cluster);
    return status;
}
