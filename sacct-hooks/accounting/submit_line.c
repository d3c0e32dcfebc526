#include "accounting/submit_line.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* sbatch's and srun's options that take no separate value, as far as it matters here: one that is
 * missing only makes the script's own arguments count as options. */
static const char FLAGS[] =
    " -H -O -Q -W -k -l -s -u -v --contiguous --exclusive --get-user-env --hold --ignore-pbs "
    "--label --matfit-learn --nice --no-kill --no-requeue --overcommit --overlap --oversubscribe "
    "--parsable --pty --quiet --reboot --requeue --spread-job --test-only --unbuffered "
    "--use-min-nodes --verbose --wait ";

/* Any other option may matter. */
static const char NEUTRAL[] =
    " account array begin comment deadline dependency error hold job-name kill-on-invalid-dep "
    "mail-type mail-user matfit-learn mem mem-per-cpu nice no-requeue open-mode output parsable "
    "qos quiet requeue reservation signal test-only time time-min verbose wait wckey ";
static const char NEUTRAL_LETTERS[] = "AHJQWabdeoqtv";

static bool is_listed(const char *list, const char *word, size_t length)
{
    for (const char *at = list; length && (at = memmem(at, strlen(at), word, length)); at++)
        if (at > list && at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static bool takes_next(const char *option, size_t length)
{
    bool is_bare = option[1] == '-' ? !memchr(option, '=', length) : length == 2;
    return is_bare && !is_listed(FLAGS, option, length);
}

bool submit_takes_next_word(const char *option)
{
    return takes_next(option, strlen(option));
}

bool submit_is_option(const char *word, const char *name, char letter)
{
    size_t length = strlen(name);
    return (letter && word[1] == letter) ||
           (!strncmp(word, name, length) && (!word[length] || strchr("= ", word[length])));
}

bool submit_option_is_neutral(const char *setting)
{
    return is_listed(NEUTRAL, setting, strcspn(setting, "= \t"));
}

bool submit_word_is_neutral(const char *word)
{
    return word[1] == '-' ? submit_option_is_neutral(word + 2)
                          : strchr(NEUTRAL_LETTERS, word[1]) != NULL;
}

/* An #SBATCH line does have its quotes. */
static const char *after_word(const char *word)
{
    while (*word && !strchr(" \t\r", *word)) {
        const char *closing = strchr("\"'", *word) ? strchr(word + 1, *word) : NULL;
        word = (closing ? closing : word) + 1;
    }
    return word + strspn(word, " \t\r");
}

/* NULL at the script, or at --wrap, whose text runs to the line's end. */
static const char *after_option(const char *word)
{
    if (*word != '-' || submit_is_option(word, "--wrap", 0))
        return NULL;
    return takes_next(word, strcspn(word, " \t\r")) ? after_word(after_word(word))
                                                    : after_word(word);
}

char *submit_line_essence(const char *line)
{
    char *essence = malloc(strlen(line) + 1), *end = essence;
    const char *word = after_word(line);
    if (!essence)
        return NULL;
    for (const char *next; (next = after_option(word)); word = next)
        if (!submit_word_is_neutral(word))
            end = mempcpy(end, word, (size_t)(next - word));
    end = mempcpy(end, word, strlen(word));
    while (end > essence && strchr(" \t\r", end[-1]))
        end--;
    *end = '\0';
    return essence;
}

void submit_line_script(const char *line, char *script, size_t size)
{
    const char *word = after_word(line);
    for (const char *next; (next = after_option(word));)
        word = next;
    bool is_wrapped = *word == '-';
    word += is_wrapped ? strlen("--wrap") + (word[strlen("--wrap")] != '\0') : 0;
    snprintf(script, size, "%.*s", (int)(is_wrapped ? strlen(word) : strcspn(word, " ")), word);
}
