#include "text/escape.h"

#include "base/json.h"

#include <stdbool.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

/* These turn the rest of a line around. */
static bool changes_direction(wchar_t character)
{
    return (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static size_t plain_run(const char *text, const char *special)
{
    size_t length = 0, most = strcspn(text, special);
    while (length < most && text[length] >= ' ' && text[length] <= '~')
        length++;
    return length;
}

static void put_escaped(FILE *to, const char *text, const char *special,
                        const char *const *replacements)
{
    while (*text) {
        size_t length = plain_run(text, special);
        const char *instead = NULL;
        wchar_t character;
        if (!length && strchr(special, *text))
            instead = replacements[strchr(special, *text) - special];
        else if (!length && ((length = mbrtowc(&character, text, 4, &(mbstate_t){0})) > 4 ||
                             !iswprint(character) || changes_direction(character)))
            instead = *text == '\n' || *text == '\t' ? " " : "?";
        length = length && length < (size_t)-2 ? length : 1;
        fwrite(instead ? instead : text, 1, instead ? strlen(instead) : length, to);
        text += length;
    }
}

void put_plain(FILE *to, const char *text)
{
    put_escaped(to, text, "", (const char *const[]){""});
}

void put_html(FILE *to, const char *text)
{
    put_escaped(to, text, "&<>\"'",
                (const char *const[]){"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"});
}

void put_csv(FILE *to, const char *text)
{
    if (!*text)
        return;
    char first = text[strspn(text, " \t\n")];
    fputs(first && strchr("=+-@", first) ? "\"'" : "\"", to);
    put_escaped(to, text, "\"", (const char *const[]){"\"\""});
    fputc('"', to);
}

void put_json(FILE *to, const char *text)
{
    if (!*text) {
        fputs("null", to);
        return;
    }
    if (!text[plain_run(text, "\"\\")]) {
        fputc('"', to), fputs(text, to), fputc('"', to);
        return;
    }
    json_t *string = json_text(text);
    json_dumpf(string, to, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(string);
}
