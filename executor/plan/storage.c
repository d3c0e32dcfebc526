#include "plan/storage.h"

#include "base/sizes.h"

#include <libgen.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <wordexp.h>

enum {
    LUSTRE = 0x0bd00bd0,
    GPFS = 0x47504653,
    BEEGFS = 0x19830326,
    WEKA = 0x18031977,
    CEPH = 0x00c36400
};

static bool is_shared(uint32_t magic)
{
    static const uint32_t shared[] = {
        NFS_SUPER_MAGIC, CEPH, AFS_FS_MAGIC,           LUSTRE,    GPFS,
        BEEGFS,          WEKA, 0xaad7aaea /* PanFS */, 0xfe534d42 /* SMB */};
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (magic == shared[i])
            return true;
    return false;
}

struct file_system file_system_of(const char *path)
{
    char copy[PATH_MAX], *at = copy;
    snprintf(copy, sizeof copy, "%s", path);
    struct statfs found = {0};
    while (statfs(at, &found) && strlen(at) > 1)
        at = dirname(at);
    uint32_t magic = (uint32_t)found.f_type;
    return (struct file_system){bytes_mul(found.f_bavail, found.f_bsize),
                                magic == TMPFS_MAGIC || magic == RAMFS_MAGIC, is_shared(magic),
                                magic == LUSTRE};
}

static void use_scratch(struct storage *storage, const char *folder)
{
    snprintf(storage->scratch, sizeof storage->scratch, "%s", folder);
    storage->scratch_disk = file_system_of(folder);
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
        if (try_scratch(storage, usual[i]) && !storage->scratch_disk.in_memory)
            return;
    use_scratch(storage, spec->output.dir ? spec->output.dir : "/tmp");
}

void storage_choose(struct storage *storage, const struct spec *spec, const struct site *site)
{
    choose_scratch(storage, spec, site);
    const char *input = spec->factors ? spec->factors : spec->matrix.path;
    storage->input_disk = input ? file_system_of(input) : (struct file_system){0};
}

int storage_find(struct storage *storage, const struct spec *spec, const char *site_path)
{
    struct site site;
    int status = site_load(&site, site_path);
    if (!status)
        storage_choose(storage, spec, &site);
    site_free(&site);
    return status;
}
