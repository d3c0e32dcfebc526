/* A field's text as a number, a size, a time, a choice or a path. */
#include "base/duration.h"
#include "base/sizes.h"
#include "spec/edits.h"
#include "spec/suggest.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

/* No node has this much, so whoever wrote it meant bytes. */
#define SURELY_BYTES (32768 * GIB)

/* A long double holds every 64-bit integer, so one routine reads 12, 1e6 and 1_000_000. */
static bool parse_number(const char *text, long double *value)
{
    char digits[64], *rest;
    size_t length = 0;
    if (strlen(text) >= sizeof digits || text[strspn(text, "0123456789+-._eE")])
        return false;
    for (; *text; text++)
        if (*text != '_')
            digits[length++] = *text;
    digits[length] = '\0';
    *value = strtold(digits, &rest);
    return length && !*rest;
}

static const char *number_advice(const char *text)
{
    return strchr(text, ',') ? "; write it with a decimal point and no commas" : "";
}

bool field_integer(struct field field, int64_t least, int64_t most, int64_t *value)
{
    const char *text;
    long double number;
    if (!field_text(field, &text))
        return false;
    if (!parse_number(text, &number) || number != floorl(number))
        return field_fail(field, "%s must be a whole number, not '%.80s'%s", field.name, text,
                          number_advice(text));
    if (number < least || number > most)
        return field_fail(field, "%s is %s; it must be from %" PRId64 " to %" PRId64, field.name,
                          text, least, most);
    *value = (int64_t)number;
    return true;
}

bool field_real(struct field field, double least, double most, double *value)
{
    const char *text;
    long double wide;
    if (!field_text(field, &text))
        return false;
    if (!parse_number(text, &wide))
        return field_fail(field, "%s must be a number such as 0.01 or 1e-6, not '%.80s'%s",
                          field.name, text, number_advice(text));
    /* Rounding twice could be off by one in the last place. */
    double number = strchr(text, '_') ? (double)wide : strtod(text, NULL);
    if (!isfinite(number) || number < least || number > most)
        return field_fail(field, "%s is %s; it must be from %g to %g", field.name, text, least,
                          most);
    *value = number;
    return true;
}

bool field_bool(struct field field, bool *value)
{
    static const char *const names[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    const char *text;
    if (!field_text(field, &text))
        return false;
    int index = name_index(text, names);
    if (index < 0)
        return field_fail(field, "%s must be true or false, not '%.80s'", field.name, text);
    *value = index % 2;
    return true;
}

bool field_size(struct field field, uint64_t *bytes)
{
    const char *text;
    if (!field_text(field, &text))
        return false;
    if (!size_parse(text, bytes))
        return field_fail(field, "%s must be a size such as 512M or 2G, not '%.80s'%s", field.name,
                          text, number_advice(text));
    if (*bytes >= SURELY_BYTES && isdigit((unsigned char)text[strlen(text) - 1]))
        return field_fail(field,
                          "%s is %s, but a bare number is megabytes; add a unit, such as B or G",
                          field.name, size_text(*bytes).text);
    return true;
}

bool field_seconds(struct field field, double *seconds)
{
    const char *text;
    if (!field_text(field, &text))
        return false;
    return duration_parse(text, seconds) ||
           field_fail(field, "%s must be a time such as 90s, 10m or 1:30:00, not '%.80s'",
                      field.name, text);
}

int field_choice(struct field field, const char *const *names, int otherwise)
{
    const char *text;
    if (!field_text(field, &text))
        return otherwise;
    int index = name_index(text, names);
    if (index >= 0)
        return index;
    field_fail(field, "%s cannot be '%.80s' (%s)", field.name, text, suggest(text, names).text);
    return otherwise;
}

static const char *substitute(struct document *document, const char *written)
{
    const char *done = "";
    for (const char *at; (at = strchr(written, '%'));) {
        const char *value = at[1] == 'a'   ? document->substitutions.array_task
                            : at[1] == 'j' ? document->substitutions.job_id
                            : at[1] == '%' ? "%"
                                           : NULL;
        done = document_string(document, "%s%.*s%s", done, (int)(at - written), written,
                               value ? value : "%");
        written = at + (value ? 2 : 1);
    }
    return document_string(document, "%s%s", done, written);
}

/* NULL when `path` does not start with ~ or ~USER, as for a file named "~old.csv". */
static const char *home_folder(struct document *document, const char *path)
{
    if (path[0] != '~')
        return NULL;
    int name_length = (int)strcspn(path + 1, "/");
    if (!name_length)
        return getenv("HOME");
    struct passwd *user = getpwnam(document_string(document, "%.*s", name_length, path + 1));
    return user ? user->pw_dir : NULL;
}

const char *document_path(struct field field, const char *written)
{
    struct document *document = field.document;
    const char *path = substitute(document, written), *home = home_folder(document, path);
    if (home)
        return document_string(document, "%s%s", home, path + strcspn(path, "/"));
    if (path[0] == '~' && (!path[1] || path[1] == '/'))
        field_fail(field, "%s starts with ~, but HOME is not set; write the folder out",
                   field.name);
    if (path[0] == '/')
        return path;
    return document_string(document, "%s/%s", document->folder,
                           strncmp(path, "./", 2) ? path : path + 2);
}

bool field_path(struct field field, const char **path)
{
    const char *written = "~";
    if (!field_is_tilde(field) && !field_text(field, &written))
        return false;
    if (!*written)
        return field_fail(field, "%s is empty; give a path", field.name);
    if (strlen(written) >= PATH_MAX)
        return field_fail(field, "%s is longer than %d bytes", field.name, PATH_MAX - 1);
    if (!home_folder(field.document, written))
        written = edits_anchor_path(field, written);
    *path = document_path(field, written);
    return !field_status(field);
}
