#include "plan/slurm/query.h"

#include "base/meter.h"
#include "base/program.h"
#include "base/status.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int run(const struct query *query, const char *const *argv, char **text)
{
    return program_text(text, argv, fmax(round(query->deadline - meter_now()), 1));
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

int query_records(const struct query *query, const char *what, const char *name, const char *keys,
                  json_t **records)
{
    char *text;
    int status = query_text(query, what, name, &text);
    *records = records_of_scontrol(status ? NULL : text, keys);
    free(text);
    return status;
}

int query_config(const struct query *query, const char *keys, json_t **config)
{
    char *text;
    int status = query_text(query, "config", NULL, &text);
    *config = record_of_config(status ? NULL : text, keys);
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
    *records = records_of_sacctmgr(status ? NULL : text, keys);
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
