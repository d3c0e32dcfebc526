/* Parsing the rows of a table of text into batches, on several threads. csv.c stores them. */
#ifndef MATFIT_MATRIX_FORMATS_TABLE_CSV_ROW_H
#define MATFIT_MATRIX_FORMATS_TABLE_CSV_ROW_H

#include "matrix/formats/table/table.h"
#include "matrix/formats/text/scan.h"
#include "matrix/staging/target/target_writer.h"

enum { BATCH_LABELS = 12288, BATCH_VALUES = 92160, MAX_WHOLE_ROW = BATCH_VALUES / 2 };

struct batch {
    int64_t rows, value_count;
    struct label labels[BATCH_LABELS]; /* for each row, its levels and then any target */
    double values[BATCH_VALUES];       /* a row that begins with NaN is to be dropped */
};
_Static_assert(sizeof(struct batch) <= PARSED_BYTES, "a batch fits");

struct csv {
    struct reading *reading;
    struct text *text;
    struct table table;
    struct ingest_workspace *workspace;
    struct spool *values, *rhs, *dropped;
    struct target_writer target;
    int64_t rows;
    int row_labels;
};

/* A line_parser's `parse`, with a struct csv for its context. */
int csv_parse_row(const void *context, struct piece *piece, struct span line);

#endif
