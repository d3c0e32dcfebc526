#include "learn/expansion.h"

#include "learn/matches.h"
#include "learn/references.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* For what differs in every run, and so is in the name of no file yet. */
#define NEW_NAME "$"

enum { NAME_SIZE = 128 };

json_t *expansion_variables(const struct submission *submission)
{
    char folder[PATH_MAX], name[NAME_SIZE];
    json_t *variables = json_pack("{ss}", "PWD", ".");
    if (getcwd(folder, sizeof folder))
        json_object_set_new(variables, "SLURM_SUBMIT_DIR", json_string_nocheck(folder));
    if (submission_get(submission, "array"))
        json_object_set_new(variables, "SLURM_ARRAY_TASK_ID", json_string(TASK_MARK));
    for (int i = submission->script_at + 1; i < submission->word_count; i++) {
        snprintf(name, sizeof name, "%d", i - submission->script_at);
        json_object_set_new(variables, name, json_string_nocheck(submission->words[i]));
    }
    return variables;
}

/* The bracket or backquote that closes the one at `at`, or else the text's end. */
static const char *closing(const char *at)
{
    int opening = (unsigned char)*at, close = opening == '(' ? ')' : opening == '{' ? '}' : opening;
    for (int depth = 1; depth && *++at;)
        depth += *at == close ? -1 : *at == opening;
    return at;
}

/* `at` is a $NAME or a ${...}. Returns its end. */
static const char *put_variable(FILE *to, const char *at, const json_t *variables)
{
    bool has_braces = *++at == '{';
    const char *start = at + has_braces, *end = start + strspn(start, NAME_LETTERS);
    if (!has_braces && isdigit((unsigned char)*start))
        end = start + 1;
    const char *close = has_braces ? closing(at) : end;
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)(end - start), start);
    bool is_new = !strncmp(name, "SLURM_", 6) || !strcmp(name, "RANDOM") || close == at;
    const char *value = json_string_value(json_object_get(variables, name));
    if (!value && !is_new)
        value = getenv(name);
    bool has_default = has_braces && !strncmp(end, ":-", 2);
    if (has_default && !value)
        fwrite(end + 2, 1, (size_t)(close - end - 2), to);
    else
        fputs(value && (end == close || has_default) ? value
              : is_new                               ? NEW_NAME
                                                     : UNKNOWN_MARK,
              to);
    return close + (has_braces && *close);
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
    value += *value == '\'';
    length = strcspn(value, BETWEEN_NAMES);
    json_object_set_new(variables, name,
                        length && length < PATH_MAX ? json_stringn_nocheck(value, length)
                                                    : json_string(UNKNOWN_MARK));
}

/* Like {a,b} or {1..9}. */
static bool is_alternatives(const char *at)
{
    size_t length = strcspn(at, "} \t");
    return *at == '{' && at[length] == '}' &&
           (memchr(at, ',', length) || memmem(at, length, "..", 2));
}

/* With `is_inside`, the commands of $(...) and `...`; without, the line around them. */
static void put_line(FILE *to, const char *line, const json_t *variables, bool is_inside)
{
    for (const char *at = line, *close = line; *at;) {
        bool is_command = at >= close && (*at == '`' || !strncmp(at, "$(", 2));
        if (is_command) {
            at += *at == '$';
            close = closing(at);
            close += !!*close;
            bool is_new = !strncmp(at + 1, "date", 4) || !strncmp(at + 1, "mktemp", 6);
            fputs(is_inside ? "\n" : is_new ? NEW_NAME : UNKNOWN_MARK, to);
            at++;
        } else if (is_inside != (at < close) || *at == '"') {
            at++;
        } else if (*at == '$') {
            at = put_variable(to, at, variables);
        } else if (!strncmp(at, "~/", 2) && (at == line || strchr(BETWEEN_NAMES, at[-1]))) {
            put_variable(to, "$HOME", variables);
            at++;
        } else if (is_alternatives(at)) {
            fputc('*', to);
            at = strchr(at, '}') + 1;
        } else {
            fputc(*at++, to);
        }
    }
}

char *expansion_of(const char *line, json_t *variables)
{
    char *text = NULL;
    size_t length;
    FILE *to = open_memstream(&text, &length);
    if (!to)
        return NULL;
    put_line(to, line, variables, false);
    put_line(to, line, variables, true);
    fclose(to);
    if (text)
        note_assignment(text, variables);
    return text;
}
