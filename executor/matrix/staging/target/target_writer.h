/* Stores one column as it is read: class labels, or the numbers of a right-hand side. */
#ifndef MATFIT_MATRIX_STAGING_TARGET_TARGET_WRITER_H
#define MATFIT_MATRIX_STAGING_TARGET_TARGET_WRITER_H

#include "matrix/staging/class_table.h"
#include "matrix/staging/reading.h"

struct target_writer {
    struct reading *reading;
    struct ingest_workspace *workspace;
    struct spool *spool;
    int64_t rows;
};

int target_writer_open(struct target_writer *writer, struct reading *reading,
                       struct ingest_workspace *workspace);
int target_writer_put(struct target_writer *writer, const struct label *labels, int64_t count);

/* Collective, once a node has put its share. Gives it the other nodes' classes, and unless it keeps
 * only its own rows, their rows too. */
int target_writer_share(struct target_writer *writer, bool keeps_rows);

/* Sets the reading's target, or for LABELS_ALONE its matrix, as a column of `rows`: more than were
 * put, if those were a sample. */
int target_writer_finish(struct target_writer *writer, int64_t rows, bool estimated);

/* Replaces the source of the reading's labels, a column of numbers, by one that has classes.
 * Collective when the reading is split. */
int labels_from_source(struct reading *reading, struct ingest_workspace *workspace);

#endif
