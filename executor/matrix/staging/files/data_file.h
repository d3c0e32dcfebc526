/* A binary file that a source reads: the user's own, or one that ingest wrote to scratch. Each page
 * of the latter has a checksum, so that a failing disk stops a job instead of changing its answer.
 */
#ifndef MATFIT_MATRIX_STAGING_FILES_DATA_FILE_H
#define MATFIT_MATRIX_STAGING_FILES_DATA_FILE_H

#include "base/file.h"

/* A nameless file in `folder`, or in memory when that is NULL. It is gone once closed. */
int scratch_file_open(struct file *file, const char *folder);

struct data_file {
    struct file file;
    struct page_sums *sums; /* NULL when it has none */
    bool is_hollow;         /* its rows were summed instead: reading gives STATUS_NEEDS_ROWS */
};

/* A scratch file with checksums. It is written and read in whole pages. Close it whether or not
 * this worked. */
int data_file_create(struct data_file *file, const char *folder);

/* For another process to fill a new file: one lends it, and gets the file of its checksums; the
 * other borrows both, writes, and gives them back. `name` is for messages. */
const struct file *data_file_lend(const struct data_file *file);
int data_file_borrow(struct data_file *file, const char *path, const char *sums_path,
                     const char *name);
int data_file_give_back(const struct data_file *file);

/* Lets writes in any order run side by side, where the file system allows. */
void data_file_reserve(const struct data_file *file, uint64_t bytes);

/* Safe on a zeroed struct. */
void data_file_close(struct data_file *file);

int data_file_write(const struct data_file *file, const char *data, uint64_t bytes,
                    uint64_t offset);

/* Writes in another thread. `data` is in use until the next such call, or data_file_settle. */
int data_file_write_behind(const struct data_file *file, const char *data, uint64_t bytes,
                           uint64_t offset);
int data_file_settle(const struct data_file *file);

/* Takes the checksums of pages that another process wrote. */
int data_file_vouch(const struct data_file *file, const char *data, uint64_t bytes,
                    uint64_t offset);

/* Reads any bytes by direct I/O, and points `*data` at them. The page-aligned `buffer` takes all
 * the pages that they touch. */
int data_file_read(const struct data_file *file, uint64_t offset, uint64_t bytes, char *buffer,
                   char **data);

/* One page, which is zeros if it was never written. */
int data_file_read_or_zero(const struct data_file *file, uint64_t offset, char *page);

/* The most that a scratch file keeps in memory. */
enum { DATA_FILE_MEMORY = 19 * FILE_ALIGN };

#endif
