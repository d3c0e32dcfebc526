/* The proof that matfit wrote a result and that nobody has changed it since. `result.written` has,
 * for each name in the output folder, a record {"spec": HASH, "stamp": HASH}. */
#ifndef MATFIT_RUN_FILES_WRITTEN_H
#define MATFIT_RUN_FILES_WRITTEN_H

#include "run/files/output.h"
#include "spec/spec.h"

#include <jansson.h>

/* The record of a file or folder that `spec` has just written. */
int written_record(json_t **record, const struct spec *spec, const char *folder, const char *name);

/* The records of the earlier result's files that are still as it wrote them, by name, and of
 * its report. */
int written_earlier(json_t **records, const struct output *output, const struct spec *spec);

bool written_by_same_spec(const json_t *record, const json_t *other);

/* Names come from files that anyone may have edited. */
bool is_plain_name(const char *name);

bool is_same_file(const char *path, const char *other);

#endif
