#include "base/slurm_records.h"
#include "base/duration.h"
#include "base/slurm_text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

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
