/* Changing the environment while other threads run. */
#ifndef MATFIT_BASE_ENVIRONMENT_H
#define MATFIT_BASE_ENVIRONMENT_H

#include <stdbool.h>

/* As setenv, which for a new name frees the array that a getenv or a spawn may be reading. Only one
 * thread calls it. */
void environment_set(const char *name, const char *value, bool replaces);

#endif
