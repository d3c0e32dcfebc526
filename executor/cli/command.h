/* A subcommand is one file, cli/commands/NAME.c, that defines `const struct command NAME_command`.
 * The build lists them. */
#ifndef MATFIT_CLI_COMMAND_H
#define MATFIT_CLI_COMMAND_H

struct command {
    const char *summary; /* one line, for `matfit --help` */
    const char *help;    /* "Usage: ...", the options and "Examples:"; ends in a newline */
    /* argv[0] is the command's name. A status other than STATUS_OK is printed with
     * failure_message(), if there is one, and becomes the exit code. */
    int (*main)(int argc, char **argv);
};

#endif
