/* The checksum of every stored format, XXH3 of 64 bits, and the steps that their files share. */
#ifndef MATFIT_STORE_CHECKSUM_H
#define MATFIT_STORE_CHECKSUM_H

#include "base/file.h"

#include <jansson.h>
#include <stddef.h>

/* The seed is 0, a place in a file, or the checksum of what came before. */
uint64_t checksum_of(const void *data, uint64_t bytes, uint64_t seed);

/* Of a struct's fields ahead of the one named `checksum`. */
#define checksum_of_header(header) checksum_of(header, offsetof(__typeof__(*(header)), checksum), 0)

/* As JSON files state one: 16 hexadecimal digits. */
json_t *checksum_json(uint64_t checksum);

/* Adds a "checksum" of the rest of the object. Unsealing removes it, and says whether it matched.
 */
void checksum_seal(json_t *object);
bool checksum_unseal(json_t *object);

/* As file_read. A mismatch is no failure: it clears `sound`. */
int checksum_read(const struct file *file, void *data, uint64_t bytes, uint64_t offset,
                  uint64_t checksum, bool *sound);

/* Fails, naming the `unit` ("panel", "byte") whose checksum does not match. */
int checksum_fail(const struct file *file, const char *unit, uint64_t number);

#endif
