/* Labels in scratch: each row's class number, as an int32. */
#ifndef MATFIT_MATRIX_STAGING_TARGET_LABEL_FILE_H
#define MATFIT_MATRIX_STAGING_TARGET_LABEL_FILE_H

#include "matrix/source.h"
#include "matrix/staging/class_table.h"
#include "matrix/staging/files/data_file.h"

/* Takes over `file` on success. */
int label_file_open(struct source **source, struct data_file *file, const struct matrix_info *info,
                    struct class_list classes, const char *name);

#endif
