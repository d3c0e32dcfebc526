#include "cli/site/draft.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "plan/site.h"
#include "plan/slurm/cluster.h"

#include <stdlib.h>
#include <string.h>

/* A JSON string is a YAML one too. */
static void print_quoted(FILE *to, const char *before, const char *text, const char *after)
{
    json_t *string = json_string(text);
    fputs(before, to);
    json_dumpf(string, to, JSON_ENCODE_ANY);
    fputs(after, to);
    json_decref(string);
}

static void draft_gpus(FILE *to, const struct cluster *cluster)
{
    static const struct site built_in;
    json_t *types = cluster_gpu_types(cluster, NULL), *value;
    const char *name;
    fputs("\n# Each gres type's memory, which Slurm does not tell. A name that fits several cards\n"
          "# got the smallest: check these against nvidia-smi.\ngpus:\n",
          to);
    json_object_foreach(types, name, value)
    {
        if (!*name)
            continue;
        struct gpu_type type = site_gpu_type(&built_in, name);
        print_quoted(to, type.known ? "  " : "  # ", name, ": ");
        fprintf(to, "{mem: %s}%s\n", size_text(type.mem_bytes).text,
                type.known ? "" : "  # unknown card: fill in and uncomment");
    }
    json_decref(types);
}

static void draft_partition(FILE *to, const struct cluster *cluster, const json_t *partition)
{
    const char *name = record_text(partition, "PartitionName");
    json_t *types = cluster_gpu_types(cluster, name);
    bool offered = !strcmp(record_text(partition, "Default"), "YES") ||
                   (json_object_size(types) && strcmp(record_text(partition, "Hidden"), "YES"));
    print_quoted(to, "  ", name, offered ? ":\n    offer: true\n" : ":\n    offer: false\n");
    if (json_object_get(types, ""))
        fputs("    # gpu: a100  # its gres has no type: name the card\n", to);
    json_decref(types);
}

int site_draft(FILE *to)
{
    struct cluster cluster;
    int status =
        cluster_load(&cluster, &(struct query){NULL, meter_now() + ADMIN_QUERY_SECONDS}, 0);
    if (!status) {
        fprintf(to, "# matfit's site file for cluster %s. Verify it with: matfit site check\n",
                record_text(cluster.config, "ClusterName"));
        draft_gpus(to, &cluster);
        fputs(
            "\n# A job with no -p may be sent to any offered partition that is open to its user.\n"
            "# Each takes caps too: max_mem, max_cpus, max_gpus, max_time.\npartitions:\n",
            to);
        for (size_t i = 0; i < json_array_size(cluster.partitions); i++)
            draft_partition(to, &cluster, json_array_get(cluster.partitions, i));
        fputs("\n# Node-local disks, best first. Unset: $SLURM_TMPDIR, $TMPDIR, /tmp, /var/tmp.\n",
              to);
        print_quoted(to, "# scratch: [", record_text(cluster.config, "TmpFS"), "]\n");
        fputs("\n# For a trial period: say what would be asked for, and change no request.\n"
              "advise_only: false\n\n"
              "# For better times, add the rates that 'srun matfit calibrate' prints.\n",
              to);
    }
    cluster_free(&cluster);
    return status;
}
