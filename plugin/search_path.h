/* Lets a job find the matfit that sized it, though no module was loaded. */
#ifndef MATFIT_PLUGIN_SEARCH_PATH_H
#define MATFIT_PLUGIN_SEARCH_PATH_H

#include <stdbool.h>

enum { SEARCH_PATH_BYTES = 32768 };

/* Appends the program's folder, so that a matfit of the user's choice still wins. False when it is
 * there already. */
bool search_path_extend(char path[SEARCH_PATH_BYTES], const char *program);

/* The same for this process's PATH, which salloc's command and sbatch's job inherit. */
void search_path_extend_own(const char *program);

#endif
