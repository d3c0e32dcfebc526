#include "jobs/linear/sparse/child.h"

#include "base/address_space.h"
#include "base/paths.h"
#include "base/program.h"
#include "base/status.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STOP_CHECK_MILLISECONDS = 200 };

/* Signals meant for the job stay blocked: the executor decides when the child ends. */
static int spawn(struct child *child, const char *path, int socket, int threads)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGUSR1);
    sigaddset(&blocked, SIGXFSZ);
    /* MUMPS and OpenBLAS may each be built with OpenMP, whose default is every core in sight. */
    char blas[48], openmp[48];
    snprintf(blas, sizeof blas, "OPENBLAS_NUM_THREADS=%d", threads);
    snprintf(openmp, sizeof openmp, "OMP_NUM_THREADS=%d", threads);
    struct program_setup setup = {{socket, STREAM_NULL, STREAM_INHERITED},
                                  .blocked = &blocked,
                                  .variables = (char *[]){blas, openmp, NULL}};
    return program_start(&child->pid, (const char *[]){path, NULL}, setup);
}

int child_start(struct child *child, const char *program, int threads,
                const struct child_limits *limits, struct checkpoint *checkpoint)
{
    char folder[PATH_MAX], path[PATH_MAX];
    TRY(path_installed(folder, "lib/matfit"));
    TRY(path_join(path, folder, program));
    if (access(path, F_OK))
        return fail(STATUS_SYSTEM, "this matfit was built or installed without %s", path);
    struct address_space space = address_space_now();
    space.used = 0; /* in a new process */
    if (!address_space_left(space, address_space_of_blas(threads)))
        return address_space_refuse(space, program, address_space_of_solver(threads));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return fail_errno(STATUS_SYSTEM, "cannot start %s", path);
    *child = (struct child){.socket = ends[0], .program = program, .checkpoint = checkpoint};
    memcpy(child->folder, limits->folder, sizeof child->folder);
    int status = spawn(child, path, ends[1], threads);
    close(ends[1]);
    if (status) {
        close(ends[0]);
        child->pid = 0;
        return status;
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
