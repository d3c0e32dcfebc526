#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    unsigned choices = fuzz_choices(data, &size);
    fuzz_read((struct input_spec){.path = fuzz_file("rows", data, size),
                                  .format = FORMAT_LIBSVM,
                                  .one_based = choices % 3,
                                  .skip_rows = choices >> 7},
              choices & 4);
    return 0;
}
