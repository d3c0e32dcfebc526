/* CSR's three files, with ~ between them. */
#include "harness.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"indptr", "indices", "values"};
    unsigned choices = fuzz_choices(data, &size);
    const char *paths[3];
    for (int i = 0; i < 3; i++) {
        const uint8_t *end = size ? memchr(data, '~', size) : NULL;
        size_t length = end ? (size_t)(end - data) : size;
        paths[i] = fuzz_file(names[i], data, length);
        data += length + (end != NULL);
        size -= length + (end != NULL);
    }
    fuzz_read((struct input_spec){.format = FORMAT_CSR,
                                  .indptr = paths[0],
                                  .indices = paths[1],
                                  .values = paths[2],
                                  .path = paths[2],
                                  .one_based = choices % 3},
              false);
    return 0;
}
