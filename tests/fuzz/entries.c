/* Matrix Market, and i j v text. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    unsigned choices = fuzz_choices(data, &size);
    fuzz_read((struct input_spec){.path = fuzz_file("entries", data, size),
                                  .format = size && *data == '%' ? FORMAT_MTX : FORMAT_IJV,
                                  .one_based = choices % 3,
                                  .target_column = choices & 8 ? "1" : NULL},
              choices & 4);
    return 0;
}
