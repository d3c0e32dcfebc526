/* A text result with names in it, written line by line. */
#ifndef MATFIT_MATRIX_FORMATS_LABELLED_TABLE_H
#define MATFIT_MATRIX_FORMATS_LABELLED_TABLE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct labelled_table {
    FILE *file; /* NULL when it is not open */
    char path[PATH_MAX];
    bool in_line;
    int64_t lines, synced; /* the latter in bytes */
};

int labelled_table_open(struct labelled_table *table, const char *folder, const char *name);

/* The next cell of CSV. A name never reads as a spreadsheet's formula, and NaN is an empty cell. */
void labelled_table_name(struct labelled_table *table, const char *name);
void labelled_table_number(struct labelled_table *table, double value);

/* Now and then it drops what was written from the page cache, which counts against the job. */
int labelled_table_end_line(struct labelled_table *table);

/* Syncs it if `status` is STATUS_OK, and returns the first failure. It need not be open. */
int labelled_table_close(struct labelled_table *table, int status);

#endif
