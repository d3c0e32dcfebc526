#include "plan/site_nodes.h"

#include "base/sizes.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_THREADS_PER_CORE = 8 };

/* A list, or one value, as Slurm writes it: with commas. */
static void set_list(json_t *record, const char *key, struct field list)
{
    char *joined = NULL;
    size_t length;
    FILE *to = open_memstream(&joined, &length);
    if (field_is_mapping(list))
        field_fail(list, "%s must be a list", list.name);
    const char *item;
    for (int i = 0; to && i < field_count(list) && field_text(field_at(list, i), &item); i++)
        fprintf(to, "%s%s", i ? "," : "", item);
    if (to && !fclose(to))
        json_object_set_new(record, key, json_string(joined));
    free(joined);
}

static json_t *read_entry(struct field entry)
{
    static const char *const keys[] = {"names", "partitions", "cpus",     "mem", "threads",
                                       "tmp",   "gres",       "features", NULL};
    enum { REQUIRED_KEYS = 4 };
    field_keys(entry, keys);
    for (int i = 0; i < REQUIRED_KEYS; i++)
        if (!field_present(field_get(entry, keys[i])))
            field_fail(entry, "an entry of nodes needs '%s'; 'matfit site init' drafts them",
                       keys[i]);
    int64_t cpus = 1, threads = 1;
    uint64_t mem = 0, tmp = 0;
    field_integer(field_get(entry, "threads"), 1, MAX_THREADS_PER_CORE, &threads);
    field_integer(field_get(entry, "cpus"), threads, UINT16_MAX, &cpus);
    if (field_size(field_get(entry, "mem"), &mem) && mem < 2 * MIB)
        field_fail(field_get(entry, "mem"), "give the memory that a job may have, such as 250G");
    field_size(field_get(entry, "tmp"), &tmp);

    json_t *record = json_object();
    set_list(record, "NodeName", field_get(entry, "names"));
    set_list(record, "Partitions", field_get(entry, "partitions"));
    set_list(record, "Gres", field_get(entry, "gres"));
    set_list(record, "AvailableFeatures", field_get(entry, "features"));
    json_object_set_new(record, "CPUEfctv", json_sprintf("%jd", (intmax_t)cpus));
    json_object_set_new(record, "ThreadsPerCore", json_sprintf("%jd", (intmax_t)threads));
    json_object_set_new(record, "RealMemory", json_sprintf("%ju", (uintmax_t)(mem / MIB)));
    json_object_set_new(record, "TmpDisk", json_sprintf("%ju", (uintmax_t)(tmp / MIB)));
    return record;
}

json_t *site_nodes_read(struct field nodes)
{
    json_t *records = json_array();
    if (field_is_mapping(nodes))
        field_fail(nodes, "nodes must be a list, with an entry for each kind of node");
    for (int i = 0; !field_status(nodes) && i < field_count(nodes); i++)
        json_array_append_new(records, read_entry(field_at(nodes, i)));
    return records;
}
