#include "run/files/scratch.h"

#include "base/folder.h"
#include "base/paths.h"
#include "base/status.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_NAME ".lock"
enum { NAME_DIGITS = 16 };

static int lock_folder(struct scratch *scratch, const char *dir)
{
    char path[PATH_MAX];
    TRY(path_join(path, dir, LOCK_NAME));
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

static int is_content(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..") &&
           strcmp(entry->d_name, LOCK_NAME);
}

/* Counts the entries other than the lock, and may remove them. Negative on failure. */
static int visit_contents(const char *dir, bool removing)
{
    struct dirent **entries;
    int count = scandir(dir, &entries, is_content, NULL), status = STATUS_OK;
    if (count < 0)
        return -1;
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        if (removing && !status)
            status = path_join(path, dir, entries[i]->d_name) || folder_remove(path);
        free(entries[i]);
    }
    free(entries);
    return status ? -1 : count;
}

/* A run signs the lock before it writes anything there, and removes it last. */
static bool is_scratch_folder(const char *dir)
{
    char lock[PATH_MAX];
    struct stat about;
    const char *name = basename(dir);
    size_t length = strlen(SCRATCH_PREFIX);
    return !strncmp(name, SCRATCH_PREFIX, length) && strlen(name) == length + NAME_DIGITS &&
           strspn(name + length, "0123456789abcdef") == NAME_DIGITS && !lstat(dir, &about) &&
           S_ISDIR(about.st_mode) && about.st_uid == geteuid() &&
           !path_join(lock, dir, LOCK_NAME) &&
           (lock_is_signed(lock) || !visit_contents(dir, false));
}

int scratch_adopt(struct scratch *scratch, const char *dir)
{
    *scratch = (struct scratch){0};
    return is_scratch_folder(dir) ? lock_folder(scratch, dir) : STATUS_OK;
}

void scratch_remove(struct scratch *scratch)
{
    if (scratch->dir[0])
        visit_contents(scratch->dir, true);
    lock_release(&scratch->lock);
    if (scratch->dir[0] && folder_remove(scratch->dir))
        warning("%s: cannot remove the scratch folder: %s", scratch->dir, strerror(errno));
    scratch->dir[0] = '\0';
}
