/* The rates of disks, and of parsing text. */
#include "base/file.h"
#include "base/meter.h"
#include "base/paths.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"
#include "calibrate/calibrate.h"
#include "plan/storage.h"

#include <omp.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define BLOCK_BYTES (4 * MIB)
#define LARGEST_FILE_BYTES (4 * GIB)
#define TEXT_BYTES_PER_SECOND 2e7
enum { TEXT_COLUMNS = 64 };
/* Jobs keep about this many requests in flight. */
enum { REQUESTS = 8 };

static int move_blocks(const struct file *file, bool writes, uint64_t first, uint64_t end,
                       char *blocks)
{
    int status = STATUS_OK;
#pragma omp parallel for schedule(dynamic) num_threads(REQUESTS) reduction(max : status)
    for (uint64_t at = first; at < end; at += BLOCK_BYTES) {
        char *block = blocks + omp_get_thread_num() * BLOCK_BYTES;
        if (status <= STATUS_OK)
            status = writes ? file_write(file, block, BLOCK_BYTES, at)
                            : file_read(file, block, BLOCK_BYTES, at);
    }
    return status;
}

static int measure_disk(double *read_bytes, double *write_bytes, const struct file *file,
                        uint64_t most_bytes, double seconds, uint64_t *blocks)
{
    /* Some file systems compress. */
    for (uint64_t i = 0; i < REQUESTS * BLOCK_BYTES / sizeof *blocks; i++)
        blocks[i] = random_bits(1, i);
    uint64_t size = 0, step = round_up(min64(most_bytes / 4 + 1, 16 * BLOCK_BYTES), BLOCK_BYTES);
    double start = meter_now();
    do {
        TRY(move_blocks(file, true, size, size + step, (char *)blocks));
        size += step;
    } while (size < most_bytes && meter_now() - start < seconds);
    TRY(file_sync(file));
    double written = meter_now();
    TRY(move_blocks(file, false, 0, size, (char *)blocks));
    *read_bytes = (double)size / (meter_now() - written);
    *write_bytes = (double)size / (written - start);
    return STATUS_OK;
}

int calibrate_disk(double *read_bytes, double *write_bytes, struct effort effort,
                   const char *folder)
{
    char path[PATH_MAX];
    TRY(path_join(path, folder, "blocks"));
    struct file_system disk = file_system_of(folder);
    uint64_t most = min64(disk.free_bytes / 4, disk.in_memory ? effort.bytes : LARGEST_FILE_BYTES);
    struct file file;
    TRY(file_open(&file, path, FILE_CREATE));
    unlink(path);
    struct arena arena;
    arena_init_real(&arena, NULL, 0);
    uint64_t *block = arena_take(&arena, IN_HOST, "blocks", REQUESTS * BLOCK_BYTES);
    int status = block ? measure_disk(read_bytes, write_bytes, &file, most, effort.seconds, block)
                       : arena.status;
    arena_release(&arena);
    file_close(&file);
    return status;
}

static int write_table(const char *path, double least_bytes, double *bytes)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return fail_errno(STATUS_SYSTEM, "%s: cannot write", path);
    for (uint64_t i = 0; !ferror(file) && (*bytes < least_bytes || i % TEXT_COLUMNS); i++)
        *bytes += fprintf(file, "%.9g%c", 200 * random_unit(1, i) - 100,
                          (i + 1) % TEXT_COLUMNS ? ',' : '\n');
    bool failed = ferror(file);
    return fclose(file) || failed ? fail_errno(STATUS_SYSTEM, "%s: cannot write", path) : STATUS_OK;
}

/* By processor time, since the plan counts the wait for the disk apart. */
int calibrate_parsing(struct rates *rates, struct effort effort, const char *folder)
{
    char path[PATH_MAX];
    double bytes = 0;
    TRY(path_join(path, folder, "table.csv"));
    TRY(write_table(path, TEXT_BYTES_PER_SECOND * effort.seconds, &bytes));
    struct spec spec;
    TRY(spec_parse(&spec, path, "{job: qr, inputs: {A: table.csv}}", NULL));
    struct inputs inputs;
    struct arena arena;
    arena_init_real(&arena, NULL, 0);
    int status = inputs_probe(&inputs, &spec);
    clock_t start = clock();
    if (!status)
        status = inputs_open(&inputs, &spec, 1, folder, &arena);
    rates->core_parse_bytes = bytes * CLOCKS_PER_SEC / (double)max64(clock() - start, 1);
    inputs_close(&inputs);
    arena_release(&arena);
    spec_free(&spec);
    return status;
}
