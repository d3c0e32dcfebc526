/* Running another program, with no shell in between. */
#ifndef MATFIT_BASE_PROGRAM_H
#define MATFIT_BASE_PROGRAM_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

enum { STREAM_INHERITED = -1, STREAM_NULL = -2 };

struct program_setup {
    int streams[3];          /* standard input, output and error: a descriptor, or one of those */
    bool own_group;          /* leads a new process group */
    const sigset_t *blocked; /* NULL for the caller's signal mask */
    char *const *variables;  /* "NAME=value"s up to a NULL, set over the environment; or NULL */
};

/* Looks argv[0] up on PATH. The caller waits for the process. A failure leaves its cause in errno.
 */
int program_start(pid_t *pid, const char *const *argv, struct program_setup setup);

struct program_output {
    char *text; /* standard output, with a NUL added */
    size_t length;
    char errors[4096]; /* the start of standard error, without its last newline */
    int exit_code;
};

/* Runs a program to its end. Fails when the program cannot start, is killed, or outlasts `seconds`;
 * any exit code is a success. Free output->text whether or not that worked. */
int program_run(struct program_output *output, const char *const *argv, double seconds);

/* As program_run, but an exit code other than 0 fails too, quoting the program's errors. */
int program_text(char **text, const char *const *argv, double seconds);

/* What a command prints, to be freed. NULL when there is no answer, which is no failure. */
char *optional_answer(const char *const *argv, double seconds);

#endif
