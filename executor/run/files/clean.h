#ifndef MATFIT_RUN_FILES_CLEAN_H
#define MATFIT_RUN_FILES_CLEAN_H

#include <stdbool.h>

struct cleaning {
    bool checkpoints, dry_run;
    const char *site_path;
    int findings;
};

/* Each place is a spec, an output folder or a folder that holds scratch. It prints what it does. */
int clean(struct cleaning *cleaning, char *const *places, int count);

#endif
