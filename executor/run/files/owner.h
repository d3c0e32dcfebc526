/* The line in a lock file that says which process owns it. */
#ifndef MATFIT_RUN_FILES_OWNER_H
#define MATFIT_RUN_FILES_OWNER_H

#include <stdbool.h>
#include <stddef.h>

enum owner_state { OWNER_ALIVE, OWNER_GONE, OWNER_UNKNOWN };

void owner_text(char *text, size_t capacity);
bool owner_is_named(const char *text);

/* Unknown for a process on another machine, and for a line that is damaged or empty. */
enum owner_state owner_state(const char *text);

void owner_describe(const char *text, char *description, size_t capacity);

#endif
