#include "base/slurm_query.h"

#include "base/meter.h"
#include "base/program.h"
#include "base/slurm_text.h"
#include "base/status.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int run(const struct query *query, const char *const *argv, char **text)
{
    double seconds = query->deadline - meter_now();
    if (!query->is_optional)
        return program_text(text, argv, fmax(round(seconds), 1));
    *text = optional_answer(argv, seconds);
    return STATUS_OK;
}

/* Free the text whether or not that worked. */
static int query_text(const struct query *query, const char *what, const char *name, char **text)
{
    const char *argv[10] = {"scontrol", "--all", "--oneliner"};
    int count = 3;
    if (query->cluster) {
        argv[count++] = "--clusters";
        argv[count++] = query->cluster;
    }
    argv[count++] = "show";
    argv[count++] = what;
    argv[count] = name;
    if (!run(query, argv, text))
        return STATUS_OK;
    struct failure_text cause = failure_take();
    return fail(STATUS_SYSTEM, "cannot ask Slurm what it offers: %.*s",
                (int)strcspn(cause.text, "\n"), cause.text);
}

/* The first wins: later words may be part of a node's free-text Reason. */
static void keep(json_t *record, const char *keys, const char *key, const char *value)
{
    if (value && (!keys || list_has(keys, key)) && !json_object_get(record, key))
        json_object_set_new(record, key, json_string(strcmp(value, "(null)") ? value : ""));
}

int query_records(const struct query *query, const char *what, const char *name, const char *keys,
                  json_t **records)
{
    char *text;
    int status = query_text(query, what, name, &text);
    *records = json_array();
    for (char *rest = text, *line; !status && (line = strsep(&rest, "\n"));) {
        json_t *record = json_object();
        for (char *word; (word = strsep(&line, " "));) {
            const char *key = strsep(&word, "=");
            keep(record, keys, key, word);
        }
        if (json_object_size(record))
            json_array_append(*records, record);
        json_decref(record);
    }
    free(text);
    return status;
}

int query_config(const struct query *query, const char *keys, json_t **config)
{
    char *text;
    int status = query_text(query, "config", NULL, &text);
    *config = json_object();
    for (char *rest = text, *line; !status && (line = strsep(&rest, "\n"));) {
        const char *value = strstr(line, "= ");
        line[strcspn(line, " =")] = '\0';
        keep(*config, keys, line, value ? value + 2 : NULL);
    }
    free(text);
    return status;
}

int query_accounting(const struct query *query, const char *what, const char *condition,
                     const char *other_condition, const char *keys, json_t **records)
{
    char format[256], *text;
    snprintf(format, sizeof format, "format=%s", keys);
    const char *argv[] = {"sacctmgr", "-nP",     "show",          what,
                          format,     condition, other_condition, NULL};
    int status = run(query, argv, &text);
    *records = json_array();
    for (char *rest = text, *line; !status && (line = strsep(&rest, "\n")) && *line;) {
        json_t *record = json_object();
        char key[64];
        for (const char *left = keys; list_next(&left, key, sizeof key);)
            keep(record, keys, key, strsep(&line, "|"));
        json_array_append_new(*records, record);
    }
    free(text);
    return status;
}

int query_hosts(const struct query *query, const char *host_list, json_t **hosts)
{
    char *text;
    int status = query_text(query, "hostnames", host_list, &text);
    *hosts = json_object();
    for (char *rest = text, *line; !status && (line = strsep(&rest, "\n")) && *line;)
        json_object_set_new(*hosts, line, json_true());
    free(text);
    return status;
}

int query_host_list(const struct query *query, const json_t *names, char **host_list)
{
    size_t length;
    *host_list = NULL;
    FILE *to = open_memstream(host_list, &length);
    if (!to)
        return fail_errno(STATUS_SYSTEM, "cannot list the cluster's nodes");
    int status = STATUS_OK;
    /* In pieces, since Linux limits the length of an argument. */
    for (size_t next = 0; !status && next < json_array_size(names);) {
        char joined[32768] = "", *end = joined, *piece;
        const char *separator = next ? "," : "";
        while (next < json_array_size(names) && end < joined + sizeof joined / 2)
            end += sprintf(end, ",%.255s", json_string_value(json_array_get(names, next++)));
        status = query_text(query, "hostlistsorted", joined + 1, &piece);
        if (!status)
            fprintf(to, "%s%.*s", separator, (int)strcspn(piece, "\n"), piece);
        free(piece);
    }
    fclose(to);
    return status;
}
