/* The line for another try, from the one that Slurm kept: its words, without their quotes. */
#include "accounting/submit_line.h"
#include "base/shell.h"
#include "base/sizes.h"
#include "judge/judge.h"

#include <stdlib.h>
#include <string.h>

static bool is_replaced(const char *word, const char *option, long task)
{
    if (!strncmp(option, "--mem", 5) &&
        (submit_is_option(word, "--mem", 0) || submit_is_option(word, "--mem-per-cpu", 0) ||
         submit_is_option(word, "--mem-per-gpu", 0)))
        return true;
    /* What it waited for is over, and may be forgotten. */
    return (!strncmp(option, "--time", 6) && submit_is_option(word, "--time", 't')) ||
           (task >= 0 && submit_is_option(word, "--array", 'a')) ||
           submit_is_option(word, "--dependency", 'd');
}

/* Stands for a space that is known to lie inside a word. */
enum { INNER_SPACE = '\x1f' };

static void replace(char *text, size_t length, char old, char new)
{
    for (char *at = text; (at = memchr(at, old, length - (size_t)(at - text)));)
        *at = new;
}

/* Accounting has the job's name, comment and folder by themselves, which shows where they end. */
static void keep_together(char *words, const char *value)
{
    char *found = strstr(words, value);
    if (found && found > words && strchr(" =J", found[-1]))
        replace(found, strlen(value), ' ', INNER_SPACE);
}

static void put_word(FILE *line, char *word)
{
    replace(word, strlen(word), INNER_SPACE, ' ');
    shell_put_word(line, word);
}

static void put_arguments(FILE *line, char *rest, const char *option, long task)
{
    bool in_options = true;
    for (char *word; (word = strtok_r(rest, " ", &rest));) {
        in_options &= word[0] == '-';
        /* Where its text ends is lost with the quotes; it is nearly always last. */
        if (in_options && submit_is_option(word, "--wrap", 0)) {
            char *text = strchr(word, '=') ? strchr(word, '=') + 1 : rest;
            if (text != rest && *rest)
                rest[-1] = ' ';
            fputs(" --wrap", line);
            put_word(line, text);
            return;
        }
        char *value =
            in_options && submit_takes_next_word(word) ? strtok_r(rest, " ", &rest) : NULL;
        if (in_options && is_replaced(word, option, task))
            continue;
        put_word(line, word);
        if (value)
            put_word(line, value);
    }
}

char *resubmit_command(const struct job_run *run)
{
    bool wanted = run->ending > ENDING_REQUEUED && run->number == run->count;
    char *words = wanted ? strdup(run->submit_line) : NULL, *rest = words, *command = NULL;
    const char *const known[] = {run->name, run->comment, run->work_dir};
    for (size_t i = 0; words && i < COUNT_OF(known); i++)
        keep_together(words, known[i]);
    char *program = words ? strtok_r(rest, " ", &rest) : NULL;
    size_t length;
    FILE *line = program ? open_memstream(&command, &length) : NULL;
    if (line) {
        struct sentence option = resubmit_option(run);
        long task;
        run_array(run, &task);
        fputs("cd", line);
        shell_put_word(line, *run->work_dir ? run->work_dir : ".");
        fputs(" &&", line);
        shell_put_word(line, program);
        if (option.text[0])
            shell_put_word(line, option.text);
        if (task >= 0)
            fprintf(line, " --array=%ld", task);
        put_arguments(line, rest, option.text, task);
        fclose(line);
    }
    free(words);
    return command;
}
