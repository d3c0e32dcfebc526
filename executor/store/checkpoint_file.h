/* The file that holds a checkpoint: a header, the state as JSON, then the parts, each starting at a
 * multiple of FILE_ALIGN. docs/running.md has the format. */
#ifndef MATFIT_STORE_CHECKPOINT_FILE_H
#define MATFIT_STORE_CHECKPOINT_FILE_H

#include "store/checkpoint_control.h"

/* Replaces `path` atomically and durably. */
int checkpoint_file_write(const char *path, struct checkpoint_identity identity, json_t *state,
                          const struct checkpoint_part *parts, int count);

/* Verifies the whole file, and gives its index: {"state": ..., "parts": [...]}. A file that cannot
 * be resumed gives a NULL index and an `objection`; only a failure to read it is an error. */
int checkpoint_file_read_index(const char *path, struct checkpoint_identity identity,
                               json_t **index, const char **objection);

/* Reads the first `count` parts. */
int checkpoint_file_read_parts(const char *path, const json_t *index,
                               const struct checkpoint_part *parts, int count);
int checkpoint_file_read_head(const char *path, const json_t *index, struct checkpoint_part head);

#endif
