#ifndef MATFIT_STORE_JSON_FILE_H
#define MATFIT_STORE_JSON_FILE_H

#include <jansson.h>

/* file_replace with the value's text. `flags` are json_dumps's. */
int json_file_replace(const char *path, const json_t *value, size_t flags);

#endif
