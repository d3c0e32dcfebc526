/* Slurm knows a GPU by a name that the admin chose, and not its memory. */
#include "backend/cuda_mark.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "plan/site.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Where a model comes in several sizes, the smallest. After the memory and the compute capability
 * come the rates that large calls reach: TF/s in double and single, then GB/s of its memory and of
 * its link. Most cards for graphics and inference run double at 1/32 or 1/64 of single's peak. The
 * first match wins. */
static const struct model {
    const char *name;
    double gib;
    int capability;
    double flops, single_flops, memory, link;
} MODELS[] = {
    /* clang-format off */
    {"gh200",        95,  90, 55,   50,  3400, 300},
    {"b300",         260, 103, 1,   55,  6000, 50},
    {"b200",         178, 100, 33,  55,  6000, 50},
    {"h200",         140, 90, 55,   50,  4200, 50},
    {"h100",         80,  90, 40,   38,  1800, 45},
    {"h800",         80,  90, 0.8,  38,  1800, 45},
    {"h20",          94,  90, 0.8,  30,  3400, 45},
    {"a100",         40,  80, 17,   18,  1350, 22},
    {"a800",         40,  80, 17,   18,  1350, 22},
    {"a30",          24,  80, 9,    9,   780,  22},
    {"v100",         16,  70, 6.5,  13,  780,  11},
    {"titan v",      12,  70, 6,    12,  560,  11},
    {"p100",         12,  60, 4,    8,   450,  11},
    {"k80",          11,  37, 1,    2.5, 170,  11},
    {"k40",          11,  35, 1.1,  3,   200,  11},
    {"k20",          4,   35, 0.9,  2.5, 150,  5},
    {"l40",          45,  89, 1.2,  45,  700,  22},
    {"l20",          45,  89, 0.8,  35,  700,  22},
    {"l4",           22,  89, 0.4,  12,  240,  22},
    {"a40",          45,  86, 0.5,  22,  560,  22},
    {"a16",          15,  86, 0.06, 3,   160,  6},
    {"a10",          22,  86, 0.4,  15,  480,  22},
    {"a2",           15,  86, 0.06, 3,   160,  11},
    {"t4",           15,  75, 0.24, 4,   240,  11},
    {"p40",          22,  61, 0.33, 9,   280,  11},
    {"m40",          11,  52, 0.19, 5,   220,  11},
    {"pro 6000",     94,  120, 1.4, 60,  1400, 45},
    {"6000 ada",     45,  89, 1.2,  45,  780,  22},
    {"ada 6000",     45,  89, 1.2,  45,  780,  22},
    {"5000 ada",     30,  89, 0.9,  35,  480,  22},
    {"4000 ada",     19,  89, 0.35, 16,  290,  22},
    {"a6000",        45,  86, 0.5,  22,  640,  22},
    {"a5500",        22,  86, 0.45, 19,  640,  22},
    {"a5000",        22,  86, 0.4,  16,  640,  22},
    {"a4500",        19,  86, 0.33, 14,  530,  22},
    {"a4000",        15,  86, 0.27, 11,  370,  22},
    {"rtx 8000",     45,  75, 0.45, 13,  540,  11},
    {"rtx 6000",     22,  75, 0.45, 13,  540,  11},
    {"rtx 5000",     15,  75, 0.3,  9,   370,  11},
    {"titan rtx",    23,  75, 0.45, 13,  540,  11},
    {"titan x",      11,  52, 0.19, 5,   270,  11},
    {"5090",         31,  120, 1.4, 60,  1500, 45},
    {"4090",         24,  89, 1.1,  50,  880,  22},
    {"4080",         15,  89, 0.65, 30,  600,  22},
    {"3090",         24,  86, 0.5,  22,  800,  22},
    {"3080",         9,   86, 0.4,  17,  640,  22},
    {"2080",         8,   75, 0.3,  9,   380,  11},
    {"1080",         8,   61, 0.25, 7,   250,  11},
    /* clang-format on */
};

/* Errs slow: an old card for graphics. */
static const struct model UNKNOWN_CARD = {"", 12, 0, 0.2, 4, 240, 11};
static const double START_SECONDS = 1;
enum { MIG_SEVENTHS = 7, SMALLEST_CARD_GIB = 8, LARGEST_CARD_GIB = 512 };

/* A space in `model` stands for any separators, or none. */
static const char *skip_model(const char *text, const char *model)
{
    for (; *model; model++)
        if (*model == ' ')
            text += strspn(text, " _-");
        else if (tolower((unsigned char)*text++) != tolower((unsigned char)*model))
            return NULL;
    return text;
}

/* What follows `model` in `name`, or NULL: "a10" is not in "a100". */
static const char *after_model(const char *name, const char *model)
{
    for (; *name && *model; name++) {
        const char *rest = skip_model(name, model);
        if (rest && !isdigit((unsigned char)*rest))
            return rest;
    }
    return NULL;
}

/* Only for a name with none of the models in it: "a100_amd" speaks of the host. */
static bool is_another_makers(const char *name)
{
    static const char *const words[] = {"amd",  "intel", "radeon", "instinct", "gfx",
                                        "vega", "gaudi", "pvc",    "max_1",    "max1"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(name, words[i]))
            return true;
    /* AMD's MI50 to MI355X. */
    for (const char *at = name; (at = strcasestr(at, "mi")); at++)
        if (isdigit((unsigned char)at[2]))
            return true;
    return false;
}

static struct gpu_type type_of(const struct model *model)
{
    return (struct gpu_type){.mem_bytes = (uint64_t)model->gib * GIB,
                             .flops = model->flops * 1e12,
                             .single_flops = model->single_flops * 1e12,
                             .memory_bytes = model->memory * 1e9,
                             .link_bytes = model->link * 1e9,
                             .start_seconds = START_SECONDS,
                             .capability = model->capability,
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
    struct gpu_type unknown = type_of(&UNKNOWN_CARD);
    unknown.capability = is_another_makers(name) ? -1 : 0;
    return unknown;
}

/* A profile such as 3g.40gb has 3/7 of the cores, and a little under 40G. */
static void make_slice(struct gpu_type *type, long sevenths, long gib)
{
    /* Only cards as fast as an A30 can be sliced. */
    for (size_t i = 0; !type->known && i < COUNT_OF(MODELS); i++)
        if (!strcmp(MODELS[i].name, "a30"))
            *type = type_of(&MODELS[i]);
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

int cuda_least_capability(void)
{
    if (getenv("MATFIT_GPU_MODULE"))
        return 0;
    char path[PATH_MAX], *text = NULL;
    FILE *module = path_installed(path, "lib/matfit/backend-cuda.so") ? NULL : fopen(path, "re");
    if (!module)
        return INT_MAX;
    long least = 0;
    size_t size;
    for (const char *mark; !least && getdelim(&text, &size, '\0', module) > 0;)
        if ((mark = strstr(text, CUDA_ARCHITECTURES_MARK)))
            least = strtol(mark + strlen(CUDA_ARCHITECTURES_MARK), NULL, 10) / 10;
    free(text);
    fclose(module);
    return (int)least;
}

bool gpu_type_is_usable(struct gpu_type type, int least_capability)
{
    if (type.usable != USABLE_IF_BUILT)
        return type.usable == USABLE;
    return type.capability ? type.capability >= least_capability : least_capability != INT_MAX;
}
