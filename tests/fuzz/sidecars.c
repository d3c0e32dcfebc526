/* The same bytes as SystemDS's .mtd file, and as the reading that a sidecar of ours holds. */
#include "harness.h"
#include "matrix/ingest/fingerprint.h"
#include "matrix/ingest/inputs.h"

#include "base/status.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void as_sidecar(const char *path, const uint8_t *data, size_t size)
{
    static struct arena plan;
    struct spec spec = {.job = size % 2 ? JOB_MULTILOGREG : JOB_QR,
                        .matrix = {true, "X", "X", path, .format = FORMAT_CSV}};
    uint64_t stamp;
    char *text;
    if (fingerprint_files(&spec.matrix, &stamp))
        abort();
    int length = asprintf(
        &text, "{\"version\":1,\"file\":\"%016" PRIx64 "\",\"readings\":{\"%016" PRIx64 "\":%.*s}}",
        stamp, fingerprint_keys(&spec.matrix), (int)size, size ? (const char *)data : "");
    const char *sidecar = fuzz_file("table.matfit.json", (const uint8_t *)text, length);
    free(text);
    struct inputs inputs;
    if (inputs_probe(&inputs, &spec))
        abort();
    arena_init_counting(&plan, false);
    inputs_layout(&inputs, 4, (struct split){0}, &plan);
    inputs_close(&inputs);
    unlink(sidecar);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t table[] = "1 2 3\n2 1 4\n";
    const char *path = fuzz_file("table", table, sizeof table - 1);
    as_sidecar(path, data, size);
    const char *mtd = fuzz_file("table.mtd", data, size);
    fuzz_read((struct input_spec){.path = path}, false);
    unlink(mtd);
    return 0;
}
