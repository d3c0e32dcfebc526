/* Running a command so that whoever started this process cannot tell it from that command. */
#ifndef MATFIT_MEASURE_CHILD_H
#define MATFIT_MEASURE_CHILD_H

#include <signal.h>
#include <sys/types.h>

struct wrapped_command {
    pid_t pid, witness;
    int witness_channel;
    sigset_t mask_before;
    struct sigaction on_child_before;
};

/* From here on this process takes no signal of its own. Before any thread starts. */
void child_prepare(struct wrapped_command *child);

/* Runs the command to its end, and returns its wait status. One that cannot be run exits 126 or
 * 127, as in a shell. */
int child_run(struct wrapped_command *child, char *const *argv);

/* The shell's number for a wait status. */
int child_exit_code(int wait_status);

/* Returns the command's exit code, or dies of the signal that it died of. */
int child_end_alike(int wait_status);

#endif
