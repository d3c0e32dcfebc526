/* SystemDS's sidecar: JSON in FILE.mtd. */
#ifndef MATFIT_MATRIX_STAGING_MTD_H
#define MATFIT_MATRIX_STAGING_MTD_H

#include "matrix/staging/reading.h"

#include <jansson.h>
#include <limits.h>

#define MTD_SUFFIX ".mtd"

/* The path of a file or folder with a suffix; false when that is too long. */
bool path_beside(char beside[PATH_MAX], const char *path, const char *suffix);

/* The object in a small regular file, or NULL. */
json_t *load_small_json(const char *path, json_error_t *error);

/* If there is an .mtd file, takes from it what the spec leaves unsaid. */
int mtd_apply(struct reading *reading);

/* A file that differs from its .mtd file has lost rows, or is another one. */
int mtd_check(const struct reading *reading, const char *what, int64_t stated, int64_t found);

#endif
