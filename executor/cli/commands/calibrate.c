#include "calibrate/calibrate.h"
#include "base/json.h"
#include "base/sizes.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/options.h"
#include "plan/overheads.h"
#include "run/files/scratch.h"

#include <string.h>
#include <unistd.h>

#define LARGEST_BUFFER_BYTES GIB
#define QUICK_BUFFER_BYTES (16 * MIB)

struct calibration {
    const char *partition, *scratch, *inputs;
    struct effort effort;
    struct rates rates;
    const char *blas;
    char gpu_type[NAME_BYTES]; /* empty when no GPU was measured */
    uint64_t gpu_bytes;
    double gpu_start_seconds;
};

static int measure_folders(struct calibration *found)
{
    struct rates *rates = &found->rates;
    struct scratch folder;
    TRY(scratch_make(&folder, found->scratch));
    int status = calibrate_disk(&rates->scratch_read_bytes, &rates->scratch_write_bytes,
                                found->effort, folder.dir);
    if (!status)
        status = calibrate_parsing(rates, found->effort, folder.dir);
    scratch_remove(&folder);
    TRY(status);
    if (access(found->inputs, W_OK)) {
        warning("%s: %s, so input_read_bytes is left out; name a writable folder with --inputs",
                found->inputs, strerror(errno));
        return STATUS_OK;
    }
    double unused;
    TRY(scratch_make(&folder, found->inputs));
    status = calibrate_disk(&rates->input_read_bytes, &unused, found->effort, folder.dir);
    scratch_remove(&folder);
    return status;
}

static int measure_gpu(struct calibration *found, const char *gres_type)
{
    struct device *gpu;
    TRY(backend_open_gpu(0, &gpu));
    found->gpu_start_seconds = gpu->start_seconds;
    snprintf(found->gpu_type, NAME_BYTES, "%.*s", NAME_BYTES - 1,
             *gres_type ? gres_type : gpu->name);
    int status = gpu->ops->free_memory(gpu, &found->gpu_bytes);
    found->gpu_bytes += CONTEXT_AT_OPEN_BYTES;
    if (!status)
        status = calibrate_gpu(&found->rates, found->effort, gpu);
    gpu->ops->close(gpu);
    return status;
}

static int measure(struct calibration *found, const struct givens *givens,
                   const struct allocation *here)
{
    if (givens->device == DEVICE_GPU || givens->gpus || (here->gpus && !givens->device))
        TRY(measure_gpu(found, givens->gpu_type));
    struct device *cpu;
    TRY(backend_open_cpu(found->effort.cpus, &cpu));
    found->blas = cpu->name;
    TRY(calibrate_cpu(&found->rates, found->effort, cpu));
    return measure_folders(found);
}

static void print_site(const struct calibration *found)
{
    const struct rates *rates = &found->rates;
    const char *indent = found->partition ? "    " : "";
    printf("# Rates per second, from 'matfit calibrate' on %d of %ld CPUs with %s.\n",
           found->effort.cpus, sysconf(_SC_NPROCESSORS_ONLN), found->blas);
    if (found->partition) {
        puts("partitions:");
        json_put_quoted(stdout, "  ", found->partition, ":\n");
    }
    printf("%srates:\n", indent);
    for (const struct rate_key *key = RATE_KEYS; key->name; key++) {
        double rate = *(const double *)((const char *)rates + key->offset);
        if (rate)
            printf("%s  %s: %.2e\n", indent, key->name, rate);
    }
    if (!*found->gpu_type)
        return;
    puts("gpus:");
    json_put_quoted(stdout, "  ", found->gpu_type, ":\n");
    printf("    mem: %juM\n    flops: %.2e\n    single_flops: %.2e\n    memory_bytes: %.2e\n"
           "    link_bytes: %.2e\n    start_seconds: %.2f\n",
           (uintmax_t)(found->gpu_bytes / MIB), rates->gpu_flops, rates->gpu_single_flops,
           rates->gpu_memory_bytes, rates->link_bytes, found->gpu_start_seconds);
}

static int calibrate_main(int argc, char **argv)
{
    bool quick = false;
    struct calibration found = {.inputs = "."};
    const struct own_option own[] = {{"partition", NULL, &found.partition},
                                     {"scratch", NULL, &found.scratch},
                                     {"inputs", NULL, &found.inputs},
                                     {"quick", &quick, NULL},
                                     {0}};
    struct options options;
    TRY(options_parse(&options, argc, argv, (struct syntax){own, TAKES_RESOURCES, 0, 0}));
    const struct givens *givens = &options.givens;
    struct allocation here;
    allocation_read(&here);
    allocation_fit_address_space(&here);
    uint64_t mem = capped(here.mem_bytes, givens->mem);
    found.effort = (struct effort){
        givens->cpus ? givens->cpus : here.cpus,
        min64(mem / 2, quick ? QUICK_BUFFER_BYTES : LARGEST_BUFFER_BYTES), quick ? 0.05 : 3};
    struct storage storage;
    TRY(storage_find(&storage, &(struct spec){.resources.scratch = found.scratch}, options.site));
    found.scratch = storage.scratch;
    TRY(measure(&found, givens, &here));
    print_site(&found);
    return STATUS_OK;
}

const struct command calibrate_command = {
    "measure this node's rates for the site file",
    "Usage: matfit calibrate [OPTION...]\n\n"
    "Measures the cores, memory, disks and GPU of an idle node in under a minute, and prints the\n"
    "rates as a site file. With them, predicted times are closer and --time is shorter.\n\n"
    "Options:\n"
    "  --partition NAME print the rates as this partition's own\n"
    "  --scratch DIR    the scratch folder to measure; by default the one that a job would use\n"
    "  --inputs DIR     a writable folder on the file system that holds inputs; by default .\n"
    "  --quick          take a second, and get rough figures\n" RESOURCE_OPTIONS_HELP
    "\nExamples:\n"
    "  matfit calibrate >site.yaml\n"
    "  srun -p big --exclusive --mem=4G matfit calibrate --partition big\n"
    "  srun --gres=gpu:a100:1 --mem=4G matfit calibrate --gpus a100:1\n",
    calibrate_main};
