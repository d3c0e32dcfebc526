#include "spec/duration.h"

#include "base/sizes.h"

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

static double parse_slurm(const char *text)
{
    static const double units[] = {DAY, HOUR, MINUTE, 1};
    const char *colon = strchr(text, ':');
    size_t unit = strchr(text, '-') ? 0 : colon != strrchr(text, ':') ? 1 : 2;
    double total = 0;
    for (char *rest; unit < COUNT_OF(units) && isdigit((unsigned char)*text); text = rest + 1) {
        total += strtod(text, &rest) * units[unit];
        if (!*rest)
            return total;
        if (*rest != (unit++ ? ':' : '-'))
            break;
    }
    return NAN;
}

bool duration_parse(const char *text, double *seconds)
{
    bool has_units = text[strspn(text, "0123456789.:-")];
    double value = has_units ? parse_with_units(text) : parse_slurm(text);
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
