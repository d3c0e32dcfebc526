/* probe_inputs SPEC: what a plan knows of the spec's matrix, and how much was read to learn it. */
#include "base/meter.h"
#include "base/status.h"
#include "matrix/ingest/inputs.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    static struct spec spec;
    static struct inputs inputs;
    struct meter_reading meter;
    meter_start();
    if (argc != 2 || spec_parse(&spec, argv[1], NULL, NULL) || inputs_probe(&inputs, &spec)) {
        fprintf(stderr, "probe_inputs: %s\n", failure_message());
        return STATUS_INPUT;
    }
    meter_read(&meter);
    const struct matrix_info *info = &inputs.matrix.info;
    printf("{\"rows\": %jd, \"cols\": %jd, \"nnz\": %jd, \"classes\": %jd, \"estimated\": %s, "
           "\"bytes_read\": %.0f}\n",
           (intmax_t)info->rows, (intmax_t)info->cols, (intmax_t)info->nnz, (intmax_t)info->classes,
           info->estimated ? "true" : "false", meter.counts[COUNT_DISK_READ]);
    return STATUS_OK;
}
