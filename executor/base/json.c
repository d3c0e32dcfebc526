#include "base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *json_measure(double value)
{
    if (!isfinite(value))
        return json_null();
    if (value == floor(value) && fabs(value) < 0x1p53)
        return json_integer((json_int_t)value);
    return json_real(value);
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    char *ascii = string ? NULL : strdup(text);
    if (!ascii)
        return string;
    for (char *c = ascii; *c; c++)
        if (*c & 0x80)
            *c = '?';
    string = json_string(ascii);
    free(ascii);
    return string;
}

void json_set_measure(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_measure(value));
}

double json_number_or_nan(const json_t *json)
{
    return json_is_number(json) ? json_number_value(json) : NAN;
}

json_t *json_at(const json_t *json, const char *path)
{
    size_t length = strcspn(path, ".");
    json_t *member = json_object_getn(json, path, length);
    return path[length] ? json_at(member, path + length + 1) : member;
}

double json_number_at(const json_t *json, const char *path)
{
    return json_number_or_nan(json_at(json, path));
}

json_int_t json_integer_at(const json_t *json, const char *path)
{
    return json_integer_value(json_at(json, path));
}

const char *json_text_at(const json_t *json, const char *path)
{
    const char *text = json_string_value(json_at(json, path));
    return text ? text : "";
}

bool json_put_quoted(FILE *to, const char *before, const char *text, const char *after)
{
    json_t *string = json_string(text);
    bool is_utf8 = string;
    fputs(before, to);
    json_dumpf(string, to, JSON_ENCODE_ANY);
    fputs(after, to);
    json_decref(string);
    return is_utf8;
}
