/* .npy and .npz, dense and sparse. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input_spec input = {.path = fuzz_file("array", data, size),
                               .format = size && *data == 'P' ? FORMAT_NPZ : FORMAT_NPY};
    fuzz_read(input, false);
    fuzz_read_labels(input);
    input.target_column = "1";
    fuzz_read(input, true);
    return 0;
}
