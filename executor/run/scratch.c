#include "run/scratch.h"

#include "base/folder.h"
#include "base/paths.h"
#include "base/status.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int lock_folder(struct scratch *scratch, const char *dir)
{
    char path[PATH_MAX];
    TRY(path_join(path, dir, ".lock"));
    TRY(lock_try(&scratch->lock, path));
    if (scratch->lock.held)
        snprintf(scratch->dir, sizeof scratch->dir, "%s", dir);
    return STATUS_OK;
}

int scratch_name(char dir[PATH_MAX], const char *parent)
{
    char name[64];
    uint64_t bits;
    if (getentropy(&bits, sizeof bits))
        return fail_errno(STATUS_SYSTEM, "%s: cannot name a scratch folder", parent);
    snprintf(name, sizeof name, SCRATCH_PREFIX "%016jx", (uintmax_t)bits);
    TRY(folder_make(parent));
    return path_join(dir, parent, name);
}

int scratch_make_named(struct scratch *scratch, const char *dir)
{
    *scratch = (struct scratch){0};
    if (mkdir(dir, 0700))
        return fail(STATUS_SYSTEM, "%s: cannot make a scratch folder: %s; set resources.scratch",
                    dir, strerror(errno));
    int status = lock_folder(scratch, dir);
    if (!status && !scratch->lock.held)
        status = fail(STATUS_SYSTEM, "%s: %s took it", dir, scratch->lock.holder);
    if (status)
        folder_remove(dir);
    return status;
}

int scratch_make(struct scratch *scratch, const char *parent)
{
    char dir[PATH_MAX];
    *scratch = (struct scratch){0};
    TRY(scratch_name(dir, parent));
    return scratch_make_named(scratch, dir);
}

int scratch_adopt(struct scratch *scratch, const char *dir)
{
    *scratch = (struct scratch){0};
    struct stat about;
    if (strncmp(basename(dir), SCRATCH_PREFIX, strlen(SCRATCH_PREFIX)) || lstat(dir, &about) ||
        !S_ISDIR(about.st_mode) || about.st_uid != geteuid())
        return STATUS_OK;
    return lock_folder(scratch, dir);
}

void scratch_remove(struct scratch *scratch)
{
    lock_release(&scratch->lock);
    if (scratch->dir[0] && folder_remove(scratch->dir))
        warning("%s: cannot remove the scratch folder: %s", scratch->dir, strerror(errno));
    scratch->dir[0] = '\0';
}
