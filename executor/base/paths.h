#ifndef MATFIT_BASE_PATHS_H
#define MATFIT_BASE_PATHS_H

#include <limits.h>

int path_join(char path[PATH_MAX], const char *folder, const char *name);

/* A file of this installation, such as "lib/matfit/backend-cpu.so" or "bin/matfit-record", found
 * from the running program's own place: a build tree and any prefix work alike. */
int path_installed(char path[PATH_MAX], const char *relative);

#endif
