#include "matrix/staging/files/parts.h"

#include "base/paths.h"
#include "base/status.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Not _SUCCESS, a .crc file or a sidecar. */
static int holds_data(const struct dirent *entry)
{
    return fnmatch("@([._]*|*.crc|*.mtd|*.matfit.json)", entry->d_name, FNM_EXTMATCH) != 0;
}

static int add_part(struct parts *parts, const char *path)
{
    struct stat about;
    if (stat(path, &about))
        return fail_errno(STATUS_INPUT, "%s: cannot open", path);
    if (S_ISDIR(about.st_mode))
        return fail(STATUS_INPUT,
                    "%s: is a folder, where a part should be; list the files themselves in 'path'",
                    path);
    if (!S_ISREG(about.st_mode))
        return fail(STATUS_INPUT, "%s: not a regular file", path);
    struct part part = {strdup(path), about.st_size, about.st_mtim, about.st_ctim};
    if (!part.path)
        return fail_errno(STATUS_SYSTEM, "%s: cannot open", path);
    parts->items[parts->count++] = part;
    parts->bytes += part.bytes;
    return STATUS_OK;
}

static int add_parts(struct parts *parts, const char *path, struct dirent **entries, int count)
{
    if (!count || count > MAX_PARTS)
        return fail(STATUS_INPUT, "%s: a folder of parts holds 1 to %d files, and this has %d",
                    path, MAX_PARTS, count);
    parts->items = calloc(count, sizeof *parts->items);
    if (!parts->items)
        return fail_errno(STATUS_SYSTEM, "%s: cannot open", path);
    if (!entries)
        return add_part(parts, path);
    for (int i = 0; i < count; i++) {
        char part_path[PATH_MAX];
        TRY(path_join(part_path, path, entries[i]->d_name));
        TRY(add_part(parts, part_path));
    }
    return STATUS_OK;
}

int parts_list(struct parts *parts, const char *path)
{
    *parts = (struct parts){0};
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, holds_data, versionsort);
    if (count < 0 && errno != ENOTDIR)
        return fail_errno(STATUS_INPUT, "%s: cannot open", path);
    int status = add_parts(parts, path, entries, count < 0 ? 1 : count);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return status;
}

int parts_of_input(struct parts *parts, const struct input_spec *spec)
{
    if (spec->path_count < 2)
        return parts_list(parts, spec->path);
    *parts = (struct parts){.items = calloc(spec->path_count, sizeof *parts->items)};
    if (!parts->items)
        return fail_errno(STATUS_SYSTEM, "%s: cannot open", spec->path);
    for (int i = 0; i < spec->path_count; i++)
        TRY(add_part(parts, spec->paths[i]));
    return STATUS_OK;
}

void parts_free(struct parts *parts)
{
    for (int i = 0; i < parts->count; i++)
        free(parts->items[i].path);
    free(parts->items);
    *parts = (struct parts){0};
}
