#include "jobs/linear/sparse/child.h"

#include "base/paths.h"
#include "base/status.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STOP_CHECK_MILLISECONDS = 200 };

/* Returns an errno. Signals meant for the job stay blocked: the executor decides when it ends. */
static int spawn(struct child *child, char *path, int socket, char **environment)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGUSR1);
    sigaddset(&blocked, SIGXFSZ);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    char *arguments[] = {path, NULL};
    int error = posix_spawn(&child->pid, path, &actions, &attributes, arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static int spawn_with_threads(struct child *child, char *path, int socket, int threads)
{
    char setting[48];
    snprintf(setting, sizeof setting, "OPENBLAS_NUM_THREADS=%d", threads);
    size_t count = 0;
    while (environ[count])
        count++;
    char **environment = calloc(count + 2, sizeof *environment);
    if (!environment)
        return ENOMEM;
    environment[0] = setting; /* getenv finds the first */
    memcpy(environment + 1, environ, count * sizeof *environment);
    int error = spawn(child, path, socket, environment);
    free(environment);
    return error;
}

int child_start(struct child *child, const char *program, int threads,
                const struct child_limits *limits, struct checkpoint *checkpoint)
{
    char folder[PATH_MAX], path[PATH_MAX];
    TRY(path_installed(folder, "lib/matfit"));
    TRY(path_join(path, folder, program));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return fail_errno(STATUS_SYSTEM, "cannot start %s", path);
    *child = (struct child){.socket = ends[0], .program = program, .checkpoint = checkpoint};
    memcpy(child->folder, limits->folder, sizeof child->folder);
    int error = spawn_with_threads(child, path, ends[1], threads);
    close(ends[1]);
    if (error) {
        close(ends[0]);
        child->pid = 0;
        return fail(STATUS_SYSTEM, "cannot start %s: %s", path, strerror(error));
    }
    return child_send(child, limits, sizeof *limits);
}

static int reap(struct child *child)
{
    int ending = 0;
    close(child->socket);
    while (waitpid(child->pid, &ending, 0) < 0 && errno == EINTR)
        ;
    child->pid = 0;
    return ending;
}

static int explain_ending(struct child *child)
{
    int ending = reap(child);
    if (WIFSIGNALED(ending) && (WTERMSIG(ending) == SIGPROF || WTERMSIG(ending) == SIGALRM))
        return fail(STATUS_NO_FIT, "%s ran out of time", child->program);
    if (WIFSIGNALED(ending))
        return fail(STATUS_SYSTEM, "%s ended: %s", child->program, strsignal(WTERMSIG(ending)));
    if (WEXITSTATUS(ending) == CHILD_OUT_OF_MEMORY)
        return fail(STATUS_NO_FIT, "%s ran out of memory", child->program);
    if (WEXITSTATUS(ending) > CHILD_FILE_ERROR && *child->folder)
        return fail(STATUS_SYSTEM, "%s: cannot write or read MUMPS's files: %s", child->folder,
                    strerror(WEXITSTATUS(ending) - CHILD_FILE_ERROR));
    return fail(STATUS_SYSTEM, "%s failed with exit code %d", child->program, WEXITSTATUS(ending));
}

int child_send(struct child *child, const void *data, uint64_t bytes)
{
    for (uint64_t done = 0; done < bytes;) {
        ssize_t count = send(child->socket, (const char *)data + done, bytes - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return explain_ending(child);
        done += count > 0 ? count : 0;
    }
    return STATUS_OK;
}

int child_receive(struct child *child, void *data, uint64_t bytes)
{
    for (uint64_t done = 0; done < bytes;) {
        struct pollfd readable = {.fd = child->socket, .events = POLLIN};
        if (poll(&readable, 1, STOP_CHECK_MILLISECONDS) < 1) {
            if (checkpoint_stopping(child->checkpoint))
                return checkpoint_stop(child->checkpoint);
            continue;
        }
        ssize_t count = recv(child->socket, (char *)data + done, bytes - done, 0);
        if (count < 1)
            return explain_ending(child);
        done += count;
    }
    return STATUS_OK;
}

void child_stop(struct child *child)
{
    if (!child->pid)
        return;
    kill(child->pid, SIGKILL);
    reap(child);
}
