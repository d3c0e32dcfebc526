/* time_ingest SPEC THREADS SCRATCH: the seconds of the probe, and the wall and CPU seconds of
 * ingest. With 0 threads it only probes. */
#include "base/meter.h"
#include "base/status.h"
#include "matrix/ingest/inputs.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int time_ingest(const char *path, int threads, const char *scratch)
{
    static struct spec spec;
    static struct inputs inputs;
    static struct arena arena;
    TRY(spec_parse(&spec, path, NULL, NULL));
    double start = meter_now();
    TRY(inputs_probe(&inputs, &spec));
    double probed = meter_now();
    clock_t cpu = clock();
    arena_init_real(&arena, NULL, 0);
    if (threads)
        TRY(inputs_open(&inputs, &spec, threads, scratch, &arena));
    printf("%f %f %f\n", probed - start, meter_now() - probed,
           (double)(clock() - cpu) / CLOCKS_PER_SEC);
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    int status = argc == 4 ? time_ingest(argv[1], (int)strtol(argv[2], NULL, 10), argv[3])
                           : fail(STATUS_INPUT, "usage: time_ingest SPEC THREADS SCRATCH");
    if (status)
        fprintf(stderr, "%s\n", failure_message());
    return status;
}
