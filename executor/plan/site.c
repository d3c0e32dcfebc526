#include "plan/site.h"

#include "base/module.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "plan/site_nodes.h"
#include "spec/document.h"
#include "spec/suggest.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RATE(name) #name, offsetof(struct rates, name)

const struct rate_key RATE_KEYS[] = {
    {RATE(core_flops)},          {RATE(core_memory_bytes)},
    {RATE(node_memory_bytes)},   {RATE(core_parse_bytes)},
    {RATE(input_read_bytes)},    {RATE(scratch_read_bytes)},
    {RATE(scratch_write_bytes)}, {RATE(pin_bytes)},
    {RATE(network_bytes)},       {0},
};

/* A modest server of about 2018, with an SSD: an uncalibrated prediction should err long. */
static const struct rates DEFAULT_RATES = {
    .core_flops = 2.5e10,
    .core_memory_bytes = 8e9,
    .node_memory_bytes = 6e10,
    .core_parse_bytes = 1.5e8,
    .input_read_bytes = 5e8,
    .scratch_read_bytes = 5e8,
    .scratch_write_bytes = 4e8,
    .pin_bytes = 2e9,
    .network_bytes = 1e9,
};

static void read_rate(struct field mapping, const char *key, double *rate)
{
    field_real(field_get(mapping, key), 1e3, 1e20, rate);
}

static bool read_rates(struct rates *rates, struct field field)
{
    const char *keys[COUNT_OF(RATE_KEYS)];
    for (size_t i = 0; i < COUNT_OF(RATE_KEYS); i++)
        keys[i] = RATE_KEYS[i].name;
    field_keys(field, keys);
    for (size_t i = 0; keys[i]; i++)
        read_rate(field, keys[i], (double *)((char *)rates + RATE_KEYS[i].offset));
    return field_present(field_get(field, "core_flops"));
}

static int count_at_most(struct field field, int most)
{
    if (field_count(field) > most)
        field_fail(field, "%s has more than %d entries", field.name, most);
    return field_status(field) ? 0 : field_count(field);
}

static void read_gpus(struct site *site, struct field gpus)
{
    static const struct site built_in;
    field_keys(gpus, NULL);
    site->gpu_type_count = count_at_most(gpus, SITE_LIST_MAX);
    for (int i = 0; i < site->gpu_type_count; i++) {
        struct field field = field_at(gpus, i);
        struct gpu_type *type = &site->gpu_types[i];
        *type = site_gpu_type(&built_in, field_key_at(gpus, i));
        if (field_is_mapping(field))
            field_keys(field, NAMES("mem", "flops", "single_flops", "memory_bytes", "link_bytes",
                                    "start_seconds", "usable"));
        bool usable;
        if (field_is_mapping(field) && field_bool(field_get(field, "usable"), &usable))
            type->usable = usable ? USABLE : UNUSABLE;
        struct field mem = field_is_mapping(field) ? field_get(field, "mem") : field;
        type->known |= field_size(mem, &type->mem_bytes);
        if (type->usable != UNUSABLE && (!type->known || type->mem_bytes < GIB))
            field_fail(mem, "%s needs the card's memory, such as 'mem: 40G'", field.name);
        read_rate(field, "flops", &type->flops);
        read_rate(field, "single_flops", &type->single_flops);
        read_rate(field, "memory_bytes", &type->memory_bytes);
        read_rate(field, "link_bytes", &type->link_bytes);
        field_real(field_get(field, "start_seconds"), 0, 3600, &type->start_seconds);
    }
}

static void read_partition(struct site_partition *partition, struct field field)
{
    int64_t cpus = 0, gpus = 0;
    field_keys(field,
               NAMES("offer", "max_mem", "max_cpus", "max_gpus", "max_time", "gpu", "rates"));
    field_bool(field_get(field, "offer"), &partition->offered);
    field_size(field_get(field, "max_mem"), &partition->max_mem);
    field_integer(field_get(field, "max_cpus"), 1, MAX_CPUS, &cpus);
    field_integer(field_get(field, "max_gpus"), 1, MAX_DEVICES, &gpus);
    partition->max_cpus = (int)cpus;
    partition->max_gpus = (int)gpus;
    field_seconds(field_get(field, "max_time"), &partition->max_seconds);
    field_text(field_get(field, "gpu"), &partition->gpu);
    partition->calibrated |= read_rates(&partition->rates, field_get(field, "rates"));
}

static void read_partitions(struct site *site, struct field partitions)
{
    field_keys(partitions, NULL);
    site->partition_count = count_at_most(partitions, SITE_PARTITIONS_MAX);
    for (int i = 0; i < site->partition_count; i++) {
        site->partitions[i] = (struct site_partition){.name = field_key_at(partitions, i),
                                                      .offered = true,
                                                      .rates = site->rates,
                                                      .calibrated = site->calibrated};
        read_partition(&site->partitions[i], field_at(partitions, i));
    }
}

static int read_words(struct field list, const char **words, int most)
{
    if (field_is_mapping(list))
        field_fail(list, "%s must be a list", list.name);
    int count = count_at_most(list, most);
    for (int i = 0; i < count; i++)
        if (!field_text(field_at(list, i), &words[i]))
            field_fail(field_at(list, i), "%s has an empty entry; remove it", list.name);
    return count;
}

static void read_hooks(struct site *site, struct field hooks)
{
    if (field_is_mapping(hooks))
        field_fail(hooks, "hooks must be a list of programs, each a path or [path, argument...]");
    site->hook_count = count_at_most(hooks, MAX_HOOKS);
    for (int i = 0; i < site->hook_count; i++) {
        struct field hook = field_at(hooks, i);
        if (read_words(hook, site->hooks[i], MAX_HOOK_WORDS))
            field_path(field_at(hook, 0), &site->hooks[i][0]);
        else
            field_fail(hook, "hooks has an empty entry; remove it");
    }
}

/* For these short times a bare number is seconds. */
static void read_seconds(struct field field, double least, double *seconds)
{
    const char *text;
    if (field_text(field, &text) && !text[strspn(text, "0123456789.-")])
        field_real(field, least, 1e6, seconds);
    else if (field_seconds(field, seconds) && *seconds < least)
        field_fail(field, "%s must be at least %g s", field.name, least);
}

static int read_site(struct site *site, struct field root)
{
    field_keys(root, NAMES("gpus", "rates", "partitions", "nodes", "routed", "scratch", "headroom",
                           "time_factor", "planning_seconds", "node_cache_seconds", "advise_only",
                           "multi_node", "hooks", "hook_timeout", "hook_mem", "record_interval"));
    read_gpus(site, field_get(root, "gpus"));
    site->calibrated = read_rates(&site->rates, field_get(root, "rates"));
    read_partitions(site, field_get(root, "partitions"));
    bool routed;
    if (field_bool(field_get(root, "routed"), &routed))
        site->routing = routed ? ROUTES_EVERY_JOB : ROUTES_NO_JOB;
    site->nodes = site_nodes_read(field_get(root, "nodes"));
    site->scratch_count = read_words(field_get(root, "scratch"), site->scratch, SITE_LIST_MAX);
    field_size(field_get(root, "headroom"), &site->headroom_bytes);
    field_real(field_get(root, "time_factor"), 1, 100, &site->time_factor);
    read_seconds(field_get(root, "planning_seconds"), 0.1, &site->planning_seconds);
    read_seconds(field_get(root, "node_cache_seconds"), 0, &site->cache_seconds);
    field_bool(field_get(root, "advise_only"), &site->advise_only);
    field_bool(field_get(root, "multi_node"), &site->multi_node);
    read_hooks(site, field_get(root, "hooks"));
    read_seconds(field_get(root, "hook_timeout"), 0.1, &site->hook_timeout_seconds);
    field_size(field_get(root, "hook_mem"), &site->hook_mem_bytes);
    read_seconds(field_get(root, "record_interval"), 0, &site->record_interval_seconds);
    return field_status(root);
}

static const char *find_site_file(char installed[PATH_MAX])
{
    static const char system_wide[] = "/etc/matfit/site.yaml";
    const char *named = getenv("MATFIT_SITE");
    if (named && *named)
        return named;
    if (!path_installed(installed, "etc/matfit/site.yaml") && !access(installed, F_OK))
        return installed;
    return access(system_wide, F_OK) ? NULL : system_wide;
}

int site_load(struct site *site, const char *path)
{
    *site = (struct site){.rates = DEFAULT_RATES,
                          .multi_node = module_is_installed(RANKS_MODULE),
                          .planning_seconds = 10,
                          .cache_seconds = 300,
                          .hook_timeout_seconds = 10,
                          .hook_mem_bytes = 16 * MIB,
                          .record_interval_seconds = 600};
    char installed[PATH_MAX];
    if (!path && !(path = find_site_file(installed)))
        return STATUS_OK;
    TRY(document_open(&site->document, path, NULL));
    site->path = site->document->path;
    return read_site(site, document_root(site->document));
}

void site_free(struct site *site)
{
    document_free(site->document);
    json_decref(site->nodes);
    site->document = NULL;
    site->nodes = NULL;
}

const struct site_partition *site_partition(const struct site *site, const char *name)
{
    for (int i = 0; i < site->partition_count; i++)
        if (!strcmp(site->partitions[i].name, name))
            return &site->partitions[i];
    return NULL;
}
