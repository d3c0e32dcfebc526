#include "base/slurm_records.h"
#include "base/duration.h"
#include "base/slurm_text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The first wins: later words may be part of a node's free-text Reason. */
static void keep(json_t *record, const char *keys, const char *key, const char *value)
{
    if (value && (!keys || list_has(keys, key)) && !json_object_get(record, key))
        json_object_set_new(record, key, json_string(strcmp(value, "(null)") ? value : ""));
}

json_t *records_of_scontrol(char *text, const char *keys)
{
    json_t *records = json_array();
    for (char *line; (line = strsep(&text, "\n"));) {
        json_t *record = json_object();
        for (char *word; (word = strsep(&line, " "));) {
            const char *key = strsep(&word, "=");
            keep(record, keys, key, word);
        }
        if (json_object_size(record))
            json_array_append(records, record);
        json_decref(record);
    }
    return records;
}

json_t *record_of_config(char *text, const char *keys)
{
    json_t *config = json_object();
    for (char *line; (line = strsep(&text, "\n"));) {
        const char *value = strstr(line, "= ");
        line[strcspn(line, " =")] = '\0';
        keep(config, keys, line, value ? value + 2 : NULL);
    }
    return config;
}

json_t *records_of_sacctmgr(char *text, const char *keys)
{
    json_t *records = json_array();
    for (char *line; (line = strsep(&text, "\n")) && *line;) {
        json_t *record = json_object();
        char key[64];
        for (const char *left = keys; list_next(&left, key, sizeof key);)
            keep(record, keys, key, strsep(&line, "|"));
        json_array_append_new(records, record);
    }
    return records;
}

double record_number(const json_t *record, const char *key)
{
    const char *text = json_text_at(record, key);
    return *text >= '0' && *text <= '9' ? strtod(text, NULL) : 0;
}

double record_seconds(const json_t *record, const char *key)
{
    double seconds;
    return duration_parse(json_text_at(record, key), &seconds) ? seconds : 0;
}

json_t *record_find(const json_t *records, const char *key, const char *value)
{
    for (size_t i = 0; i < json_array_size(records); i++)
        if (!strcasecmp(json_text_at(json_array_get(records, i), key), value))
            return json_array_get(records, i);
    return NULL;
}

const json_t *partition_named(const json_t *partitions, const char *name)
{
    for (size_t i = 0; i < json_array_size(partitions); i++)
        if (!strcmp(json_text_at(json_array_get(partitions, i), "PartitionName"), name))
            return json_array_get(partitions, i);
    return NULL;
}

bool partition_is_exclusive(const json_t *partition)
{
    /* Exclusive is how Slurm prints it from 26.05. */
    const char *kind = json_text_at(partition, "Exclusive");
    return !strcmp(json_text_at(partition, "OverSubscribe"), "EXCLUSIVE") ||
           !strcmp(kind, "NODE") || !strcmp(kind, "TOPO");
}

double billing_weight(const char *weights, const char *tres)
{
    static const char UNITS[] = "KMGTP";
    char key[2 * NAME_BYTES], *suffix;
    snprintf(key, sizeof key, "%s=", tres);
    double weight = fmax(strtod(list_after(weights, key), &suffix), 0);
    if (strcmp(tres, "mem"))
        return weight;
    const char *unit = *suffix ? strchr(UNITS, toupper((unsigned char)*suffix)) : NULL;
    return ldexp(weight, unit ? -10 * (int)(unit - UNITS + 1) : -20);
}
