#include "store/checksum.h"

#include "base/status.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

uint64_t checksum_of(const void *data, uint64_t bytes, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, bytes, seed);
}

json_t *checksum_json(uint64_t checksum)
{
    return json_sprintf("%016" PRIx64, checksum);
}

static json_t *checksum_of_object(const json_t *object)
{
    char *text = json_dumps(object, JSON_COMPACT | JSON_SORT_KEYS);
    uint64_t checksum = text ? checksum_of(text, strlen(text), 0) : 0;
    free(text);
    return checksum_json(checksum);
}

void checksum_seal(json_t *object)
{
    json_object_set_new(object, "checksum", checksum_of_object(object));
}

bool checksum_unseal(json_t *object)
{
    json_t *stated = json_incref(json_object_get(object, "checksum"));
    json_object_del(object, "checksum");
    json_t *found = checksum_of_object(object);
    bool sound = json_equal(stated, found);
    json_decref(stated);
    json_decref(found);
    return sound;
}

int checksum_read(const struct file *file, void *data, uint64_t bytes, uint64_t offset,
                  uint64_t checksum, bool *sound)
{
    int status = file_read(file, data, bytes, offset);
    *sound = !status && checksum_of(data, bytes, 0) == checksum;
    return status;
}

int checksum_fail(const struct file *file, const char *unit, uint64_t number)
{
    return fail(file_blame(file->mode), "%s: %s %ju is damaged: its checksum does not match",
                file->path, unit, (uintmax_t)number);
}
