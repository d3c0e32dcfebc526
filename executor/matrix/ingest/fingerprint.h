/* Cheap hashes that tell when an input has changed. Sidecars store them. */
#ifndef MATFIT_MATRIX_INGEST_FINGERPRINT_H
#define MATFIT_MATRIX_INGEST_FINGERPRINT_H

#include "spec/input_spec.h"

/* Of the keys that decide what is read: not of paths, which may move. */
uint64_t fingerprint_keys(const struct input_spec *input);

/* Of its files' sizes and times, and of a few blocks of each. */
int fingerprint_files(const struct input_spec *input, uint64_t *hash);

struct file_marks {
    uint64_t contents;     /* a hash of sizes, modification times and bytes */
    uint64_t change_times; /* a hash of the ctimes, which no program can put back */
    int64_t last_change;   /* the latest of those, in nanoseconds */
    uint64_t bytes;
};

/* Adds an input's files to `marks`. `whole`: all of their bytes, not a few blocks. */
int fingerprint_marks(const struct input_spec *input, bool whole, struct file_marks *marks);

/* Adds one file's bytes to a hash. */
int fingerprint_bytes(const char *path, uint64_t bytes, bool whole, uint64_t *hash);

#endif
