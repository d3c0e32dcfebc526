#include "learn/expansion.h"

#include "learn/references.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { NAME_SIZE = 128 };

json_t *expansion_variables(const struct submission *submission)
{
    char folder[PATH_MAX], name[NAME_SIZE];
    json_t *variables = json_pack("{ss}", "PWD", ".");
    if (getcwd(folder, sizeof folder))
        json_object_set_new(variables, "SLURM_SUBMIT_DIR", json_string_nocheck(folder));
    for (int i = submission->script_at + 1; i < submission->word_count; i++) {
        snprintf(name, sizeof name, "%d", i - submission->script_at);
        json_object_set_new(variables, name, json_string_nocheck(submission->words[i]));
    }
    return variables;
}

/* `at` is a $NAME, ${NAME} or ${NAME:-DEFAULT}. Returns its end, or NULL when it is unknown. */
static const char *put_variable(FILE *to, const char *at, const json_t *variables)
{
    bool has_braces = *++at == '{';
    const char *start = at + has_braces, *end = start + strspn(start, NAME_LETTERS);
    if (!has_braces && isdigit((unsigned char)*start))
        end = start + 1;
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)(end - start), start);
    const char *value = json_string_value(json_object_get(variables, name));
    if (!value && strncmp(name, "SLURM_", 6))
        value = getenv(name);
    const char *otherwise = has_braces && !strncmp(end, ":-", 2) ? end + 2 : NULL;
    end += otherwise ? strcspn(end, "}") : 0;
    if ((has_braces && *end != '}') || (!value && !otherwise))
        return NULL;
    fwrite(value ? value : otherwise, 1, value ? strlen(value) : (size_t)(end - otherwise), to);
    end += has_braces;
    return end + !strncmp(end, "\"/", 2);
}

static void note_assignment(const char *line, json_t *variables)
{
    line += strspn(line, " \t");
    line += strncmp(line, "export ", 7) ? 0 : 7;
    size_t length = strspn(line, NAME_LETTERS);
    if (!length || line[length] != '=')
        return;
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)length, line);
    const char *value = line + length + 1;
    value += strspn(value, "\"'");
    /* What a command prints is unknown. */
    length = strcspn(value, BETWEEN_NAMES);
    json_object_set_new(variables, name,
                        length && length < PATH_MAX ? json_stringn_nocheck(value, length)
                                                    : json_string("$"));
}

char *expansion_of(const char *line, json_t *variables)
{
    char *text = NULL;
    size_t length;
    FILE *to = open_memstream(&text, &length);
    if (!to)
        return NULL;
    for (const char *at = line, *end; *at; at = end ? end : at + 1) {
        bool is_home = !strncmp(at, "~/", 2) && (at == line || strchr(BETWEEN_NAMES, at[-1]));
        end = *at == '$' ? put_variable(to, at, variables) : NULL;
        if (!end && !(is_home && put_variable(to, "$HOME", variables)))
            fputc(*at, to);
    }
    fclose(to);
    if (text)
        note_assignment(text, variables);
    return text;
}
