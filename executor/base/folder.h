#ifndef MATFIT_BASE_FOLDER_H
#define MATFIT_BASE_FOLDER_H

#include <stdbool.h>
#include <stdint.h>

/* Of any kind, a broken link too. */
bool folder_has(const char *folder, const char *name);

/* As `mkdir -p`. */
int folder_make(const char *path);

/* As `rm -rf`, for a folder or a file. It follows no link and stays on one file system. */
int folder_remove(const char *path);

/* Calls `visit` for each entry but . and .., in alphabetical order, until one fails. */
int folder_each(const char *path, int (*visit)(void *context, const char *folder, const char *name),
                void *context);

int folder_move(const char *from_folder, const char *from_name, const char *to_folder,
                const char *to_name);

/* Renames an entry that is in the way to the first free NAME.previous, and warns. */
int folder_set_aside(const char *folder, const char *name);

/* Disk space that the tree takes; 0 when it is missing. That includes the files which this
 * process opened directly in it and has unlinked. */
uint64_t folder_bytes(const char *path);

/* Makes renames in it durable, where the file system can. */
void folder_sync(const char *path);

#endif
