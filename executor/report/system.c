#include "base/file.h"
#include "report/usage.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

double thread_cpu_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

double number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? strtod(found + strlen(key), NULL) : NAN;
}

static double zone_joules(const struct rapl *rapl, int zone, const char *file)
{
    char text[32];
    bool read = kernel_text(text, sizeof text, "%s/intel-rapl:%d/%s", rapl->root, zone, file);
    return read ? strtod(text, NULL) * 1e-6 : NAN;
}

void rapl_start(struct rapl *rapl, const char *root)
{
    *rapl = (struct rapl){.root = root};
    char name[32];
    for (int zone = 0; rapl->count < RAPL_MAX; zone++) {
        if (!kernel_text(name, sizeof name, "%s/intel-rapl:%d/name", root, zone))
            break;
        /* Other zones, such as psys, count the packages again. */
        if (strncmp(name, "package", strlen("package")))
            continue;
        rapl->packages[rapl->count].zone = zone;
        rapl->packages[rapl->count].range = zone_joules(rapl, zone, "max_energy_range_uj");
        rapl->packages[rapl->count++].last = zone_joules(rapl, zone, "energy_uj");
    }
    rapl->joules = rapl->count ? 0 : NAN;
}

void rapl_sample(struct rapl *rapl)
{
    for (int i = 0; i < rapl->count && !isnan(rapl->joules); i++) {
        double now = zone_joules(rapl, rapl->packages[i].zone, "energy_uj");
        double gained = now - rapl->packages[i].last;
        rapl->joules += gained < 0 ? gained + rapl->packages[i].range : gained;
        rapl->packages[i].last = now;
    }
}

void page_cache_start(struct page_cache *cache, const char *membership, const char *root)
{
    *cache = (struct page_cache){.peak = NAN};
    char text[4096];
    kernel_text(text, sizeof text, "%s", membership);
    char *version_1 = strstr(text, ":memory:"), *line = version_1 ? version_1 : strstr(text, "0::");
    char *group = line ? strchr(line, '/') : NULL;
    if (!group)
        return;
    group[strcspn(group, "\n")] = '\0';
    char *step = strstr(group, "/step_");
    if (!step)
        return;
    *step = '\0';
    cache->key = version_1 ? "\ntotal_cache " : "\nfile ";
    snprintf(cache->stat_path, sizeof cache->stat_path, "%s%s%s/memory.stat", root,
             version_1 ? "/memory" : "", group);
}

void page_cache_sample(struct page_cache *cache)
{
    char text[4096];
    if (cache->key && kernel_text(text, sizeof text, "%s", cache->stat_path))
        cache->peak = fmax(cache->peak, number_after(text, cache->key));
}
