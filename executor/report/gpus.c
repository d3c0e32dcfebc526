#include "report/gpus.h"

#include "base/sizes.h"
#include "base/slurm_text.h"

#include <ctype.h>
#include <dlfcn.h>
#include <link.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The parts of nvml.h and cuda.h in use, so that matfit builds without either. */
struct nvml_utilization {
    unsigned gpu, memory;
};

struct nvml_memory {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct nvml_process {
    unsigned pid;
    unsigned long long used;
    unsigned gpu_instance, compute_instance;
};

enum { NVML_MEMORY_VERSION_2 = sizeof(struct nvml_memory) | 2 << 24, MAX_PROCESSES = 64 };
static const double LEAST_CONTEXT = 32 * MIB;
/* Seconds. Reading the energy counter takes 3 ms, ten times as long as all the rest. */
static const double ENERGY_GAP = 30;

static struct {
    int (*init)(void);
    int (*by_uuid)(const char *uuid, struct nvml_device **device);
    int (*by_index)(unsigned index, struct nvml_device **device);
    int (*uuid)(struct nvml_device *device, char *uuid, unsigned length);
    int (*name)(struct nvml_device *device, char *name, unsigned length);
    int (*utilization)(struct nvml_device *device, struct nvml_utilization *utilization);
    int (*memory)(struct nvml_device *device, struct nvml_memory *memory);
    int (*processes)(struct nvml_device *device, unsigned *count, struct nvml_process *processes);
    int (*energy)(struct nvml_device *device, unsigned long long *millijoules);
} nvml;

static struct {
    int (*count)(int *count);
    int (*device)(int *device, int index);
    int (*uuid)(unsigned char uuid[16], int device);
} cuda;

/* 0 until CUDA has been started. */
static int cuda_device_count(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    int count;
    bool found = library && (cuda.count = dlsym(library, "cuDeviceGetCount")) &&
                 (cuda.device = dlsym(library, "cuDeviceGet")) &&
                 (cuda.uuid = dlsym(library, "cuDeviceGetUuid_v2")) && !cuda.count(&count);
    return found ? count : 0;
}

static bool load_nvml(void)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    return library && (nvml.init = dlsym(library, "nvmlInit_v2")) &&
           (nvml.by_uuid = dlsym(library, "nvmlDeviceGetHandleByUUID")) &&
           (nvml.by_index = dlsym(library, "nvmlDeviceGetHandleByIndex_v2")) &&
           (nvml.uuid = dlsym(library, "nvmlDeviceGetUUID")) &&
           (nvml.name = dlsym(library, "nvmlDeviceGetName")) &&
           (nvml.utilization = dlsym(library, "nvmlDeviceGetUtilizationRates")) &&
           (nvml.memory = dlsym(library, "nvmlDeviceGetMemoryInfo_v2")) &&
           (nvml.processes = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v3")) &&
           (nvml.energy = dlsym(library, "nvmlDeviceGetTotalEnergyConsumption")) && !nvml.init();
}

/* As it starts, NVML runs through 5M of code and writes zeros over 13M of its variables. Such pages
 * read the same after they are given back. */
static int give_back_pages(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    int64_t page = getpagesize();
    bool is_driver =
        strstr(library->dlpi_name, "libnvidia-ml.") || strstr(library->dlpi_name, "libcuda.");
    for (int i = 0; is_driver && i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        int64_t start = (int64_t)(library->dlpi_addr + segment->p_vaddr);
        int64_t end = (start + (int64_t)segment->p_memsz) / page * page;
        bool is_written = segment->p_flags & PF_W;
        start = round_up(start + (is_written ? (int64_t)segment->p_filesz : 0), page);
        // NOLINTBEGIN(performance-no-int-to-ptr)
        if (!is_written && start < end)
            madvise((void *)start, end - start, MADV_DONTNEED);
        for (char *at = (char *)start; is_written && at < (char *)end; at += page)
            if (!*at && !memcmp(at, at + 1, page - 1))
                madvise(at, page, MADV_DONTNEED);
        // NOLINTEND(performance-no-int-to-ptr)
    }
    return 0;
}

static void clear_card(struct gpu_usage *card)
{
    *card = (struct gpu_usage){.uuid = "GPU", .first_millijoules = NAN, .joules = NAN};
    card->busy_seconds = card->mem_peak = card->mem_total = card->mem_of_others = NAN;
}

/* CUDA and NVML number the cards differently, and only CUDA hides those of other jobs. */
static bool find_card(struct gpu_usage *card, int index)
{
    int device;
    unsigned char bytes[16];
    if (cuda.device(&device, index) || cuda.uuid(bytes, device))
        return false;
    clear_card(card);
    char *end = card->uuid + strlen(card->uuid);
    for (int i = 0; i < 16; i++)
        end += sprintf(end, i <= 10 && i != 2 && i % 2 == 0 ? "-%02x" : "%02x", bytes[i]);
    if (nvml.by_uuid(card->uuid, &card->handle)) {
        card->uuid[0] = 'M', card->uuid[1] = 'I', card->uuid[2] = 'G';
        if (nvml.by_uuid(card->uuid, &card->handle))
            return false;
    }
    nvml.name(card->handle, card->name, sizeof card->name);
    return true;
}

void gpus_attach(struct gpus *gpus, int count)
{
    /* Logical GPUs may outnumber the cards. */
    if (gpus->tried || !count || !(count = (int)fmin(count, cuda_device_count())))
        return;
    gpus->tried = true;
    if (!load_nvml())
        return;
    for (int index = 0; index < count && index < MAX_DEVICES; index++)
        gpus->count += find_card(&gpus->cards[gpus->count], index);
}

/* Slurm lists its cards by NVML's numbers, or by UUID. */
void gpus_attach_visible(struct gpus *gpus, int count)
{
    if (gpus->tried || !count)
        return;
    gpus->tried = true;
    if (!load_nvml())
        return;
    dl_iterate_phdr(give_back_pages, NULL);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    int *found = gpus->are_shared ? &gpus->waiting : &gpus->count;
    for (int index = 0; index < count && index < MAX_DEVICES; index++) {
        struct gpu_usage *card = &gpus->cards[*found];
        char name[sizeof card->uuid];
        clear_card(card);
        if (!list_next(&visible, name, sizeof name))
            snprintf(name, sizeof name, "%d", index);
        if (isdigit((unsigned char)*name) ? nvml.by_index(strtoul(name, NULL, 10), &card->handle)
                                          : nvml.by_uuid(name, &card->handle))
            continue;
        nvml.uuid(card->handle, card->uuid, sizeof card->uuid);
        nvml.name(card->handle, card->name, sizeof card->name);
        ++*found;
    }
}

static double own_memory(const struct gpu_usage *card, const struct tree *tree)
{
    struct nvml_process processes[MAX_PROCESSES];
    unsigned count = MAX_PROCESSES;
    double bytes = NAN;
    if (nvml.processes(card->handle, &count, processes))
        return NAN;
    for (unsigned i = 0; i < count; i++)
        if (tree_has(tree, (pid_t)processes[i].pid) && processes[i].used != ~0ULL)
            bytes = fmax(bytes, 0) + (double)processes[i].used;
    return bytes;
}

/* In a container NVML may list the host's process ids. There a card is taken for the tree's when
 * it fills while the tree has CUDA loaded. */
static bool is_filled_by(struct gpu_usage *card, const struct tree *tree)
{
    struct nvml_memory memory = {.version = NVML_MEMORY_VERSION_2};
    if (nvml.memory(card->handle, &memory))
        return false;
    card->mem_of_others = fmin(card->mem_of_others, (double)memory.used);
    if ((double)memory.used - card->mem_of_others < LEAST_CONTEXT)
        return false;
    card->mem_of_others = (double)memory.used;
    for (int i = 1; i < tree->count; i++)
        if (process_has_cuda(tree->members[i].pid))
            return true;
    return false;
}

static void count_cards_in_use(struct gpus *gpus, const struct tree *tree)
{
    bool ids_may_differ = gpus->waiting && !gpus->cards[0].mem_is_own && process_ids_are_private();
    for (int i = gpus->count, end = i + gpus->waiting; i < end; i++)
        if (!isnan(own_memory(&gpus->cards[i], tree)) ||
            (ids_may_differ && is_filled_by(&gpus->cards[i], tree))) {
            struct gpu_usage used = gpus->cards[i];
            gpus->cards[i] = gpus->cards[gpus->count];
            gpus->cards[gpus->count++] = used;
            gpus->waiting--;
        }
}

/* Where NVML's process ids are not ours, only the card's total can be had. */
static void sample_memory(struct gpu_usage *card, const struct tree *tree)
{
    double own = own_memory(card, tree);
    if (!isnan(own)) {
        card->mem_peak = card->mem_is_own ? fmax(card->mem_peak, own) : own;
        card->mem_is_own = true;
    }
    struct nvml_memory memory = {.version = NVML_MEMORY_VERSION_2};
    if (nvml.memory(card->handle, &memory))
        return;
    card->mem_total = (double)memory.total;
    if (!card->mem_is_own)
        card->mem_peak = fmax(card->mem_peak, (double)memory.used);
}

static void sample_energy(struct gpu_usage *card)
{
    unsigned long long millijoules;
    if (nvml.energy(card->handle, &millijoules))
        return;
    card->joules = ((double)millijoules - card->first_millijoules) / 1000;
    card->first_millijoules = fmin(card->first_millijoules, (double)millijoules);
}

void gpus_sample(struct gpus *gpus, double seconds, const struct tree *tree, bool is_last)
{
    count_cards_in_use(gpus, tree);
    for (struct gpu_usage *card = gpus->cards; card < gpus->cards + gpus->count; card++) {
        struct nvml_utilization utilization;
        if (!nvml.utilization(card->handle, &utilization))
            card->busy_seconds = fmax(card->busy_seconds, 0) + seconds * utilization.gpu / 100;
        card->energy_due -= seconds;
        if (card->energy_due <= 0 || is_last) {
            sample_energy(card);
            card->energy_due = ENERGY_GAP;
        }
        sample_memory(card, tree);
    }
}

double gpus_busy_seconds(const struct gpus *gpus)
{
    double sum = 0;
    for (int i = 0; i < gpus->count; i++)
        sum += gpus->cards[i].busy_seconds;
    return gpus->count ? sum / gpus->count : NAN;
}
