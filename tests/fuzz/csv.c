/* Tables, and the guessing of a file's format and compression. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct input_spec keys[] = {
        {0},
        {.guess_target = true},
        {.target_column = "last"},
        {.target_column = "b", .ignore = {1, {"1"}}},
        {.columns = {2, {"3-last", "1"}}, .target_column = "2"},
        {.header = STATED_YES, .skip_rows = 1},
        {.header = STATED_NO, .delimiter = " "},
        {.decimal = ",", .dtype = "complex128"},
        {.categorical = {1, {"1"}}, .target_column = "last", .drop_missing = true},
        {.categorical = {1, {"2-last"}}, .weights_column = "1"},
        {.target_column = "1-2", .drop_missing = true},
    };
    unsigned choices = fuzz_choices(data, &size);
    struct input_spec input = keys[choices & 32 ? 8 + choices % 3 : choices % 8];
    input.path = fuzz_file(choices & 8 ? "table.csv" : "table", data, size);
    fuzz_read(input, choices & 16 || input.guess_target);
    return 0;
}
