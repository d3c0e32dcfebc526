#include "harness.h"

#include "base/folder.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "matrix/blocks.h"
#include "matrix/ingest/inputs.h"

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#define MOST_SCRATCH (4 * MIB)
enum { MOST_ENTRIES = 1 << 16 };

static char folder[] = "/dev/shm/matfit-fuzz-XXXXXX";

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    printf("not so: %s; the message is '%s'\n", what, failure_message());
    fflush(stdout);
    abort();
}

static void remove_folder(void)
{
    folder_remove(folder);
}

const char *fuzz_file(const char *name, const uint8_t *data, size_t size)
{
    static char paths[8][PATH_MAX];
    static size_t written;
    if (!written) {
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); /* clearing huge pages would take most of the time */
        require(mkdtemp(folder), "there is a folder");
        atexit(remove_folder);
    }
    char *path = paths[written++ % COUNT_OF(paths)];
    FILE *file = path_join(path, folder, name) ? NULL : fopen(path, "w");
    require(file && fwrite(data, 1, size, file) == size && !fclose(file), "the file is written");
    return path;
}

unsigned fuzz_choices(const uint8_t *data, size_t *size)
{
    return *size ? data[--*size] ^ '\n' : 0;
}

static int check_finite(void *context, int64_t row, int64_t col, struct view block, bool transposed)
{
    (void)context, (void)row, (void)col, (void)transposed;
    for (int64_t i = 0; i < block.rows * block.cols; i++) {
        double complex value = view_get(block, i, 0);
        require(isfinite(creal(value)) && isfinite(cimag(value)), "values are finite");
    }
    return STATUS_OK;
}

static int ingest_and_read(struct inputs *inputs, const struct spec *spec, struct arena *arena)
{
    static struct arena plan;
    static _Alignas(4096) char buffer[BLOCKS_BUFFER_BYTES];
    arena_init_counting(&plan, false);
    inputs_layout(inputs, 1, (struct split){0}, &plan);
    struct matrix_info probed = inputs->matrix.info;
    if (plan.peak[SPACE_SCRATCH] > MOST_SCRATCH)
        return STATUS_OK;
    TRY(inputs_open(inputs, spec, 1, NULL, arena));
    const struct matrix_info *info = &inputs->matrix.info;
    require(!info->estimated, "ingest is exact");
    require(probed.estimated || (probed.rows == info->rows && probed.cols == info->cols &&
                                 probed.nnz >= info->nnz && probed.type == info->type &&
                                 probed.classes == info->classes),
            "an exact probe agrees with ingest");
    require(!inputs->target.present || inputs->target.info.rows == info->rows, "rows have targets");
    if (bytes_mul(info->rows, info->cols) > MOST_ENTRIES)
        return STATUS_OK;
    if (inputs->target.present)
        TRY(source_visit_blocks(inputs->target.source, check_finite, NULL, buffer));
    return source_visit_blocks(inputs->matrix.source, check_finite, NULL, buffer);
}

void fuzz_read(struct input_spec input, bool has_labels)
{
    static struct arena arena;
    struct inputs inputs;
    input.present = true;
    input.key = input.place = "input";
    struct spec spec = {.job = has_labels ? JOB_MULTILOGREG : JOB_QR, .matrix = input};
    arena_init_real(&arena, NULL, 0);
    int status = inputs_probe(&inputs, &spec);
    if (!status)
        status = ingest_and_read(&inputs, &spec, &arena);
    require(!status || (status == STATUS_INPUT && *failure_message()), "a refusal is explained");
    failure_clear();
    inputs_close(&inputs);
    arena_release(&arena);
}

void fuzz_read_labels(struct input_spec input)
{
    struct inputs inputs;
    input.present = true;
    input.key = input.place = "input";
    int status = inputs_probe(&inputs, &(struct spec){.job = JOB_MULTILOGREG, .target = input});
    require(!status || (status == STATUS_INPUT && *failure_message()), "a refusal is explained");
    failure_clear();
    inputs_close(&inputs);
}
