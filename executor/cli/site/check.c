#include "cli/site/check.h"

#include "base/meter.h"
#include "base/sizes.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int faults;

void finding(const char *verdict, const char *fix, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("%-7s", verdict);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
    if (!fix)
        return;
    printf("       fix: %s\n", fix);
    failure_clear();
    faults++;
}

static void check_settings(const json_t *config)
{
    static const struct {
        const char *key, *wanted, *purpose, *fix;
    } settings[] = {
        {"AccountingStorageType", "*slurmdbd*", "keeps finished jobs",
         "run slurmdbd, with AccountingStorageType=accounting_storage/slurmdbd in slurm.conf"},
        {"AccountingStoreFlags", "*job_comment*", "keeps matfit's record",
         "add job_comment to AccountingStoreFlags in slurm.conf, and run scontrol reconfigure"},
        {"JobAcctGatherType", "*@(linux|cgroup)*", "measures jobs for seff",
         "set JobAcctGatherType=jobacct_gather/cgroup in slurm.conf"},
        {"SelectTypeParameters", "*memory*", "schedules by memory",
         "set SelectTypeParameters=CR_Core_Memory in slurm.conf"},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *value = json_text_at(config, settings[i].key);
        if (!fnmatch(settings[i].wanted, value, FNM_CASEFOLD | FNM_EXTMATCH))
            finding_good("%s=%s %s", settings[i].key, value, settings[i].purpose);
        else
            finding_fault(settings[i].fix, "%s is '%s': nothing %s", settings[i].key, value,
                          settings[i].purpose);
    }
}

static void check_gpus(const struct site *site, const struct cluster *cluster,
                       const char *partition)
{
    const struct site_partition *listed = site_partition(site, partition);
    json_t *types = cluster_gpu_types(cluster, partition), *value;
    const char *name;
    int least_capability = cuda_least_capability();
    json_object_foreach(types, name, value)
    {
        struct gpu_type type =
            site_gpu_type(site, !*name && listed && listed->gpu ? listed->gpu : name);
        bool usable = gpu_type_is_usable(type, least_capability);
        if (!usable)
            finding_note("partition %s: gpu:%s is never asked for: %s", partition, type.name,
                         type.usable == UNUSABLE ? "the site file says so"
                         : type.capability < 0   ? "it is not NVIDIA's"
                         : least_capability == INT_MAX
                             ? "this host has no CUDA module; if the nodes do, set gpus.TYPE.usable"
                             : "the CUDA module has no kernels for it");
        if (type.usable == UNUSABLE || type.capability < 0 || (!usable && type.known))
            continue;
        if (type.known)
            finding_good("partition %s: gpu:%s has %s", partition, type.name,
                         size_text(type.mem_bytes).text);
        else
            finding_fault(*type.name ? "add it under gpus in the site file, as TYPE: {mem: 40G}"
                                     : "name the card in the site file, as partitions.NAME.gpu",
                          "partition %s: the memory of gpu:%s is unknown, so %s is assumed",
                          partition, *type.name ? type.name : "(no type)",
                          size_text(type.mem_bytes).text);
    }
    json_decref(types);
}

static bool names_untyped_gres(const struct site *site, const char *type)
{
    for (int i = 0; i < site->partition_count; i++)
        if (site->partitions[i].gpu && !strcasecmp(site->partitions[i].gpu, type))
            return true;
    return false;
}

static void check_names(const struct site *site, const struct cluster *cluster)
{
    static const char fix[] = "correct or remove it; 'matfit site init' prints the cluster's names";
    for (int i = 0; i < site->partition_count; i++)
        if (!record_find(cluster->partitions, "PartitionName", site->partitions[i].name))
            finding_fault(fix, "the site file lists partition %s, which Slurm does not have",
                          site->partitions[i].name);
    json_t *types = cluster_gpu_types(cluster, NULL), *value;
    for (int i = 0; i < site->gpu_type_count; i++) {
        const char *listed = site->gpu_types[i].name, *name;
        bool used = names_untyped_gres(site, listed);
        json_object_foreach(types, name, value) used |= !strcasecmp(name, listed);
        if (!used)
            finding_fault(fix, "the site file lists GPU type %s, which is no node's gres", listed);
    }
    json_decref(types);
}

static void check_cluster(const struct site *site)
{
    struct cluster cluster;
    if (cluster_load(&cluster, &(struct query){.deadline = meter_now() + ADMIN_QUERY_SECONDS},
                     site->nodes, 0)) {
        finding_fault("see that 'scontrol show node' works here", "%s", failure_message());
    } else {
        finding_good("Slurm %s answers", json_text_at(cluster.config, "SLURM_VERSION"));
        check_users_view(site, &cluster);
        check_plugin(&cluster);
        check_settings(cluster.config);
        for (size_t i = 0; i < json_array_size(cluster.partitions); i++)
            check_gpus(site, &cluster,
                       json_text_at(json_array_get(cluster.partitions, i), "PartitionName"));
        check_names(site, &cluster);
    }
    cluster_free(&cluster);
}

int site_check(const char *site_path)
{
    struct site site;
    if (site_load(&site, site_path)) {
        finding_fault("correct it, or draft a new one with 'matfit site init'", "%s",
                      failure_message());
    } else {
        finding_good("site file: %s%s", site.path ? site.path : "none, so the defaults apply",
                     site.advise_only ? ", advising only" : "");
        if (site_path)
            setenv("MATFIT_SITE", site_path, 1); /* for the trial submission */
        check_cluster(&site);
        check_this_machine(&site);
    }
    site_free(&site);
    fflush(stdout);
    return faults ? fail(STATUS_SYSTEM, "site check: %d to fix", faults) : STATUS_OK;
}
