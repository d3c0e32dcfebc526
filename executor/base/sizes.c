#include "base/sizes.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char UNITS[] = "BKMGTPE";

struct size_text size_text(uint64_t bytes)
{
    double value = (double)bytes;
    int unit = 0;
    for (; value >= 1024; unit++)
        value /= 1024;
    double steps = value < 100 ? 10 : 1;
    struct size_text size;
    snprintf(size.text, sizeof size.text, "%g%c", ceil(value * steps) / steps, UNITS[unit]);
    return size;
}

bool size_parse(const char *text, uint64_t *bytes)
{
    if (!isdigit((unsigned char)text[0]) && text[0] != '.')
        return false;
    char *rest;
    double value = strtod(text, &rest);
    if (rest == text || strpbrk(text, "xX"))
        return false;
    rest += strspn(rest, " ");
    const char *unit = strchr(UNITS, *rest ? toupper((unsigned char)*rest++) : 'M');
    if (!unit || (*rest && (unit == UNITS || (strcasecmp(rest, "B") && strcasecmp(rest, "iB")))))
        return false;
    value = ldexp(value, 10 * (int)(unit - UNITS));
    if (value >= (double)BYTES_TOO_MANY)
        return false;
    *bytes = (uint64_t)ceil(value);
    return true;
}
