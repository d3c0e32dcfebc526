#include "learn/references.h"

#include "learn/matches.h"

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST_SOURCE = 1 << 20, WORD_SIZE = 256, LONGEST_MODULE = 2 * WORD_SIZE };

/* Copies the next word of the line, and moves past it. */
static bool next_word(const char **line, char word[WORD_SIZE])
{
    *line += strspn(*line, BETWEEN_NAMES);
    size_t length = strcspn(*line, BETWEEN_NAMES);
    snprintf(word, WORD_SIZE, "%.*s", (int)length, *line);
    *line += length;
    return length && *word != '#';
}

/* "..a.b" loads ../a/__init__.py, and then ../a/b.py or ../a/b/__init__.py. */
static void find_module(const char *module, struct references references)
{
    char stem[4 * LONGEST_MODULE] = "", path[PATH_MAX], *end = stem;
    for (module += *module == '.'; *module == '.'; module++)
        end = stpcpy(end, "../");
    for (size_t length; (length = strcspn(module, ".")); module += length + !!module[length]) {
        end += sprintf(end, "%.*s", (int)length, module);
        snprintf(path, sizeof path, "%s.py", stem);
        references.found(references.context, path, references.source);
        end = stpcpy(end, "/");
        snprintf(path, sizeof path, "%s%s", stem, "__init__.py");
        references.found(references.context, path, references.source);
    }
}

/* What follows "import": modules, or after "from PACKAGE" names that may be its modules. */
static void find_imported(const char *list, const char *package, struct references references)
{
    bool needs_dot = *package && package[strlen(package) - 1] != '.';
    for (char word[WORD_SIZE], module[LONGEST_MODULE]; next_word(&list, word);) {
        snprintf(module, sizeof module, "%s%s%s", package, needs_dot ? "." : "", word);
        if (!strcmp(word, "as"))
            next_word(&list, word);
        else
            find_module(module, references);
    }
}

void references_in_line(const char *line, struct references references)
{
    bool has_python = strstr(line, "python") || strstr(line, "torchrun"), is_module = false;
    for (char word[WORD_SIZE], module[LONGEST_MODULE]; next_word(&line, word);) {
        snprintf(module, sizeof module, "%s.__main__", word);
        /* The folder in "$HERE/x.sh" is unknown, and most often the program's own. */
        bool has_folder = strchr(word, '/') && strchr("$/" UNKNOWN_MARK, *word);
        if (is_module)
            find_module(module, references);
        else if (strchr(word, '.'))
            references.found(references.context, word, references.source);
        if (has_folder && strchr(word, '.'))
            references.found(references.context, strchr(word, '/') + 1, references.source);
        is_module = has_python && !strcmp(word, "-m");
    }
}

void references_in_file(int folder, const char *path, struct references references)
{
    static char text[LARGEST_SOURCE + 1];
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    ssize_t length = read(fd, text, sizeof text);
    close(fd);
    if (length < 0 || length > LARGEST_SOURCE || memchr(text, 0, length))
        return;
    text[length] = '\0';
    bool list_goes_on = false;
    char package[WORD_SIZE] = "", word[WORD_SIZE];
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const char *list = line;
        if (!list_goes_on) {
            *package = '\0';
            if (next_word(&list, word) && !strcmp(word, "from") && next_word(&list, package))
                next_word(&list, word);
        }
        if (list_goes_on || !strcmp(word, "import")) {
            find_imported(list, package, references);
            list_goes_on = (list_goes_on || strchr(list, '(')) && !strchr(list, ')');
        } else {
            references_in_line(line, references);
        }
    }
}
