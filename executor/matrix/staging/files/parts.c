#include "matrix/staging/files/parts.h"

#include "base/arrays.h"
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
    if (parts->count == MAX_PARTS)
        return fail(STATUS_INPUT, "%s: is past the limit of %d parts", path, MAX_PARTS);
    struct part *items = array_with_room(parts->items, parts->count, sizeof *items);
    parts->items = items ? items : parts->items;
    struct part part = {items ? strdup(path) : NULL, about.st_size, about.st_mtim, about.st_ctim};
    if (!part.path)
        return fail_errno(STATUS_SYSTEM, "%s: cannot open", path);
    parts->items[parts->count++] = part;
    parts->bytes += part.bytes;
    return STATUS_OK;
}

/* A path's length, and the limit on links within it, bound the depth. */
// NOLINTNEXTLINE(misc-no-recursion)
static int add_folder(struct parts *parts, const char *path, int depth)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, holds_data, versionsort), status = STATUS_OK;
    if (count < 0)
        return errno == ENOTDIR ? add_part(parts, path)
                                : fail_errno(STATUS_INPUT, "%s: cannot open", path);
    parts->partitioned |= depth > 0;
    for (int i = 0; i < count; i++) {
        char inner[PATH_MAX];
        if (!status)
            status = path_join(inner, path, entries[i]->d_name);
        if (!status)
            status = strchr(entries[i]->d_name, '=') ? add_folder(parts, inner, depth + 1)
                                                     : add_part(parts, inner);
        free(entries[i]);
    }
    free(entries);
    return status;
}

int parts_list(struct parts *parts, const char *path)
{
    *parts = (struct parts){0};
    TRY(add_folder(parts, path, 0));
    return parts->count
               ? STATUS_OK
               : fail(STATUS_INPUT, "%s: a folder of parts holds 1 to %d files, and this has 0",
                      path, MAX_PARTS);
}

int parts_of_input(struct parts *parts, const struct input_spec *spec)
{
    if (spec->path_count < 2)
        return parts_list(parts, spec->path);
    *parts = (struct parts){0};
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
