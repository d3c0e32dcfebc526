/* One input on its way to being a source. */
#ifndef MATFIT_MATRIX_STAGING_READING_H
#define MATFIT_MATRIX_STAGING_READING_H

#include "matrix/source.h"
#include "matrix/split.h"
#include "matrix/staging/workspace.h"
#include "spec/input_spec.h"

enum label_place { NO_LABELS, LABELS_CARRIED, LABELS_ALONE };

/* What a SystemDS .mtd file states; zero where it is silent. */
struct stated_shape {
    int64_t rows, cols, nnz;
};

/* What reading an input finds. A sidecar keeps it. */
struct findings {
    struct matrix_info matrix, target; /* `target` when matrix.carries_target */
    struct workspace_needs needs;
    int64_t word_bytes;  /* of all the classes' names */
    int64_t level_bytes; /* that the levels of categorical columns take in memory */
    double unevenness; /* values for each byte of text: the densest stretch's over the mean; or 0 */
    bool rows_known;   /* though the rest is an estimate */
    bool cr_lines;     /* lines end in CR alone, so every node reads them all */
};

/* What a reader decided, for the user to check. Zero where it does not apply. */
struct reading_notes {
    int64_t header_line, first_line, dropped_rows;
    enum tristate one_based;
};

struct reading {
    struct input_spec spec; /* with the format filled in, and what an .mtd file adds */
    struct stated_shape mtd;
    enum label_place labels;
    bool is_target;
    bool absent; /* planned from its declared shape */
    struct split split;
    bool is_share; /* the format's reader has seen only this node's part, and not exchanged it */
    struct findings found;
    struct column_map columns;
    struct reading_notes notes;
    uint64_t other_files; /* a hash of the sizes and ctimes of files that its own refers to; or 0 */
    double column_range[2]; /* of text that has one column: its first value, and the largest read */
    struct source *matrix, *target;
    struct source *rhs, *weights; /* the columns of columns.rhs, and the last of those */
    struct source *dropped;       /* the numbers of the rows that `missing: drop` left out */
};

/* A format's reader fills `found`. Unless the workspace is surveying, it makes the sources too. */
typedef int format_reader(struct reading *reading, struct ingest_workspace *workspace);

void reading_close(struct reading *reading);

/* How the model that scores this input read its own, if that had the same format; or NULL. */
const json_t *reading_trained(const struct input_spec *spec, const char *key);

/* The column of labels, or NULL when there is none. */
struct matrix_info *reading_label_info(struct reading *reading);

#endif
