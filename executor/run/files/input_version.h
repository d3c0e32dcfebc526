/* Which version of its inputs a checkpoint belongs to. The checkpoint's identity has their sizes,
 * mtimes and a few blocks, which an edit can leave alone. An unchanged ctime proves the rest; after
 * a copy or a chmod, only a hash of every byte does. Both are kept in checkpoint/inputs. */
#ifndef MATFIT_RUN_FILES_INPUT_VERSION_H
#define MATFIT_RUN_FILES_INPUT_VERSION_H

#include "matrix/ingest/fingerprint.h"
#include "spec/spec.h"

int input_version_read(struct file_marks *marks, const struct spec *spec, bool whole);

/* Removes a checkpoint whose inputs may differ from those that the run `began` with, with a
 * warning, and records these for the next one. */
int input_version_check(const char *checkpoint, const struct spec *spec, struct file_marks began,
                        uint64_t other_files);

/* At a stop: records the hash of every byte, if there are few enough to read in a moment. */
void input_version_complete(const char *checkpoint, const struct spec *spec);

#endif
