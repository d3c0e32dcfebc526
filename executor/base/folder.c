#include "base/folder.h"

#include "base/paths.h"
#include "base/status.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPEN_FOLDERS = 16 };

bool folder_has(const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct stat about;
    return !path_join(path, folder, name) && !lstat(path, &about);
}

int folder_make(const char *path)
{
    char prefix[PATH_MAX];
    TRY(path_join(prefix, path, ""));
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        struct stat about;
        *slash = '\0';
        int error = mkdir(prefix, 0777) ? errno : 0;
        if (error && (stat(prefix, &about) || !S_ISDIR(about.st_mode))) {
            errno = error == EEXIST ? ENOTDIR : error;
            bool is_full = error == ENOSPC || error == EDQUOT || error == EIO;
            return fail_errno(is_full ? STATUS_SYSTEM : STATUS_INPUT, "%s: cannot make the folder",
                              prefix);
        }
        *slash = '/';
    }
    return STATUS_OK;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk)
{
    (void)about, (void)kind, (void)walk;
    return remove(path) && errno != ENOENT;
}

int folder_remove(const char *path)
{
    if (nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) && errno != ENOENT)
        return fail_errno(STATUS_SYSTEM, "%s: cannot remove", path);
    return STATUS_OK;
}

int folder_each(const char *path, int (*visit)(void *context, const char *folder, const char *name),
                void *context)
{
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, alphasort), status = STATUS_OK;
    if (count < 0)
        return fail_errno(STATUS_SYSTEM, "%s: cannot list", path);
    for (int i = 0; i < count; free(entries[i++]))
        if (!status && strcmp(entries[i]->d_name, ".") && strcmp(entries[i]->d_name, ".."))
            status = visit(context, path, entries[i]->d_name);
    free(entries);
    return status;
}

static _Thread_local uint64_t walked_bytes;

static int count_entry(const char *path, const struct stat *about, int kind, struct FTW *walk)
{
    (void)path, (void)walk;
    if (kind == FTW_F)
        walked_bytes += (uint64_t)about->st_blocks * 512;
    return 0;
}

static uint64_t unlinked_bytes(const char *path)
{
    char folder[PATH_MAX], target[PATH_MAX];
    DIR *open_files = realpath(path, folder) ? opendir("/proc/self/fd") : NULL;
    if (!open_files)
        return 0;
    uint64_t bytes = 0;
    for (struct dirent *entry; (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        struct stat about;
        /* A file is open a second time for direct I/O; one never read only probes the quota. */
        if (fstat(fd, &about) || about.st_nlink || fcntl(fd, F_GETFL) & (O_DIRECT | O_WRONLY))
            continue;
        ssize_t length = readlinkat(dirfd(open_files), entry->d_name, target, sizeof target);
        const char *slash = length > 0 ? memrchr(target, '/', length) : NULL;
        if (slash == target + strlen(folder) && !strncmp(target, folder, strlen(folder)))
            bytes += (uint64_t)about.st_blocks * 512;
    }
    closedir(open_files);
    return bytes;
}

uint64_t folder_bytes(const char *path)
{
    walked_bytes = 0;
    nftw(path, count_entry, OPEN_FOLDERS, FTW_PHYS | FTW_MOUNT);
    return walked_bytes + unlinked_bytes(path);
}

void folder_sync(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return;
    fsync(fd);
    close(fd);
}

int folder_move(const char *from_folder, const char *from_name, const char *to_folder,
                const char *to_name)
{
    char from[PATH_MAX], to[PATH_MAX];
    TRY(path_join(from, from_folder, from_name));
    TRY(path_join(to, to_folder, to_name));
    if (rename(from, to))
        return fail_errno(STATUS_SYSTEM, "%s: cannot move to %s", from, to);
    return STATUS_OK;
}

int folder_set_aside(const char *folder, const char *name)
{
    char aside[NAME_MAX + 32];
    snprintf(aside, sizeof aside, "%s.previous", name);
    for (int number = 2; folder_has(folder, aside); number++)
        snprintf(aside, sizeof aside, "%s.previous.%d", name, number);
    TRY(folder_move(folder, name, folder, aside));
    warning("%s/%s is not from this run, and is now %s", folder, name, aside);
    return STATUS_OK;
}
