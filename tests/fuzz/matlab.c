/* MATLAB's level 5 files, dense and sparse. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input_spec input = {.path = fuzz_file("matrix.mat", data, size), .format = FORMAT_MAT5};
    fuzz_read(input, false);
    input.dataset = "A";
    input.target_column = "1";
    fuzz_read(input, true);
    return 0;
}
