/* What every plan of a job starts from: the givens, and where its files lie. */
#include "plan/plan.h"

#include "base/sizes.h"
#include "base/status.h"

#include <libgen.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <wordexp.h>

struct file_system {
    uint64_t free_bytes;
    bool in_memory, shared;
};

static bool is_shared(uint32_t magic)
{
    enum { LUSTRE = 0x0bd00bd0, GPFS = 0x47504653, BEEGFS = 0x19830326, WEKA = 0x18031977 };
    static const uint32_t shared[] = {
        NFS_SUPER_MAGIC,        CEPH_SUPER_MAGIC, AFS_FS_MAGIC, LUSTRE, GPFS, BEEGFS, WEKA,
        0xaad7aaea /* PanFS */, 0xfe534d42 /* SMB */};
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (magic == shared[i])
            return true;
    return false;
}

/* A path that does not exist yet will lie where its nearest parent does. */
static struct file_system file_system_of(const char *path)
{
    char copy[PATH_MAX], *at = copy;
    snprintf(copy, sizeof copy, "%s", path);
    struct statfs found = {0};
    while (statfs(at, &found) && strlen(at) > 1)
        at = dirname(at);
    uint32_t magic = (uint32_t)found.f_type;
    return (struct file_system){bytes_mul(found.f_bavail, found.f_bsize),
                                magic == TMPFS_MAGIC || magic == RAMFS_MAGIC, is_shared(magic)};
}

static void use_scratch(struct storage *storage, const char *folder)
{
    struct file_system found = file_system_of(folder);
    snprintf(storage->scratch, sizeof storage->scratch, "%s", folder);
    storage->scratch_free_bytes = found.free_bytes;
    storage->scratch_in_memory = found.in_memory;
    storage->scratch_shared = found.shared;
}

static bool try_scratch(struct storage *storage, const char *folder)
{
    if (!folder || folder[0] != '/' || access(folder, W_OK | X_OK))
        return false;
    use_scratch(storage, folder);
    return true;
}

static bool try_site_scratch(struct storage *storage, const char *written)
{
    char quoted[PATH_MAX];
    snprintf(quoted, sizeof quoted, "\"%s\"", written);
    wordexp_t words = {0};
    bool usable = !wordexp(quoted, &words, WRDE_NOCMD | WRDE_UNDEF) && words.we_wordc == 1 &&
                  try_scratch(storage, words.we_wordv[0]);
    wordfree(&words);
    return usable;
}

static void choose_scratch(struct storage *storage, const struct spec *spec,
                           const struct site *site)
{
    if (spec->resources.scratch) {
        use_scratch(storage, spec->resources.scratch);
        return;
    }
    for (int i = 0; i < site->scratch_count; i++)
        if (try_site_scratch(storage, site->scratch[i]))
            return;
    const char *usual[] = {getenv("SLURM_TMPDIR"), getenv("TMPDIR"), "/tmp", "/var/tmp"};
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (try_scratch(storage, usual[i]) && !storage->scratch_in_memory)
            return;
    use_scratch(storage, spec->output.dir ? spec->output.dir : "/tmp");
}

static void merge_resources(struct givens *givens, const struct spec_resources *resources)
{
    bool memory_given = givens->mem || givens->mem_per_cpu || givens->mem_per_gpu;
    if (!memory_given && resources->mem) {
        givens->mem = resources->mem;
        givens->mem_source = "resources.mem";
    }
    if (!givens->mem_source)
        givens->mem_source = "--mem";
    if (!givens->cpus)
        givens->cpus = resources->cpus;
    if (!givens->nodes)
        givens->nodes = resources->nodes;
    if (!givens->gpu_mem)
        givens->gpu_mem = resources->gpu_mem;
    if (!givens->device)
        givens->device = resources->device;
    if (!givens->gpus && givens->device != DEVICE_CPU)
        givens->gpus = resources->gpus;
}

int planner_init(struct planner *planner, const struct job *job, const struct spec *spec,
                 const struct site *site, const struct givens *givens)
{
    *planner = (struct planner){.job = job, .spec = spec, .site = site, .givens = *givens};
    merge_resources(&planner->givens, &spec->resources);
    choose_scratch(&planner->storage, spec, site);
    const char *input = spec->factors ? spec->factors : spec->matrix.path;
    planner->storage.input_shared = input && file_system_of(input).shared;
    return STATUS_OK;
}
