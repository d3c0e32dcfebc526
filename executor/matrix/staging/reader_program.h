/* Formats whose library is large, optional, and allocates for itself are read by programs in
 * lib/matfit. One answers in JSON, and writes bare values to scratch files that it is handed. */
#ifndef MATFIT_MATRIX_STAGING_READER_PROGRAM_H
#define MATFIT_MATRIX_STAGING_READER_PROGRAM_H

#include "matrix/staging/reading.h"

enum { SECONDS_TO_DESCRIBE = 120, SECONDS_TO_COPY = INT32_MAX };

struct handle_path {
    char text[64];
};

/* By which another process can open a nameless file. */
struct handle_path handle_path_of(const struct file *file);

/* Sets argv[0] to lib/matfit/`name`, and runs it. `library` is for when that was not built. */
int reader_program_ask(json_t **answer, const struct input_spec *spec, const char *name,
                       const char *library, const char **argv, double seconds);

/* The program writes in any order, so the checksums are taken afterwards; its byte_sum of all the
 * bytes shows that they arrived. It uses the workspace's windows. */
int reader_program_adopt(const struct data_file *file, uint64_t bytes, uint64_t sum,
                         const struct ingest_workspace *workspace);

#endif
