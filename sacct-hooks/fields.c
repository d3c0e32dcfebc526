#include "fields.h"

#include "base/program.h"
#include "base/slurm_text.h"
#include "base/status.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const double SQUEUE_SECONDS = 30;

const char *fields_separator(void)
{
    static char separator[16] = "\x1f";
    unsigned noise;
    if (!separator[1] && getentropy(&noise, sizeof noise) == 0)
        snprintf(separator, sizeof separator, "\x1f%08x", noise);
    return separator;
}

static char *find(char *text, const char *separator, size_t length)
{
    while ((text = strchr(text, separator[0])) && strncmp(text, separator, length))
        text++;
    return text;
}

bool fields_next(char **cursor, char **fields, int count, const char *separator)
{
    size_t length = strlen(separator);
    char *next = *cursor;
    for (int i = 0; i < count; i++) {
        fields[i] = next;
        if (!(next = find(next, separator, length)))
            return false;
        next += length;
    }
    if (*next != '\n')
        return false;
    for (int i = 1; i <= count; i++)
        *((i < count ? fields[i] : next) - length) = '\0';
    *cursor = next + 1;
    return true;
}

void fields_drop_cluster_line(char *text)
{
    const char *end = strncmp(text, "CLUSTER:", 8) ? NULL : strchr(text, '\n');
    if (end)
        memmove(text, end + 1, strlen(end + 1) + 1);
}

void arguments_add(const char **argv, const char *option, const char *value)
{
    while (*argv)
        argv++;
    if (value) {
        argv[0] = option;
        argv[1] = value;
    }
}

int fields_of_queue(char **text, const char *jobs, const char *cluster)
{
    /* A user's defaults for squeue could hide a job. */
    variables_unset("SQUEUE_@(ACCOUNT|LICENSES|NAMES|QOS|PARTITION|USERS)");
    char format[128];
    const char *end = fields_separator();
    snprintf(format, sizeof format, "%%A%s%%i%s%%T%s%%r%s%%k%s", end, end, end, end, end);
    const char *argv[11] = {"squeue", "--all", "--noheader",
                            "-o",     format,  jobs ? "--states=all" : "--states=running"};
    arguments_add(argv, "--jobs", jobs);
    arguments_add(argv, "--clusters", cluster);
    int status = program_text(text, argv, SQUEUE_SECONDS);
    if (!status)
        fields_drop_cluster_line(*text);
    return status;
}
