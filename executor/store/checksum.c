#include "store/checksum.h"

#include "base/status.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>
/* Where the library has it, XXH3 then uses the widest vectors. */
#if __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

uint64_t checksum_of(const void *data, uint64_t bytes, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, bytes, seed);
}

json_t *checksum_json(uint64_t checksum)
{
    return json_sprintf("%016" PRIx64, checksum);
}

/* As Jansson wrote it up to 2.14.0: 17 digits, with a point or a bare exponent. */
static void put_real(FILE *to, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.17g", value);
    const char *exponent = strchr(text, 'e');
    if (exponent)
        fprintf(to, "%.*se%ld", (int)(exponent - text), text, strtol(exponent + 1, NULL, 10));
    else
        fprintf(to, "%s%s", text, strchr(text, '.') ? "" : ".0");
}

static void put_with_fixed_reals(FILE *to, const char *json)
{
    while (*json) {
        size_t length = 1;
        if (*json == '"') {
            while (json[length] != '"')
                length += json[length] == '\\' ? 2 : 1;
            length++;
        } else if (strchr("-0123456789", *json)) {
            length = strspn(json, "+-.0123456789e");
        }
        if (*json != '"' && length > 1 && strcspn(json, ".e") < length)
            put_real(to, strtod(json, NULL));
        else
            fwrite(json, 1, length, to);
        json += length;
    }
}

/* Releases of Jansson write reals differently, and a seal must hold under all of them. */
static json_t *checksum_of_object(const json_t *object, bool fixed_reals)
{
    char *dumped = json_dumps(object, JSON_COMPACT | JSON_SORT_KEYS), *text = NULL;
    size_t length;
    FILE *to = dumped && fixed_reals ? open_memstream(&text, &length) : NULL;
    if (to) {
        put_with_fixed_reals(to, dumped);
        fclose(to);
    }
    const char *sealed = text ? text : dumped;
    uint64_t checksum = sealed ? checksum_of(sealed, strlen(sealed), 0) : 0;
    free(dumped);
    free(text);
    return checksum_json(checksum);
}

void checksum_seal(json_t *object)
{
    json_object_set_new(object, "checksum", checksum_of_object(object, true));
}

static bool has_checksum(const json_t *object, const json_t *stated, bool fixed_reals)
{
    json_t *found = checksum_of_object(object, fixed_reals);
    bool same = json_equal(stated, found);
    json_decref(found);
    return same;
}

bool checksum_unseal(json_t *object)
{
    json_t *stated = json_incref(json_object_get(object, "checksum"));
    json_object_del(object, "checksum");
    /* Version 1 sealed the text as its own Jansson wrote it. */
    bool sound = has_checksum(object, stated, true) || has_checksum(object, stated, false);
    json_decref(stated);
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
