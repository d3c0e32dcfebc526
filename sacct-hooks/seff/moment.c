#include "seff/moment.h"

#include "base/sizes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool parse_date(const char *text, double *moment)
{
    static const char *const FORMATS[] = {"%F", "%FT%R", "%FT%T", "%F %R", "%F %T"};
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        struct tm local = {.tm_isdst = -1};
        const char *rest = strptime(text, FORMATS[i], &local);
        int day = local.tm_mday;
        if (rest && !*rest) {
            *moment = (double)mktime(&local);
            return day == local.tm_mday;
        }
    }
    return false;
}

static bool parse_ago(const char *text, time_t now, double *moment)
{
    static const struct {
        const char *name;
        double seconds;
    } UNITS[] = {
        {"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}, {"weeks", 604800}};
    char *unit;
    double count = strtod(text, &unit);
    for (size_t i = 0; isdigit((unsigned char)*text) && *unit && i < COUNT_OF(UNITS); i++)
        if (!strncasecmp(unit, UNITS[i].name, strlen(unit))) {
            *moment = (double)now - count * UNITS[i].seconds;
            return true;
        }
    return false;
}

bool moment_parse(const char *text, time_t now, double *moment)
{
    bool is_today = !strcasecmp(text, "today") || !strcasecmp(text, "midnight");
    if (is_today || !strcasecmp(text, "yesterday")) {
        struct tm day;
        localtime_r(&now, &day);
        *moment = (double)mktime(&(struct tm){.tm_year = day.tm_year,
                                              .tm_mon = day.tm_mon,
                                              .tm_mday = day.tm_mday - !is_today,
                                              .tm_isdst = -1});
        return true;
    }
    *moment = (double)now;
    bool read = !strcasecmp(text, "now") || parse_date(text, moment) ||
                parse_ago(strncasecmp(text, "now-", 4) ? text : text + 4, now, moment);
    /* sacct takes the epoch's first day for no time at all. */
    *moment = *moment < 86400 ? 86400 : *moment;
    return read;
}
