#include "store/file_index.h"

#include "base/file.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "store/checksum.h"

#include <dirent.h>
#include <unistd.h>

/* The checksum chains one hash for each INDEX_BUFFER_BYTES. */
static uint64_t hash_more(uint64_t hash, const char *data, uint64_t bytes)
{
    for (uint64_t at = 0; at < bytes; at += INDEX_BUFFER_BYTES)
        hash = checksum_of(data + at, min64(INDEX_BUFFER_BYTES, bytes - at), hash);
    return hash;
}

static json_t *entry_of(uint64_t bytes, uint64_t hash)
{
    return json_pack("{s:I,s:o}", "bytes", (json_int_t)bytes, "checksum", checksum_json(hash));
}

/* Consumes `found`. */
static int compare(const char *folder, const char *name, json_t *found, const json_t *index)
{
    bool same = json_equal(found, json_object_get(index, name));
    json_decref(found);
    if (!same)
        return fail(STATUS_INPUT, "%s/%s: damaged: its checksum does not match", folder, name);
    return STATUS_OK;
}

static int open_in(struct file *file, const char *folder, const char *name, enum file_mode mode)
{
    char path[PATH_MAX];
    TRY(path_join(path, folder, name));
    return file_open(file, path, mode);
}

int index_write(const char *folder, const char *name, const void *data, uint64_t bytes,
                json_t *index)
{
    struct file file;
    TRY(open_in(&file, folder, name, FILE_CREATE));
    int status = file_write(&file, data, bytes, 0);
    if (!status)
        status = file_sync(&file);
    file_close(&file);
    json_object_set_new(index, name, entry_of(bytes, hash_more(0, data, bytes)));
    return status;
}

int index_read(const char *folder, const char *name, void *data, uint64_t bytes,
               const json_t *index)
{
    struct file file;
    TRY(open_in(&file, folder, name, FILE_INPUT));
    int status = file_read(&file, data, bytes, 0);
    file_close(&file);
    TRY(status);
    return compare(folder, name, entry_of(bytes, hash_more(0, data, bytes)), index);
}

int index_link(const char *from, const char *to, const char *name)
{
    char old_path[PATH_MAX], new_path[PATH_MAX];
    TRY(path_join(old_path, from, name));
    TRY(path_join(new_path, to, name));
    if (link(old_path, new_path) && rename(old_path, new_path))
        return fail_errno(STATUS_SYSTEM, "%s: cannot create", new_path);
    return STATUS_OK;
}

/* Reads a file through, writing it to `copy` unless that is NULL. */
static int pass_over(const struct file *file, const struct file *copy, void *buffer, json_t **entry)
{
    uint64_t bytes = 0, hash = 0, got;
    do {
        TRY(file_read_some(file, buffer, INDEX_BUFFER_BYTES, bytes, &got));
        if (copy)
            TRY(file_write(copy, buffer, got, bytes));
        hash = hash_more(hash, buffer, got);
        bytes += got;
    } while (got == INDEX_BUFFER_BYTES);
    if (copy)
        TRY(file_sync(copy));
    *entry = entry_of(bytes, hash);
    return STATUS_OK;
}

static int examine(const char *from, const char *to, const char *name, void *buffer, json_t **entry)
{
    struct file file = {0}, copy = {0};
    int status = open_in(&file, from, name, FILE_INPUT);
    if (!status && to)
        status = open_in(&copy, to, name, FILE_CREATE);
    if (!status)
        status = pass_over(&file, to ? &copy : NULL, buffer, entry);
    file_close(&file);
    file_close(&copy);
    return status;
}

int index_copy_all(const char *from, const char *to, void *buffer, json_t *index)
{
    DIR *folder = opendir(from);
    if (!folder)
        return fail_errno(STATUS_SYSTEM, "%s: cannot list", from);
    int status = STATUS_OK;
    for (struct dirent *found; !status && (found = readdir(folder));) {
        json_t *entry;
        if (found->d_name[0] == '.')
            continue;
        status = examine(from, to, found->d_name, buffer, &entry) ? STATUS_SYSTEM : STATUS_OK;
        if (!status)
            json_object_set_new(index, found->d_name, entry);
    }
    closedir(folder);
    return status;
}

int index_verify_all(const char *folder, void *buffer, json_t *index)
{
    for (void *at = json_object_iter(index); at; at = json_object_iter_next(index, at)) {
        const char *name = json_object_iter_key(at);
        json_t *entry;
        TRY(examine(folder, NULL, name, buffer, &entry));
        TRY(compare(folder, name, entry, index));
    }
    return STATUS_OK;
}
