#include "record_keys.h"

#include "base/json.h"
#include "base/sizes.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_WORD = 48 };
/* Past any real figure, and small enough that sums and products stay finite and printable. */
static const double LARGEST_NUMBER = 1e15;

/* The last mark that starts a word: the user's text may hold one too. */
static const char *find_record(const char *comment)
{
    const char *found = NULL;
    for (const char *at = comment; (at = strstr(at, RECORD_MARK)); at++) {
        const char *version = at + strlen(RECORD_MARK);
        size_t digits = strspn(version, "0123456789");
        if ((at == comment || at[-1] == ' ') && digits && !strncmp(version + digits, " job=", 5))
            found = at;
    }
    return found;
}

/* Where the word before `word` starts, if it is `name` and a share: "cpu=37%" or "cpu=?". */
static const char *skip_back(const char *comment, const char *word, const char *name)
{
    if (word - comment < 2)
        return word;
    const char *space = memrchr(comment, ' ', word - comment - 1);
    const char *start = space ? space + 1 : comment;
    return !strncmp(start, name, strlen(name)) && strchr("%?", word[-2]) ? start : word;
}

static const char *find_lead(const char *comment, const char *record)
{
    const char *mem = skip_back(comment, skip_back(comment, record, "gpu="), "mem=");
    const char *cpu = skip_back(comment, mem, "cpu=");
    return cpu < mem ? cpu : record;
}

struct learn_mark record_learn_mark(const char *comment, const char **where)
{
    struct learn_mark mark = {""};
    for (const char *at = comment; (at = strstr(at, LEARN_MARK)); at++) {
        size_t length = strcspn(at, " ");
        if ((at == comment || at[-1] == ' ') && length < sizeof mark.text) {
            snprintf(mark.text, sizeof mark.text, "%.*s", (int)length, at);
            if (where)
                *where = at;
        }
    }
    return mark;
}

size_t record_user_length(const char *comment)
{
    const char *end = comment + strlen(comment), *record = find_record(comment), *ours = end;
    record_learn_mark(comment, &ours);
    if (record && record < ours)
        ours = find_lead(comment, record);
    return (size_t)(ours - comment) - (ours > comment && ours < end);
}

/* Reads a number, or a size with its unit, and moves past it and a following colon. */
static double take_number(const char **cursor)
{
    const char *text = *cursor;
    size_t length = strcspn(text, ":,");
    *cursor += length + (text[length] == ':');
    if (!isdigit((unsigned char)*text))
        return NAN;
    /* By hand, since a review of many jobs reads millions of them. */
    const char *end = text;
    double value = 0, scale = 1;
    for (; isdigit((unsigned char)*end); end++)
        value = 10 * value + (*end - '0');
    for (end += *end == '.'; isdigit((unsigned char)*end); end++, scale *= 10)
        value = 10 * value + (*end - '0');
    value /= scale;
    if (*end == 'k' || *end == 'm')
        value *= (double)(*end++ == 'k' ? KIB : MIB);
    return end == text + length && value <= LARGEST_NUMBER ? value : NAN;
}

static void store(struct record *record, const struct record_key *key, const char *value)
{
    void *member = (char *)record + key->offset;
    if (key->kind < KIND_WORD) {
        double number = take_number(&value);
        bool sound = !*value && (key->kind != KIND_PERCENT || number <= 100);
        *(double *)member = sound ? number / record_scale(key->kind) : NAN;
        return;
    }
    size_t length = strspn(value, key->kind == KIND_WORD ? WORD_CHARACTERS : WORD_CHARACTERS ":%");
    bool sound = !value[length] && (key->kind != KIND_WORD || length <= LONGEST_WORD);
    *(const char **)member = sound && strcmp(value, "unknown") ? value : "";
}

void record_clear(struct record *record)
{
    for (const struct record_key *key = RECORD_KEYS; key < RECORD_KEYS + RECORD_KEY_COUNT; key++)
        if (key->kind < KIND_WORD)
            *(double *)((char *)record + key->offset) = NAN;
        else
            *(const char **)((char *)record + key->offset) = "";
}

bool record_read(struct record *record, char *comment)
{
    const char *found = find_record(comment);
    if (!found || strtol(found + strlen(RECORD_MARK), NULL, 10) != RECORD_VERSION)
        return false;
    char *pairs = strchr(found, ' ') + 1;
    comment[record_user_length(comment)] = '\0';
    record_clear(record);
    /* Keys come in the table's order, so each search starts where the last one ended. */
    size_t next = 0;
    for (char *value; (value = strsep(&pairs, " "));) {
        const char *name = strsep(&value, "=");
        for (size_t tried = 0; value && tried < RECORD_KEY_COUNT; tried++) {
            const struct record_key *key = &RECORD_KEYS[next];
            next = next + 1 < RECORD_KEY_COUNT ? next + 1 : 0;
            if (*name == *key->name && !strcmp(name, key->name)) {
                store(record, key, value);
                break;
            }
        }
    }
    return true;
}

json_t *record_json(const struct record *record)
{
    json_t *json = json_object();
    for (const struct record_key *key = RECORD_KEYS; key < RECORD_KEYS + RECORD_KEY_COUNT; key++) {
        const void *member = (const char *)record + key->offset;
        const char *text = key->kind < KIND_WORD ? NULL : *(const char *const *)member;
        json_object_set_new(json, key->name,
                            text ? json_text(*text ? text : NULL)
                                 : json_measure(*(const double *)member * record_scale(key->kind)));
    }
    return json;
}

/* "" past the end. */
static const char *list_item(const char *list, int index)
{
    for (; index > 0 && *list; index--) {
        list += strcspn(list, ",");
        list += *list == ',';
    }
    return list;
}

int record_advice(const struct record *record, struct record_advice advice[RECORD_ADVICE_MAX])
{
    int count = 0;
    for (int i = 0; i < RECORD_ADVICE_MAX; i++) {
        const char *item = list_item(record->advice, i);
        size_t length = strcspn(item, ":,");
        if (item[length] != ':' || length >= sizeof advice->kind)
            continue;
        struct record_advice *next = &advice[count];
        snprintf(next->kind, sizeof next->kind, "%.*s", (int)length, item);
        item += length + 1;
        next->value = take_number(&item);
        next->seconds = take_number(&item);
        next->instead_of_seconds = take_number(&item);
        count += !isnan(next->value);
    }
    return count;
}

static double take_share(const char **cursor)
{
    double percent = take_number(cursor);
    return percent <= 100 ? percent / 100 : NAN;
}

bool record_part(struct record_part *part, const char *list, int index)
{
    const char *item = list_item(list, index);
    if (!*item)
        return false;
    part->utilization = take_share(&item);
    part->mem_peak = take_number(&item);
    part->communication = take_share(&item);
    return true;
}

bool record_output(const struct record *record, char path[PATH_MAX])
{
    size_t length = 0;
    for (const char *at = record->output; *at && length < PATH_MAX - 1; at++) {
        bool escaped =
            *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        path[length++] = (char)(escaped ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at);
        at += escaped ? 2 : 0;
    }
    path[length] = '\0';
    return path[0] == '/';
}
