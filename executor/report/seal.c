#include "report/seal.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { DIGITS = sizeof SEAL_BLANK - 1 };

/* Sets `digits` to the checksum of the text before the last value, and returns that value. */
static char *find_seal(char *text, char digits[DIGITS + 1])
{
    char *quote = strrchr(text, '"');
    if (!quote || quote - text < DIGITS)
        return NULL;
    snprintf(digits, DIGITS + 1, "%016jx", (uintmax_t)XXH3_64bits(text, quote - DIGITS - text));
    return quote - DIGITS;
}

void seal_text(char *text)
{
    char digits[DIGITS + 1], *seal = find_seal(text, digits);
    if (seal)
        memcpy(seal, digits, DIGITS);
}

static bool matches_seal(const char *path)
{
    char *text = NULL, digits[DIGITS + 1];
    FILE *file = fopen(path, "re");
    bool read = file && getdelim(&text, &(size_t){0}, '\0', file) > 0;
    const char *seal = read ? find_seal(text, digits) : NULL;
    bool matches = seal && !memcmp(seal, digits, DIGITS);
    if (file)
        fclose(file);
    free(text);
    return matches;
}

bool seal_is_intact(const char *path)
{
    json_t *report = json_load_file(path, 0, NULL);
    bool is_report = json_is_string(json_object_get(report, "matfit")) &&
                     json_is_object(json_object_get(report, "measured"));
    bool has_seal = json_object_get(report, SEAL_KEY);
    json_decref(report);
    return is_report && (!has_seal || matches_seal(path));
}
