/* What a table's header calls its columns. */
#ifndef MATFIT_MATRIX_FORMATS_TABLE_TABLE_NAMES_H
#define MATFIT_MATRIX_FORMATS_TABLE_TABLE_NAMES_H

#include "matrix/formats/table/table_head.h"

/* A `find` for struct column_names, whose context is the head. */
int table_names_find(const void *context, const char *name, int64_t *column);

/* How many columns at the left are no data: a margin, and row names as pandas and R write them. */
int64_t table_names_lead(const struct table_head *head);

void table_names_list(const struct table_head *head, struct column_map *map);

/* Adds the names of `count` columns from `first` on, which the matrix has from `place` on. */
void table_names_sum(const struct table_head *head, int64_t first, int64_t count, int64_t place,
                     struct name_checksums *sums);

#endif
