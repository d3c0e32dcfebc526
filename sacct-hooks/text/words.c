#include "text/words.h"

#include "base/duration.h"
#include "base/sizes.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static const struct word UNKNOWN = {"unknown"};

static bool is_sound(double value)
{
    return value >= 0 && value < 0x1p62;
}

PRINTF_LIKE(1) static struct word word_of(const char *format, ...)
{
    struct word word;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(word.text, sizeof word.text, format, arguments);
    va_end(arguments);
    return word;
}

struct word word_text(const char *text)
{
    return word_of("%s", text);
}

struct word word_size(double bytes)
{
    return is_sound(bytes) ? word_of("%s", size_text((uint64_t)bytes).text) : UNKNOWN;
}

struct word word_option_size(double bytes)
{
    double mebibytes = ceil(bytes / MIB);
    return fmod(mebibytes, 1024) == 0 ? word_of("%.0fG", mebibytes / 1024)
                                      : word_of("%.0fM", mebibytes);
}

struct word word_time(double seconds)
{
    return is_sound(seconds) ? word_of("%s", duration_text(seconds).text) : UNKNOWN;
}

struct word word_percent(double share)
{
    if (!is_sound(share))
        return UNKNOWN;
    return share > 0 && share < 0.005 ? word_of("<1%%") : word_of("%.0f%%", 100 * share);
}

static struct word in_thousands(long long whole)
{
    return whole < 1000 ? word_of("%lld", whole)
                        : word_of("%.30s,%03lld", in_thousands(whole / 1000).text, whole % 1000);
}

struct word word_amount(double amount)
{
    if (!is_sound(amount))
        return UNKNOWN;
    if (amount >= 9999.5)
        return in_thousands(llround(amount));
    return amount > 0 && amount < 0.01 ? word_of("<0.01")
                                       : word_of(amount < 9.95 ? "%.2g" : "%.0f", amount);
}

struct word word_count(double count, const char *noun)
{
    if (!is_sound(count))
        return word_of("the %ss", noun);
    return word_of("%.0f %s%s", count, noun, count == 1 ? "" : "s");
}

struct word word_clock(double seconds)
{
    if (!is_sound(seconds))
        return UNKNOWN;
    long whole = lround(seconds);
    struct word clock =
        word_of("%02ld:%02ld:%02ld", whole / 3600 % 24, whole / 60 % 60, whole % 60);
    return whole < 86400 ? clock : word_of("%ld-%s", whole / 86400, clock.text);
}

struct word word_minute(double epoch_seconds)
{
    struct word date = word_date(epoch_seconds);
    return is_sound(epoch_seconds) ? word_of("%.10s %.5s", date.text, date.text + 11) : date;
}

struct word word_date(double epoch_seconds)
{
    struct word date = UNKNOWN;
    struct tm local;
    if (is_sound(epoch_seconds) && localtime_r(&(time_t){(time_t)epoch_seconds}, &local))
        strftime(date.text, sizeof date.text, "%FT%T", &local);
    return date;
}

void say(struct sentence *sentence, const char *format, ...)
{
    size_t length = strlen(sentence->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence->text + length, sizeof sentence->text - length, format, arguments);
    va_end(arguments);
}
