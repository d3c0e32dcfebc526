#include "matrix/formats/text/cell.h"

#include "matrix/number.h"

#include <math.h>
#include <strings.h>

static const char *skip_padding(const char *at, const char *end, char delimiter)
{
    while (at < end && is_blank(*at) && (*at != delimiter || delimiter == ' '))
        at++;
    return at;
}

struct cell cell_trimmed(struct cell cell)
{
    static const char no_break_space[] = "\xc2\xa0";
    while (cell.at < cell.end && is_blank(*cell.at))
        cell.at++;
    while (cell.end > cell.at && is_blank(cell.end[-1]))
        cell.end--;
    if (cell.end - cell.at >= 2 && !memcmp(cell.at, no_break_space, 2))
        cell.at += 2;
    if (cell.end - cell.at >= 2 && !memcmp(cell.end - 2, no_break_space, 2))
        cell.end -= 2;
    return cell;
}

/* (1.5, -2), as Fortran and C++ write a complex number. Returns where it ends, or NULL. */
static const char *parse_pair(const char *at, const char *end, double value[2])
{
    for (int part = 0; part < 2; part++) {
        if (at == end || *at != "(,"[part])
            return NULL;
        at = fortran_parse(skip_blanks(at + 1, end), end, &value[part]);
        if (!at)
            return NULL;
        at = skip_blanks(at, end);
    }
    return at < end && *at == ')' ? at + 1 : NULL;
}

struct cell cell_take(struct span *rest, char delimiter)
{
    const char *at = skip_padding(rest->at, rest->end, delimiter), *end = rest->end;
    bool opens = at < end && *at == '"';
    const char *closing = opens ? closing_quote(at + 1, end) : NULL, *stop = closing ? closing : at;
    double pair[2];
    const char *after_pair = at < end && *at == '(' ? parse_pair(at, end, pair) : NULL;
    stop = after_pair ? after_pair : stop;
    while (stop < end && *stop != delimiter && (delimiter != ' ' || *stop != '\t'))
        stop++;
    rest->at = stop < end ? stop + 1 : NULL;
    if (closing && skip_blanks(closing + 1, stop) == stop)
        return cell_trimmed((struct cell){at + 1, closing, .quoted = true});
    bool unclosed = opens && (!closing || memchr(at, QUOTED_BREAK, closing - at));
    return cell_trimmed((struct cell){at, stop, .unclosed = unclosed});
}

bool cell_is(struct cell cell, const char *word)
{
    size_t length = strlen(word);
    return (size_t)(cell.end - cell.at) == length && !strncasecmp(cell.at, word, length);
}

static bool says_missing(struct cell cell)
{
    static const char *const words[] = {"NA",  "N/A",     "null",    "?",      "-",
                                        ".",   "<NA>",    "#N/A",    "#REF!",  "#NUM!",
                                        "#NV", "#DIV/0!", "#VALUE!", "#NULL!", "#NAME?"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if ((*cell.at | 0x20) == (*words[i] | 0x20) && cell_is(cell, words[i]))
            return cell.end - cell.at != 2 || memcmp(cell.at, "Na", 2); /* sodium */
    return false;
}

/* 1+2j, (1+2j), 2j, or with i as MATLAB writes it. NumPy may write 1+-2j. */
static bool parse_complex(struct cell cell, char decimal, double value[2])
{
    if (cell.end - cell.at > 2 && *cell.at == '(' && cell.end[-1] == ')')
        cell = (struct cell){.at = cell.at + 1, .end = cell.end - 1};
    const char *unit = cell.end - 1;
    const char *at = *unit == 'j' || *unit == 'i' ? number_parse(cell.at, unit, decimal, value) : 0;
    if (at == unit) {
        value[1] = value[0];
        value[0] = 0;
        return true;
    }
    if (!at)
        return false;
    at = skip_blanks(at, unit);
    if (*at != '+' && *at != '-')
        return false;
    bool parsed = number_parse(skip_blanks(at + 1, unit), unit, decimal, &value[1]) == unit;
    value[1] = *at == '-' ? -value[1] : value[1];
    return parsed;
}

/* The three digits after a mark that sets thousands apart, or NULL. A no-break space or an
 * apostrophe can mean nothing else. */
static const char *next_group(const char *at, const char *end, struct notation notation)
{
    const char *marks[] = {"\xc2\xa0", "\xe2\x80\xaf", "'", notation.decimal == '.' ? "," : "."};
    for (size_t i = 0; i < COUNT_OF(marks) - !notation.grouped; i++) {
        int length = (int)strlen(marks[i]), digits = 0;
        if (end - at < length || memcmp(at, marks[i], length))
            continue;
        while (digits < end - at - length && is_digit(at[length + digits]))
            digits++;
        return digits == 3 ? at + length : NULL;
    }
    return NULL;
}

/* A number as typeset: with a true minus sign, or with its thousands set apart. */
static bool parse_typeset(struct cell cell, struct notation notation, double *value)
{
    char plain[64], *to = plain;
    const char *at = cell.at;
    if (cell.end - at >= (int)sizeof plain)
        return false;
    if (cell.end - at > 3 && !memcmp(at, "\xe2\x88\x92", 3)) {
        *to++ = '-';
        at += 3;
    } else if (*at == '-') {
        *to++ = *at++;
    }
    const char *digits = at;
    while (at < cell.end && is_digit(*at))
        *to++ = *at++;
    bool may_group = at > digits && at - digits <= 3 && *digits != '0';
    for (const char *group; may_group && (group = next_group(at, cell.end, notation));) {
        to = mempcpy(to, group, 3);
        at = group + 3;
    }
    to = mempcpy(to, at, cell.end - at);
    return number_parse(plain, to, notation.decimal, value) == to;
}

/* With a letter, and not as NaN or Inf does. */
static bool begins_as_a_word(struct cell cell)
{
    int first = *cell.at | 0x20, second = cell.end - cell.at > 1 ? cell.at[1] | 0x20 : 0;
    return first >= 'a' && first <= 'z' && second != (first == 'n' ? 'a' : first == 'i' ? 'n' : -1);
}

static enum cell_kind word_value(struct cell cell, double value[2])
{
    value[0] = cell_is(cell, "true");
    value[1] = 0;
    if (value[0] != 0 || cell_is(cell, "false"))
        return CELL_REAL;
    return says_missing(cell) ? CELL_MISSING : CELL_WORD;
}

enum cell_kind cell_value(struct cell cell, struct notation notation, double value[2])
{
    value[1] = 0;
    if (cell.at == cell.end)
        return CELL_EMPTY;
    if (begins_as_a_word(cell))
        return word_value(cell, value);
    if (number_parse(cell.at, cell.end, notation.decimal, value) == cell.end ||
        parse_typeset(cell, notation, value) ||
        (notation.decimal == '.' && fortran_parse(cell.at, cell.end, value) == cell.end))
        return isfinite(value[0]) ? CELL_REAL : CELL_MISSING;
    if (parse_complex(cell, notation.decimal, value) ||
        (notation.decimal == '.' && parse_pair(cell.at, cell.end, value) == cell.end))
        return isfinite(value[0]) && isfinite(value[1]) ? CELL_COMPLEX : CELL_MISSING;
    return word_value(cell, value);
}

bool cell_take_plain_word(struct span *rest, char delimiter, struct label *label)
{
    bool quoted = *rest->at == '"';
    const char *at = rest->at + quoted, *stop = at, *end = rest->end;
    while (stop < end && (unsigned char)*stop >= ' ' && *stop != '"' && *stop != delimiter)
        stop++;
    const char *after = stop + quoted;
    struct cell cell = {at, stop, quoted, false};
    if (stop == at || stop[-1] == ' ' || stop[-1] == '\xa0' || after > end ||
        (quoted && *stop != '"') || (after < end && *after != delimiter) || !begins_as_a_word(cell))
        return false;
    int first = *at | 0x20;
    if ((first == 't' || first == 'f' || first == 'n') && stop - at <= 5 &&
        word_value(cell, (double[2]){0}) != CELL_WORD)
        return false;
    *label = (struct label){.word = at, .length = (int32_t)(stop - at)};
    rest->at = after < end ? after + 1 : NULL;
    return true;
}

enum cell_kind cell_kind_at_best(struct cell cell)
{
    double value[2];
    enum cell_kind kind = cell_value(cell, (struct notation){'.', true}, value);
    return kind == CELL_WORD ? cell_value(cell, (struct notation){',', true}, value) : kind;
}

enum cell_kind cell_label(struct cell cell, struct notation notation, struct label *label)
{
    double value[2];
    enum cell_kind kind = cell_value(cell, notation, value);
    /* R quotes a word "NA", and leaves a missing one bare. */
    bool is_word =
        kind == CELL_WORD || kind == CELL_COMPLEX ||
        (kind == CELL_MISSING && (cell_is(cell, "-") || (cell.quoted && cell_is(cell, "NA"))));
    if (is_word)
        *label = (struct label){.word = cell.at, .length = (int32_t)(cell.end - cell.at)};
    else
        *label = (struct label){.value = kind == CELL_REAL ? value[0] : 0};
    if (kind == CELL_REAL && (cell.end[-1] | 0x20) == 'e')
        label->truth = cell.end[-1] == 'E' ? TRUTH_UPPER
                       : *cell.at < 'a'    ? TRUTH_TITLE
                                           : TRUTH_LOWER;
    return is_word ? CELL_WORD : kind;
}
