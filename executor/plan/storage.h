/* Where a job's files lie. */
#ifndef MATFIT_PLAN_STORAGE_H
#define MATFIT_PLAN_STORAGE_H

#include "plan/site.h"

#include <limits.h>

struct file_system {
    uint64_t free_bytes;
    bool in_memory; /* tmpfs: what is written there counts as memory */
    bool shared, is_lustre;
};

struct storage {
    char scratch[PATH_MAX]; /* where a run makes its private folder */
    struct file_system scratch_disk, input_disk;
};

void storage_choose(struct storage *storage, const struct spec *spec, const struct site *site);
/* The same where the site is not loaded. `site_path` is as for site_load. */
int storage_find(struct storage *storage, const struct spec *spec, const char *site_path);

/* A path that does not exist yet will lie where its nearest parent does. */
struct file_system file_system_of(const char *path);

#endif
