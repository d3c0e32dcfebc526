/* Shared by the fuzz targets of the input formats. */
#ifndef MATFIT_TESTS_FUZZ_HARNESS_H
#define MATFIT_TESTS_FUZZ_HARNESS_H

#include "spec/spec.h"

#include <stddef.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Writes a file in a private folder. The path lasts until eight more have been written. */
const char *fuzz_file(const char *name, const uint8_t *data, size_t size);

/* Takes the last byte off the data, as eight choices. */
unsigned fuzz_choices(const uint8_t *data, size_t *size);

/* Probes, ingests and reads the input, as X or else as A. Aborts when the probe and the ingest
 * disagree, a value is not finite, or a refusal is not bad input with a message. */
void fuzz_read(struct input_spec input, bool has_labels);

/* As the labels of a job, with no matrix. */
void fuzz_read_labels(struct input_spec input);

#endif
