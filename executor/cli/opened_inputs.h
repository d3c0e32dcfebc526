/* Inputs named on the command line, ingested: for `matfit inspect` and `matfit convert`. */
#ifndef MATFIT_CLI_OPENED_INPUTS_H
#define MATFIT_CLI_OPENED_INPUTS_H

#include "matrix/ingest/inputs.h"
#include "run/files/scratch.h"

#define INPUT_KEYS_HELP                                                                            \
    "Each KEY=VALUE is a key of an input in a spec: format, dataset, header, skip_rows,\n"         \
    "delimiter, decimal, comments, columns, ignore, target, categorical, missing, index_base,\n"   \
    "rows, cols, dtype, order.\n"                                                                  \
    "Separate the items of a list with commas.\n"

struct opened_inputs {
    struct spec spec;
    struct inputs inputs;
    struct arena arena;
    struct scratch scratch;
    int threads;
};

/* A path that looks so can be given as ./PATH. */
bool is_key_and_value(const char *word);

/* Makes a spec whose matrix is `path`, with the words as its keys. Without a
 * path, the keys name the files or the generator. */
int spec_for_file(struct spec *spec, const char *path, char *const *words, int count);

/* Makes a spec of `job` for a plan, from the shape in the words and the source's settings. */
int spec_for_shape(struct spec *spec, struct spec_source source, enum job_name job,
                   char *const *words, int count);

/* For a spec from spec_for_file. A column that is words is taken for labels; with `count_classes`,
 * so is a lone or target column of few enough distinct numbers. */
int opened_inputs_guess(struct opened_inputs *opened, bool count_classes);

/* For any spec. These two need the scratch folder and the threads set. */
int opened_inputs_open(struct opened_inputs *opened);

/* Safe on a zeroed struct. */
void opened_inputs_close(struct opened_inputs *opened);

#endif
