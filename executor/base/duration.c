#include "base/duration.h"

#include "base/sizes.h"
#include "base/slurm_text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MINUTE = 60, HOUR = 3600, DAY = 86400 };
#define LONGEST_SECONDS (100.0 * 365 * DAY)

static double unit_seconds(const char *word, size_t length)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"seconds", 1},  {"secs", 1},   {"minutes", MINUTE}, {"mins", MINUTE},
                 {"hours", HOUR}, {"hrs", HOUR}, {"days", DAY}};
    for (size_t i = 0; length && i < COUNT_OF(units); i++)
        if (!strncasecmp(word, units[i].name, length))
            return units[i].seconds;
    return NAN;
}

static double parse_with_units(const char *text)
{
    double total = 0;
    while (isdigit((unsigned char)*text)) {
        double amount = strtod(text, NULL);
        text += strspn(text, "0123456789.");
        text += strspn(text, " ");
        size_t length = strcspn(text, "0123456789 ");
        total += amount * unit_seconds(text, length);
        text += length;
        text += strspn(text, " ");
    }
    return *text ? NAN : total;
}

bool duration_parse(const char *text, double *seconds)
{
    bool has_units = text[strspn(text, "0123456789.:-")];
    double value = has_units ? parse_with_units(text) : slurm_seconds(text);
    if (!(value <= LONGEST_SECONDS))
        return false;
    *seconds = value;
    return true;
}

struct duration_text duration_slurm(double seconds)
{
    int minutes = (int)ceil(fmin(seconds, LONGEST_SECONDS) / MINUTE), hours = minutes / 60;
    struct duration_text duration;
    if (hours >= 24)
        snprintf(duration.text, sizeof duration.text, "%d-%02d:%02d:00", hours / 24, hours % 24,
                 minutes % 60);
    else
        snprintf(duration.text, sizeof duration.text, "%d:%02d:00", hours, minutes % 60);
    return duration;
}

struct duration_text duration_text(double seconds)
{
    static const struct {
        double from, seconds;
        const char *name;
    } UNITS[] = {{172800, 86400, "d"}, {5400, 3600, "h"}, {100, 60, "min"}, {0, 1, "s"}};
    int unit = 0;
    while (UNITS[unit].from > 0 && seconds < UNITS[unit].from)
        unit++;
    double value = seconds / UNITS[unit].seconds;
    struct duration_text duration;
    snprintf(duration.text, sizeof duration.text, value < 9.95 ? "%.2g %s" : "%.0f %s",
             value < 0.001 ? 0 : value, UNITS[unit].name);
    return duration;
}
