/* Slurm knows a GPU by a name that the admin chose, and not its memory. */
#include "base/sizes.h"
#include "plan/site.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Where a model comes in several sizes, the smallest. Rates are what large calls reach: TF/s in
 * double and single, then GB/s of its memory and of its link. The first match wins. */
static const struct model {
    const char *name;
    double gib, flops, single_flops, memory, link;
} MODELS[] = {
    {"gh200", 95, 55, 50, 3400, 300}, {"b200", 178, 33, 55, 6000, 50},
    {"h200", 140, 55, 50, 4200, 50},  {"h100", 80, 40, 38, 1800, 45},
    {"h800", 80, 0.8, 38, 1800, 45},  {"a100", 40, 17, 18, 1350, 22},
    {"a800", 40, 17, 18, 1350, 22},   {"v100", 16, 6.5, 13, 780, 11},
    {"p100", 12, 4, 8, 450, 11},      {"a30", 24, 9, 9, 780, 22},
    {"a40", 45, 0.5, 22, 560, 22},    {"a10", 22, 0.4, 15, 480, 22},
    {"l40", 45, 1.2, 45, 700, 22},    {"l4", 22, 0.4, 12, 240, 22},
    {"t4", 15, 0.24, 4, 240, 11},     {"a6000", 45, 0.5, 22, 640, 22},
    {"a5000", 22, 0.4, 16, 640, 22},  {"2080", 8, 0.3, 9, 380, 11},
    {"3090", 24, 0.5, 22, 800, 22},   {"4090", 24, 1.1, 50, 880, 22},
};

static const struct model UNKNOWN_CARD = {"", 12, 4, 8, 450, 11};
static const double START_SECONDS = 1;
enum { MIG_SEVENTHS = 7, SMALLEST_CARD_GIB = 8, LARGEST_CARD_GIB = 512 };

/* What follows `model` in `name`, or NULL: "a10" is not in "a100". */
static const char *after_model(const char *name, const char *model)
{
    const char *found = *model ? strcasestr(name, model) : NULL;
    return found && !isdigit((unsigned char)found[strlen(model)]) ? found + strlen(model) : NULL;
}

static struct gpu_type type_of(const struct model *model)
{
    return (struct gpu_type){.mem_bytes = (uint64_t)model->gib * GIB,
                             .flops = model->flops * 1e12,
                             .single_flops = model->single_flops * 1e12,
                             .memory_bytes = model->memory * 1e9,
                             .link_bytes = model->link * 1e9,
                             .start_seconds = START_SECONDS,
                             .known = model != &UNKNOWN_CARD};
}

static struct gpu_type find_model(const struct site *site, const char *name, const char **rest)
{
    for (int i = 0; i < site->gpu_type_count; i++)
        if ((*rest = after_model(name, site->gpu_types[i].name)))
            return site->gpu_types[i];
    for (size_t i = 0; i < COUNT_OF(MODELS); i++)
        if ((*rest = after_model(name, MODELS[i].name)))
            return type_of(&MODELS[i]);
    *rest = name;
    return type_of(&UNKNOWN_CARD);
}

/* A profile such as 3g.40gb has 3/7 of the cores, and a little under 40G. */
static void make_slice(struct gpu_type *type, long sevenths, long gib)
{
    double share = (double)min64(max64(sevenths, 1), MIG_SEVENTHS) / MIG_SEVENTHS;
    type->flops *= share;
    type->single_flops *= share;
    type->memory_bytes *= share;
    type->mem_bytes = (uint64_t)min64(gib, LARGEST_CARD_GIB) * GIB / 10 * 9;
    type->is_slice = type->known = true;
}

/* The sizes in "a100_80gb", "v100-32" and "a100_3g.40gb". */
static void apply_size_in_name(struct gpu_type *type, const char *rest)
{
    for (char *end; (rest = strpbrk(rest, "0123456789")); rest = end) {
        long number = strtol(rest, &end, 10);
        bool has_unit = tolower((unsigned char)*end) == 'g';
        if (has_unit && end[1] && strchr("._", end[1]) && isdigit((unsigned char)end[2]) &&
            number <= MIG_SEVENTHS) {
            make_slice(type, number, strtol(end + 2, NULL, 10));
            return;
        }
        bool plausible = number >= SMALLEST_CARD_GIB && number <= LARGEST_CARD_GIB;
        if (plausible && (has_unit || (type->known && !*end))) {
            type->mem_bytes = number * GIB;
            type->known = true;
        }
    }
}

struct gpu_type site_gpu_type(const struct site *site, const char *name)
{
    for (int i = 0; i < site->gpu_type_count; i++)
        if (!strcasecmp(name, site->gpu_types[i].name))
            return site->gpu_types[i];
    const char *rest;
    struct gpu_type type = find_model(site, name, &rest);
    /* Grace Hopper is named for its host's memory. */
    if (!strcasestr(name, "gh200") || strchr(rest, '.'))
        apply_size_in_name(&type, rest);
    type.name = name;
    return type;
}
