/* What the node and the job's cgroup have used so far. NAN stands for unknown. */
#ifndef MATFIT_REPORT_USAGE_H
#define MATFIT_REPORT_USAGE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

enum { RAPL_MAX = 8 };

/* The energy counters of the node's processor packages. */
struct rapl {
    const char *root;
    int count;
    struct {
        int zone;
        double last, range;
    } packages[RAPL_MAX];
    double joules;
};

void rapl_start(struct rapl *rapl, const char *root);
void rapl_sample(struct rapl *rapl);

/* The page cache charged to the Slurm job's cgroup. */
struct page_cache {
    char stat_path[PATH_MAX]; /* empty when the job has no cgroup of its own */
    const char *key;
    double peak;
};

/* `membership` is a file like /proc/self/cgroup, and `root` a folder like /sys/fs/cgroup. */
void page_cache_start(struct page_cache *cache, const char *membership, const char *root);
void page_cache_sample(struct page_cache *cache);

double thread_cpu_seconds(void);

/* The number after the first `key` in `text`. */
double number_after(const char *text, const char *key);

#endif
