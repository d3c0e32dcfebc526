/* Running another program to its end, with no shell in between. */
#ifndef MATFIT_BASE_PROGRAM_H
#define MATFIT_BASE_PROGRAM_H

#include <stddef.h>

struct program_output {
    char *text; /* standard output, with a NUL added */
    size_t length;
    char errors[4096]; /* the start of standard error, without its last newline */
    int exit_code;
};

/* Looks argv[0] up on PATH. Fails when the program cannot start, is killed, or outlasts `seconds`;
 * any exit code is a success. Free output->text whether or not that worked. */
int program_run(struct program_output *output, const char *const *argv, double seconds);

/* As program_run, but an exit code other than 0 fails too, quoting the program's errors. */
int program_text(char **text, const char *const *argv, double seconds);

#endif
