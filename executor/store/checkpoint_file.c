#include "store/checkpoint_file.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/json.h"
#include "base/sizes.h"
#include "base/status.h"
#include "store/checksum.h"

#include <libgen.h>
#include <limits.h>
#include <stdalign.h>
#include <string.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#define MAGIC "matfitCP"
#define DAMAGED "the checkpoint is damaged"
enum { FORMAT_VERSION = 1, VERIFY_BYTES = 256 << 10, MAX_INDEX_BYTES = 64 << 20 };

struct header {
    char magic[8];
    uint64_t version;
    struct checkpoint_identity identity;
    uint64_t index_offset, index_bytes, index_checksum;
    uint64_t checksum; /* of the fields above */
};

static uint64_t field(const json_t *entry, const char *key)
{
    return (uint64_t)json_integer_at(entry, key);
}

static int write_parts(const struct file *file, const struct checkpoint_part *parts, int count,
                       json_t *entries, uint64_t *end)
{
    *end = FILE_ALIGN;
    for (int i = 0; i < count; i++) {
        TRY(file_write(file, parts[i].data, parts[i].bytes, *end));
        json_t *entry = json_pack("{s:I,s:I,s:I}", "offset", (json_int_t)*end, "bytes",
                                  (json_int_t)parts[i].bytes, "checksum",
                                  (json_int_t)checksum_of(parts[i].data, parts[i].bytes, 0));
        if (json_array_append_new(entries, entry))
            return fail(STATUS_SYSTEM, "%s: no memory for the checkpoint's index", file->path);
        *end += round_up(parts[i].bytes, FILE_ALIGN);
    }
    return STATUS_OK;
}

static int write_contents(const struct file *file, struct checkpoint_identity identity,
                          json_t *index, const struct checkpoint_part *parts, int count)
{
    struct header header = {.magic = MAGIC, .version = FORMAT_VERSION, .identity = identity};
    TRY(write_parts(file, parts, count, json_object_get(index, "parts"), &header.index_offset));
    char *text = json_dumps(index, JSON_COMPACT);
    if (!text)
        return fail(STATUS_SYSTEM, "%s: cannot encode the job's state", file->path);
    header.index_bytes = strlen(text);
    header.index_checksum = checksum_of(text, header.index_bytes, 0);
    header.checksum = checksum_of_header(&header);
    int status = file_write(file, text, header.index_bytes, header.index_offset);
    free(text);
    TRY(status);
    return file_write(file, &header, sizeof header, 0);
}

int checkpoint_file_write(const char *path, struct checkpoint_identity identity, json_t *state,
                          const struct checkpoint_part *parts, int count)
{
    char partial[PATH_MAX + 8];
    snprintf(partial, sizeof partial, "%s.part", path);
    struct file file;
    TRY(file_open(&file, partial, FILE_CREATE));
    json_t *index = json_pack("{s:O,s:[]}", "state", state, "parts");
    int status = write_contents(&file, identity, index, parts, count);
    json_decref(index);
    TRY(file_commit(&file, status, path));
    folder_sync(dirname(partial));
    return STATUS_OK;
}

static const char *header_objection(const struct header *header, uint64_t file_bytes,
                                    struct checkpoint_identity identity)
{
    if (memcmp(header->magic, MAGIC, sizeof header->magic))
        return DAMAGED;
    if (header->version != FORMAT_VERSION)
        return "another version of matfit wrote the checkpoint";
    if (header->checksum != checksum_of_header(header) || header->index_bytes > MAX_INDEX_BYTES ||
        bytes_add(header->index_offset, header->index_bytes) > file_bytes)
        return DAMAGED;
    if (header->identity.spec != identity.spec)
        return "the spec has changed since the checkpoint";
    if (header->identity.inputs != identity.inputs)
        return "an input has changed since the checkpoint";
    return NULL;
}

/* Leaves `index` NULL when it is damaged. */
static int decode_index(const struct file *file, const struct header *header, json_t **index)
{
    char *text = malloc(header->index_bytes + 1);
    if (!text)
        return fail_errno(STATUS_SYSTEM, "%s: cannot read", file->path);
    bool sound;
    int status = checksum_read(file, text, header->index_bytes, header->index_offset,
                               header->index_checksum, &sound);
    if (sound)
        *index = json_loadb(text, header->index_bytes, 0, NULL);
    free(text);
    return status;
}

static int verify_part(const struct file *file, const json_t *entry, bool *sound)
{
    alignas(FILE_ALIGN) char block[VERIFY_BYTES];
    XXH3_state_t hash;
    XXH3_64bits_reset(&hash);
    uint64_t offset = field(entry, "offset"), bytes = field(entry, "bytes");
    for (uint64_t done = 0; done < bytes; done += sizeof block) {
        uint64_t count = min64(bytes - done, sizeof block);
        TRY(file_read(file, block, count, offset + done));
        XXH3_64bits_update(&hash, block, count);
    }
    *sound = XXH3_64bits_digest(&hash) == field(entry, "checksum");
    return STATUS_OK;
}

static int verify(const struct file *file, struct checkpoint_identity identity, json_t **index,
                  const char **objection)
{
    struct header header = {0};
    uint64_t file_bytes, got;
    TRY(file_size(file, &file_bytes));
    TRY(file_read_some(file, &header, sizeof header, 0, &got));
    *objection = header_objection(&header, file_bytes, identity);
    if (*objection)
        return STATUS_OK;
    TRY(decode_index(file, &header, index));
    bool sound = *index != NULL;
    const json_t *entries = json_object_get(*index, "parts");
    for (size_t i = 0; sound && i < json_array_size(entries); i++)
        TRY(verify_part(file, json_array_get(entries, i), &sound));
    *objection = sound ? NULL : DAMAGED;
    return STATUS_OK;
}

int checkpoint_file_read_index(const char *path, struct checkpoint_identity identity,
                               json_t **index, const char **objection)
{
    *index = NULL;
    *objection = NULL;
    struct file file;
    TRY(file_open(&file, path, FILE_INPUT));
    int status = verify(&file, identity, index, objection);
    file_close(&file);
    if (status || *objection) {
        json_decref(*index);
        *index = NULL;
    }
    return status;
}

static int read_part(const struct file *file, const json_t *entry, struct checkpoint_part part)
{
    if (!entry || field(entry, "bytes") != part.bytes)
        return fail(STATUS_SYSTEM,
                    "%s: it does not hold the %ju bytes that the job expects; "
                    "`matfit clean --checkpoints` lets the job start over",
                    file->path, (uintmax_t)part.bytes);
    bool sound;
    TRY(checksum_read(file, part.data, part.bytes, field(entry, "offset"), field(entry, "checksum"),
                      &sound));
    if (!sound)
        return fail(STATUS_SYSTEM, "%s: damaged while it was read; run the job again", file->path);
    return STATUS_OK;
}

int checkpoint_file_read_parts(const char *path, const json_t *index,
                               const struct checkpoint_part *parts, int count)
{
    struct file file;
    int status = file_open(&file, path, FILE_INPUT);
    for (int i = 0; !status && i < count; i++)
        status = read_part(&file, json_array_get(json_object_get(index, "parts"), i), parts[i]);
    file_close(&file);
    return status;
}

int checkpoint_file_read_head(const char *path, const json_t *index, struct checkpoint_part head)
{
    const json_t *entry = json_array_get(json_object_get(index, "parts"), 0);
    struct file file;
    int status = file_open(&file, path, FILE_INPUT);
    if (!status)
        status = file_read(&file, head.data, head.bytes, field(entry, "offset"));
    file_close(&file);
    return status;
}
