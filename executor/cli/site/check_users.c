/* What an ordinary user can see, whoever runs the check. */
#include "base/meter.h"
#include "cli/site/check.h"

#include <string.h>
#include <sys/stat.h>

static const char REDRAFT[] =
    "as root, run 'matfit site init', and copy its nodes into the site file";

/* An object with each node's group under its name. */
static json_t *by_name(const struct cluster *cluster)
{
    json_t *nodes = json_object();
    for (size_t i = 0; i < json_array_size(cluster->node_groups); i++) {
        json_t *group = json_array_get(cluster->node_groups, i);
        const json_t *names = json_object_get(group, "Names");
        for (size_t j = 0; *json_text_at(group, "Partitions") && j < json_array_size(names); j++)
            json_object_set(nodes, json_string_value(json_array_get(names, j)), group);
    }
    return nodes;
}

static bool is_among(const char *items, const char *list)
{
    char item[256];
    while (list_next(&items, item, sizeof item))
        if (!list_has(list, item))
            return false;
    return true;
}

static bool has_gpus(const json_t *listed, const json_t *real)
{
    struct gpu_count wanted[MAX_GPU_TYPES_OF_NODE], found[MAX_GPU_TYPES_OF_NODE];
    int kinds = gres_gpus(json_text_at(real, "Gres"), found, MAX_GPU_TYPES_OF_NODE);
    for (int i = gres_gpus(json_text_at(listed, "Gres"), wanted, MAX_GPU_TYPES_OF_NODE); i-- > 0;) {
        for (int j = 0; j < kinds; j++)
            if (!*wanted[i].type || !strcmp(wanted[i].type, found[j].type))
                wanted[i].count -= found[j].count;
        if (wanted[i].count > 0)
            return false;
    }
    return true;
}

/* The key of the site file that promises what the node lacks; or NULL. */
static const char *wrong_key(const json_t *listed, const json_t *real)
{
    double mem = record_number(real, "RealMemory") - record_number(real, "MemSpecLimit");
    if (!real)
        return "names";
    if (record_number(listed, "CPUEfctv") > record_number(real, "CPUEfctv"))
        return "cpus";
    if (record_number(listed, "ThreadsPerCore") != record_number(real, "ThreadsPerCore"))
        return "threads";
    if (record_number(listed, "RealMemory") > mem && !node_group_is(real, "MemoryUnset"))
        return "mem";
    if (record_number(listed, "TmpDisk") > record_number(real, "TmpDisk"))
        return "tmp";
    if (!is_among(json_text_at(listed, "Partitions"), json_text_at(real, "Partitions")))
        return "partitions";
    if (!is_among(json_text_at(listed, "AvailableFeatures"),
                  json_text_at(real, "AvailableFeatures")))
        return "features";
    return has_gpus(listed, real) ? NULL : "gres";
}

static void compare_nodes(const struct cluster *as_listed, const struct cluster *as_is)
{
    json_t *listed = by_name(as_listed), *real = by_name(as_is), *group;
    const char *name, *key = NULL;
    json_object_foreach(listed, name, group)
    {
        if ((key = wrong_key(group, json_object_get(real, name))))
            break;
    }
    if (key)
        finding_fault(REDRAFT, "the site file's nodes: Slurm disagrees with the '%s' of %s", key,
                      name);
    else if (json_object_size(listed) < json_object_size(real))
        finding_note("the site file lists %zu of Slurm's %zu nodes, and plans are for those",
                     json_object_size(listed), json_object_size(real));
    else
        finding_good("the site file's nodes match those that Slurm hides");
    json_decref(listed);
    json_decref(real);
}

static void check_private_nodes(const struct site *site, const struct cluster *cluster)
{
    struct cluster real = {0};
    struct query query = {.deadline = meter_now() + ADMIN_QUERY_SECONDS};
    if (!json_array_size(site->nodes))
        finding_fault(REDRAFT,
                      "PrivateData hides the nodes from users, and the site file lists none");
    else if (cluster_load(&real, &query, NULL, 0) || cluster_has_nodes(&real, "Average"))
        finding_note("only root or an operator can compare the site file's nodes with Slurm's");
    else
        compare_nodes(cluster, &real);
    failure_clear();
    cluster_free(&real);
}

void check_users_view(const struct site *site, const struct cluster *cluster)
{
    struct stat file;
    if (site->path && !stat(site->path, &file) && !file.st_uid && !(file.st_mode & S_IROTH))
        finding_fault("chmod a+r it", "users cannot read %s", site->path);
    if (list_has(json_text_at(cluster->config, "PrivateData"), "partitions"))
        finding_fault("take partitions out of PrivateData in slurm.conf",
                      "PrivateData hides the partitions from users, so no request can be derived");
    if (nodes_are_private(cluster->config))
        check_private_nodes(site, cluster);
    for (size_t i = 0; i < json_array_size(cluster->node_groups); i++) {
        const json_t *group = json_array_get(cluster->node_groups, i);
        if (!record_number(group, "RealMemory") && *json_text_at(group, "Partitions")) {
            finding_fault(REDRAFT, "neither RealMemory nor the site file gives the memory of %s",
                          json_string_value(json_array_get(json_object_get(group, "Names"), 0)));
            break;
        }
    }
}
