/* Typed access to a YAML document, with errors that say file:line:column, the cause and a fix.
 *
 * The first error is sticky: it is recorded, later calls do nothing, and field_status returns it.
 * A getter leaves its result alone, and returns false, when the field is absent or wrong. */
#ifndef MATFIT_SPEC_FIELD_H
#define MATFIT_SPEC_FIELD_H

#include "base/status.h"

#include <stdbool.h>
#include <stdint.h>

struct document;

struct field {
    struct document *document;
    int node;         /* 0 when absent, or null */
    int place;        /* the node that messages point at: an absent field's is its parent */
    const char *name; /* "inputs.X.rows" */
};

static inline bool field_present(struct field field)
{
    return field.node != 0;
}

bool field_is_mapping(struct field field);
bool field_is_list(struct field field);
/* A lone ~ is the home folder where a path goes, and elsewhere YAML's null. */
bool field_is_tilde(struct field field);

/* Requires a mapping whose keys are all among `keys`, which ends with NULL, and come once. With
 * NULL for `keys`, any may come. */
bool field_keys(struct field mapping, const char *const *keys);
struct field field_get(struct field mapping, const char *key);

/* The entries of a list or mapping. A lone value counts as a list of one. */
int field_count(struct field field);
struct field field_at(struct field field, int index);
const char *field_key_at(struct field mapping, int index);

/* Strings belong to the document. */
bool field_text(struct field field, const char **text);
/* Absolute: from the document's folder, with ~, %a, %j and %% replaced. */
bool field_path(struct field field, const char **path);
/* Also as 1e6 or 1_000_000. */
bool field_integer(struct field field, int64_t least, int64_t most, int64_t *value);
bool field_real(struct field field, double least, double most, double *value);
bool field_bool(struct field field, bool *value);
bool field_size(struct field field, uint64_t *bytes);
/* "90s", "10m", "2h", "1d", or Slurm's forms, in which a bare number is minutes. */
bool field_seconds(struct field field, double *seconds);
/* The index in `names`, which ends with NULL, in any letter case; `otherwise` when absent. */
int field_choice(struct field field, const char *const *names, int otherwise);

/* "job.yaml:4:3" */
const char *field_place(struct field field);
/* Records "job.yaml:4:3: ..." as bad input, and returns false. */
bool field_fail(struct field field, const char *format, ...) PRINTF_LIKE(2);
int field_status(struct field field);

#endif
