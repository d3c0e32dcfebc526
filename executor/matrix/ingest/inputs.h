/* From a spec's inputs to sources: a quick probe for planning, and the ingest phase for a run. */
#ifndef MATFIT_MATRIX_INGEST_INPUTS_H
#define MATFIT_MATRIX_INGEST_INPUTS_H

#include "base/arena.h"
#include "matrix/gram.h"
#include "matrix/source.h"
#include "matrix/split.h"
#include "spec/spec.h"

struct input {
    bool present;
    struct matrix_info info;
    enum input_format format;
    struct source *source; /* NULL until inputs_open */
};

/* `target` and `weights` are present also when the matrix carries them. Weights are one column, and
 * reading a negative one fails. Every node can read them all. */
struct inputs {
    struct input matrix, target, coefficients, weights;
    /* For qr, the first two are views with the intercept, weights and ridge. These are without. */
    struct {
        struct input matrix, target;
    } given;
    const struct source *dropped_rows; /* their numbers, from 1; NULL when there are none */
    struct offsets *offsets; /* may be set, for inputs_open to count sparse entries as it reads */
    const struct gram *gram; /* when the rows were only summed: their sources cannot be read */
    bool needs_rows;         /* may be set, where an earlier Gram matrix did not serve */
    void *probed;            /* what the probe learned, for ingest */
};

/* Shapes from headers, sidecars, declarations, a scan of small text or a sample of large text:
 * under 3 s and 128 MiB. Checks that exact row counts agree. */
int inputs_probe(struct inputs *inputs, const struct spec *spec);

/* The "ingest" phase against a counting arena: what inputs_open takes, scratch files included.
 * Its host buffers are small and do not depend on the cap. */
void inputs_layout(const struct inputs *inputs, int threads, struct split split,
                   struct arena *arena);

/* Whether the matrix is a table with its targets, whose rows ingest can sum in so much memory. */
bool inputs_can_sum(const struct inputs *inputs, int threads, uint64_t bytes);

/* The text that one node parses. */
double inputs_parse_bytes(const struct inputs *inputs, struct split split);

/* Makes inputs_open collective: each node reads a share of the inputs that allow it. */
void inputs_split(struct inputs *inputs, struct split split);

/* Parses text, once, into binary files in `scratch_dir`; binary inputs are read in place.
 * Afterwards every info is exact. With no `scratch_dir` those files are in memory, outside the
 * arena: for small inputs only. */
int inputs_open(struct inputs *inputs, const struct spec *spec, int threads,
                const char *scratch_dir, struct arena *arena);

/* What was read of each open file, by its key: the format, the shape, and the columns taken and
 * left out. */
json_t *inputs_describe(const struct inputs *inputs);

/* How the matrix was read: a model keeps it as "input", by which new rows are then read alike. Its
 * columns are matched by name, and categorical ones get the same levels. */
json_t *inputs_describe_training(const struct inputs *inputs);

/* Changes when an input does. Cheap: sizes, times and a few sampled blocks. */
int inputs_fingerprint(const struct spec *spec, uint64_t *fingerprint);

/* Of the files that an input only refers to, as a virtual HDF5 dataset does; 0 if there are none.
 */
uint64_t inputs_other_files(const struct inputs *inputs);

/* Saves the exact shapes beside the inputs, so that the next probe is exact. */
int inputs_save_sidecars(const struct inputs *inputs);

/* Safe on a zeroed struct, and after any failure. */
void inputs_close(struct inputs *inputs);

#endif
