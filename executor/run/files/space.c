#include "run/files/space.h"

#include "base/fault.h"
#include "base/folder.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* statfs does not show quotas, so try to allocate the space. */
static bool quota_refuses(const char *folder, uint64_t bytes)
{
    char path[PATH_MAX];
    if (path_join(path, folder, ".room"))
        return false;
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno == EDQUOT;
    unlink(path);
    bool refused =
        fault_due(FAULT_DISK_FULL) || (fallocate(fd, 0, 0, (off_t)bytes) && errno == EDQUOT);
    close(fd);
    return refused;
}

static int check_folder(const char *folder, const char *shown, uint64_t bytes, const char *purpose,
                        const char *key)
{
    struct statfs disk;
    if (!bytes || statfs(folder, &disk) || !disk.f_blocks)
        return STATUS_OK;
    uint64_t free_bytes = bytes_mul(disk.f_bavail, disk.f_bsize);
    if (free_bytes < bytes)
        return fail(STATUS_SYSTEM,
                    "%s: the disk has %s free, and the job needs %s for %s; free some, or set %s",
                    shown, size_text(free_bytes).text, size_text(bytes).text, purpose, key);
    if (bytes >= 16 * MIB && disk.f_type != TMPFS_MAGIC && quota_refuses(folder, bytes))
        return fail(STATUS_SYSTEM,
                    "%s: your quota has no room for the %s of %s; free some, or set %s", shown,
                    size_text(bytes).text, purpose, key);
    return STATUS_OK;
}

int space_check(const struct plan *plan, const struct output *output, const char *scratch_dir)
{
    TRY(check_folder(scratch_dir, plan->planner.storage.scratch,
                     bytes_less(plan->scratch_bytes, folder_bytes(scratch_dir)), "scratch",
                     "resources.scratch"));
    const struct job *job = plan->planner.job;
    if (!output->lock.held || !job->kind->result_bytes)
        return STATUS_OK;
    return check_folder(output->work, output->dir,
                        bytes_less(job->kind->result_bytes(job), folder_bytes(output->work)),
                        "results", "output");
}
