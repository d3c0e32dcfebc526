/* Cheap hashes that tell when an input has changed. Sidecars store them. */
#ifndef MATFIT_MATRIX_INGEST_FINGERPRINT_H
#define MATFIT_MATRIX_INGEST_FINGERPRINT_H

#include "spec/input_spec.h"

/* Of the keys that decide what is read: not of paths, which may move. */
uint64_t fingerprint_keys(const struct input_spec *input);

/* Of its files' sizes and times, and of a few blocks of each. */
int fingerprint_files(const struct input_spec *input, uint64_t *hash);

#endif
