/* The optional parts of an installation, named as for path_installed. */
#ifndef MATFIT_BASE_MODULE_H
#define MATFIT_BASE_MODULE_H

#include <dlfcn.h>
#include <stdbool.h>

bool module_is_installed(const char *relative);

/* Loads one for good, as RTLD_LOCAL or RTLD_GLOBAL, and returns its table named `symbol`. A failure
 * gives NULL, and records that `purpose` cannot be used. `handle` is optional, for dlsym. */
const void *module_load(const char *relative, int scope, const char *symbol, const char *purpose,
                        void **handle);

#endif
