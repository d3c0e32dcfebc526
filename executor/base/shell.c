#include "base/shell.h"

#include <string.h>

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./%@"

void shell_put_word(FILE *line, const char *word)
{
    fputc(' ', line);
    if (*word && !word[strspn(word, PLAIN_CHARACTERS)]) {
        fputs(word, line);
        return;
    }
    fputc('\'', line);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", line);
        else if ((unsigned char)*word < ' ')
            fprintf(line, "'$'\\%03o''", *word);
        else
            fputc(*word, line);
    fputc('\'', line);
}
