#include "base/duration.h"

#include <stdio.h>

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
