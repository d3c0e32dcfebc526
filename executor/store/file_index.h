/* Small files and copies in a folder of kept factors or a checkpoint, each listed by name in a JSON
 * index with its size and checksum. */
#ifndef MATFIT_STORE_FILE_INDEX_H
#define MATFIT_STORE_FILE_INDEX_H

#include <jansson.h>
#include <stdint.h>

#define INDEX_BUFFER_BYTES ((uint64_t)1 << 20)

int index_write(const char *folder, const char *name, const void *data, uint64_t bytes,
                json_t *index);
int index_read(const char *folder, const char *name, void *data, uint64_t bytes,
               const json_t *index);

/* Gives a file a second name in another folder, or moves it where there are no links. */
int index_link(const char *from, const char *to, const char *name);

/* Copies every file of one folder into another. */
int index_copy_all(const char *from, const char *to, void *buffer, json_t *index);
/* Checks every file in the index. */
int index_verify_all(const char *folder, void *buffer, json_t *index);

#endif
