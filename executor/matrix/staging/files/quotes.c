#include "matrix/staging/files/quotes.h"

#include "base/sizes.h"

#include <string.h>

const char *closing_quote(const char *at, const char *end)
{
    while ((at = memchr(at, '"', end - at)) && at + 1 < end && at[1] == '"')
        at += 2;
    return at;
}

static bool divides(char letter)
{
    static const bool dividers[256] = {
        [','] = 1, [';'] = 1, ['\t'] = 1, ['|'] = 1, [':'] = 1, [' '] = 1, ['\r'] = 1, ['\n'] = 1};
    return dividers[(unsigned char)letter];
}

static bool opens_cell(const char *start, const char *quote)
{
    return quote == start || divides(quote[-1]) || (quote - start == 3 && quote[-1] == '\xbf');
}

static bool is_in_comment(const char *start, const char *quote)
{
    const char *feed = memrchr(start, '\n', quote - start), *line = feed ? feed + 1 : start;
    return (*line == '#' || *line == '%') && strchr(" #%", line[1]);
}

const char *quotes_mark_breaks(char *start, const char *end, bool ended, bool *marked)
{
    for (char *at = start; (at = memchr(at, '"', end - at)); at++) {
        if (!opens_cell(start, at))
            continue;
        const char *limit = at + min64(MAX_BROKEN_CELL_BYTES, end - at);
        const char *closing = closing_quote(at + 1, limit);
        if (!ended && limit == end && (!closing || closing + 1 == end))
            return at;
        if (!closing || (closing + 1 < end && !divides(closing[1])))
            continue;
        bool broken = false;
        for (const char *letter = at; letter < closing; letter++)
            broken |= *letter == '\n' || *letter == QUOTED_BREAK;
        if (broken && is_in_comment(start, at))
            continue;
        for (; broken && at < closing; at++)
            *at = *at == '\n' ? QUOTED_BREAK : *at;
        *marked |= broken;
        at += closing - at;
    }
    return end;
}

const char *quotes_find_row(const char *line, const char *end)
{
    const char *at = closing_quote(line, line + min64(MAX_BROKEN_CELL_BYTES, end - line));
    if (!at || at + 1 == end || !divides(at[1]))
        return line;
    /* The next quote may close a cell that began above. */
    while (at && ++at < end) {
        if (*at == '\n')
            return at + 1;
        if (*at == '"' && divides(at[-1]))
            at = closing_quote(at + 1, end);
    }
    return line;
}
