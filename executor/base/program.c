#include "base/program.h"

#include "base/meter.h"
#include "base/status.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int spawn(pid_t *pid, const char *const *argv, struct program_setup setup,
                 char **environment)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < 3; fd++)
        if (setup.streams[fd] >= 0)
            posix_spawn_file_actions_adddup2(&actions, setup.streams[fd], fd);
    /* Afterwards: a caller that started with a stream closed may have a descriptor in its place. */
    for (int fd = 0; fd < 3; fd++)
        if (setup.streams[fd] == STREAM_NULL)
            posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    if (setup.blocked)
        posix_spawnattr_setsigmask(&attributes, setup.blocked);
    posix_spawnattr_setflags(&attributes, (setup.blocked ? POSIX_SPAWN_SETSIGMASK : 0) |
                                              (setup.own_group ? POSIX_SPAWN_SETPGROUP : 0));
    int error = posix_spawnp(pid, argv[0], &actions, &attributes, (char *const *)argv, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

int program_start(pid_t *pid, const char *const *argv, struct program_setup setup)
{
    size_t added = 0, count = 0;
    while (setup.variables && setup.variables[added])
        added++;
    while (added && environ[count])
        count++;
    char *extended[added + count + 1];
    for (size_t i = 0; i < added + count; i++) /* getenv finds the first */
        extended[i] = i < added ? setup.variables[i] : environ[i - added];
    extended[added + count] = NULL;
    errno = spawn(pid, argv, setup, added ? extended : environ);
    return errno ? fail_errno(STATUS_SYSTEM, "cannot run %s", argv[0]) : STATUS_OK;
}

/* False without memory. realloc moves a long text without copying it. */
static bool collect(int fd, struct program_output *output, double deadline)
{
    struct pollfd readable = {.fd = fd, .events = POLLIN};
    for (size_t room = 0; meter_now() < deadline;) {
        if (poll(&readable, 1, 100) <= 0)
            continue;
        if (output->length == room) {
            char *text = realloc(output->text, (room = 2 * room + 4096) + 1);
            if (!text)
                return false;
            output->text = text;
        }
        ssize_t got = read(fd, output->text + output->length, room - output->length);
        if (got <= 0)
            break;
        output->text[output->length += got] = '\0';
    }
    return true;
}

/* 0 when the deadline came first. */
static pid_t wait_until(pid_t child, int *how, double deadline)
{
    pid_t ended;
    while (!(ended = waitpid(child, how, WNOHANG)) && meter_now() < deadline)
        usleep(500);
    return ended;
}

static int finish(struct program_output *output, pid_t child, const char *name, double seconds,
                  double deadline)
{
    int how = 0;
    pid_t ended = wait_until(child, &how, deadline);
    if (!ended) {
        kill(child, SIGKILL);
        /* Not for ever: a process stuck on a dead file server cannot be killed. */
        wait_until(child, &how, meter_now() + 1);
        return fail(STATUS_SYSTEM, "%s did not finish in %.3g s", name, seconds);
    }
    if (ended < 0)
        return fail_errno(STATUS_SYSTEM, "cannot wait for %s", name);
    if (WIFSIGNALED(how))
        return fail(STATUS_SYSTEM, "%s was killed: %s", name, strsignal(WTERMSIG(how)));
    output->exit_code = WEXITSTATUS(how);
    return STATUS_OK;
}

static int run_into(struct program_output *output, const char *const *argv, double seconds,
                    int error_fd)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return fail_errno(STATUS_SYSTEM, "cannot run %s", argv[0]);
    pid_t child;
    int status = program_start(&child, argv,
                               (struct program_setup){.streams = {STREAM_NULL, ends[1], error_fd}});
    close(ends[1]);
    if (!status) {
        double deadline = meter_now() + seconds;
        bool is_whole = collect(ends[0], output, deadline);
        if (!is_whole)
            failure_record(ENOMEM, "cannot hold the output of %s", argv[0]);
        status = finish(output, child, argv[0], seconds, is_whole ? deadline : 0);
        status = is_whole ? status : STATUS_SYSTEM;
    }
    close(ends[0]);
    ssize_t got = pread(error_fd, output->errors, sizeof output->errors - 1, 0);
    if (got > 0 && output->errors[got - 1] == '\n')
        output->errors[got - 1] = '\0';
    return status;
}

int program_run(struct program_output *output, const char *const *argv, double seconds)
{
    *output = (struct program_output){.text = strdup(""), .exit_code = -1};
    int error_fd = memfd_create("errors", MFD_CLOEXEC);
    int status = output->text && error_fd >= 0
                     ? run_into(output, argv, seconds, error_fd)
                     : fail_errno(STATUS_SYSTEM, "cannot run %s", argv[0]);
    if (error_fd >= 0)
        close(error_fd);
    return status;
}

int program_text(char **text, const char *const *argv, double seconds)
{
    struct program_output output;
    int status = program_run(&output, argv, seconds);
    *text = output.text;
    if (!status && output.exit_code)
        status = fail(STATUS_SYSTEM, "%s failed: %s", argv[0],
                      *output.errors ? output.errors : output.text);
    return status;
}

char *optional_answer(const char *const *argv, double seconds)
{
    char *text = NULL;
    bool had_failed = *failure_message();
    if (seconds > 0 && !program_text(&text, argv, seconds))
        return text;
    free(text);
    if (!had_failed)
        failure_clear();
    return NULL;
}
