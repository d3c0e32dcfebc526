/* A submission's words as Slurm keeps them: joined by spaces, without their quotes. */
#ifndef MATFIT_ACCOUNTING_SUBMIT_LINE_H
#define MATFIT_ACCOUNTING_SUBMIT_LINE_H

#include <stdbool.h>
#include <stddef.h>

bool submit_takes_next_word(const char *option);

/* `name` has its dashes; `letter` is 0 for none. */
bool submit_is_option(const char *word, const char *name, char letter);

/* Whether an option, as "mem=4G" or "wait", has no bearing on what the job needs. */
bool submit_option_is_neutral(const char *setting);
/* The same for a word like "--mem=4G" or "-t". */
bool submit_word_is_neutral(const char *word);

/* Without its first word and the neutral options; to be freed, and NULL without memory. It also
 * reads an #SBATCH line. */
char *submit_line_essence(const char *line);

/* The script or program that it runs; empty when it came on standard input. */
void submit_line_script(const char *line, char *script, size_t size);

#endif
