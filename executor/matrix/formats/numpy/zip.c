#include "matrix/formats/numpy/zip.h"

#include "base/sizes.h"
#include "base/status.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_MEMBERS = 4096, MAX_DIRECTORY_BYTES = 1 << 20, TAIL_BYTES = 66 << 10 };

static int damaged(const struct zip *zip)
{
    return fail(STATUS_INPUT, "%s: truncated, or not an .npz file: its zip directory is damaged",
                zip->file.path);
}

static int read_within(const struct zip *zip, void *to, uint64_t bytes, uint64_t offset)
{
    return bytes_add(offset, bytes) > zip->bytes ? damaged(zip)
                                                 : file_read(&zip->file, to, bytes, offset);
}

static int find_directory(const struct zip *zip, struct zip64_end *found)
{
    char tail[TAIL_BYTES];
    int64_t bytes = min64(zip->bytes, sizeof tail), at = bytes - (int)sizeof(struct zip_end);
    TRY(file_read(&zip->file, tail, bytes, zip->bytes - bytes));
    while (at >= 0 && ((const struct zip_end *)(tail + at))->signature != ZIP_END)
        at--;
    if (at < 0)
        return damaged(zip);
    const struct zip_end *end = (const void *)(tail + at);
    *found = (struct zip64_end){.members = end->members,
                                .directory_bytes = end->directory_bytes,
                                .directory_offset = end->directory_offset};
    at -= (int)sizeof(struct zip64_locator);
    const struct zip64_locator *locator = at < 0 ? NULL : (const void *)(tail + at);
    if (!locator || locator->signature != ZIP64_LOCATOR)
        return STATUS_OK;
    TRY(read_within(zip, found, sizeof *found, locator->end_offset));
    return found->signature == ZIP64_END ? STATUS_OK : damaged(zip);
}

/* A size or offset that does not fit in 32 bits is in an extra field. */
static void widen(struct zip_member *member, const char *extra, const char *end)
{
    uint64_t *wide[] = {&member->bytes, &member->stored_bytes, &member->offset};
    for (uint16_t head[2]; end - extra >= 4; extra += min64(4 + head[1], end - extra)) {
        memcpy(head, extra, sizeof head);
        const char *at = extra + 4;
        for (size_t i = 0; i < COUNT_OF(wide) && head[0] == ZIP64_FIELD; i++)
            if (*wide[i] == UINT32_MAX && end - at >= 8) {
                memcpy(wide[i], at, 8);
                at += 8;
            }
    }
}

static int list_members(struct zip *zip, const char *at, const char *end, int count)
{
    for (; zip->count < count; zip->count++) {
        const struct zip_central *entry = (const void *)at;
        if (end - at < (int)sizeof *entry || entry->signature != ZIP_CENTRAL)
            return damaged(zip);
        struct zip_facts facts = entry->facts;
        const char *name = at + sizeof *entry;
        if (end - name < facts.name_length + facts.extra_length + entry->comment_length)
            return damaged(zip);
        if (facts.flags & 1 || (facts.method != ZIP_STORED && facts.method != ZIP_DEFLATED))
            return fail(STATUS_INPUT, "%s: is encrypted, or compressed as NumPy never does",
                        zip->file.path);
        struct zip_member *member = &zip->members[zip->count];
        *member = (struct zip_member){"",          facts.method == ZIP_DEFLATED, facts.crc,
                                      facts.bytes, facts.stored_bytes,           entry->offset};
        memcpy(member->name, name, min64(facts.name_length, ZIP_NAME_BYTES - 1));
        at = name + facts.name_length + facts.extra_length;
        widen(member, name + facts.name_length, at);
        at += entry->comment_length;
    }
    return STATUS_OK;
}

int zip_open(struct zip *zip, const char *path)
{
    struct zip64_end end;
    *zip = (struct zip){0};
    TRY(file_open(&zip->file, path, FILE_INPUT));
    TRY(file_size(&zip->file, &zip->bytes));
    TRY(find_directory(zip, &end));
    if (end.members > MAX_MEMBERS || end.directory_bytes > MAX_DIRECTORY_BYTES)
        return fail(STATUS_INPUT, "%s: its directory is past the limit of %d arrays", path,
                    MAX_MEMBERS);
    zip->members = malloc(end.members * sizeof *zip->members + end.directory_bytes + 1);
    if (!zip->members)
        return fail_errno(STATUS_SYSTEM, "%s: cannot open", path);
    char *directory = (char *)(zip->members + end.members);
    TRY(read_within(zip, directory, end.directory_bytes, end.directory_offset));
    return list_members(zip, directory, directory + end.directory_bytes, (int)end.members);
}

void zip_close(struct zip *zip)
{
    file_close(&zip->file);
    free(zip->members);
}

int zip_locate(const struct zip *zip, struct zip_member *member)
{
    enum { BEST_DEFLATE_RATIO = 1040 };
    struct zip_local local;
    TRY(read_within(zip, &local, sizeof local, member->offset));
    member->offset += sizeof local + local.facts.name_length + local.facts.extra_length;
    bool sound =
        local.signature == ZIP_LOCAL &&
        bytes_add(member->offset, member->stored_bytes) <= zip->bytes &&
        member->bytes <= member->stored_bytes * (member->deflated ? BEST_DEFLATE_RATIO : 1);
    return sound ? STATUS_OK : damaged(zip);
}
