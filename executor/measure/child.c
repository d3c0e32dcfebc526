#include "measure/child.h"

#include "report/report.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_RUN = 126, NOT_FOUND = 127, SIGNAL_BASE = 128 };
enum { WITNESS_NANOSECONDS = 50000000, WITNESS_REPLY_MILLISECONDS = 1000 };

static sigset_t only(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

/* A terminal or Slurm signals a whole group or step, and the command must not get that twice. This
 * process sits in both with every signal blocked, and says whether it got one too. */
static _Noreturn void witness(int channel)
{
    prctl(PR_SET_NAME, "signal-witness");
    for (int fd = 0; fd < 3; fd++)
        if (fd != channel)
            close(fd);
    for (char number; recv(channel, &number, 1, 0) == 1;) {
        sigset_t wanted = only(number);
        bool got = sigtimedwait(&wanted, NULL, &(struct timespec){0, WITNESS_NANOSECONDS}) > 0;
        send(channel, &got, 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

void child_prepare(struct wrapped_command *child)
{
    *child = (struct wrapped_command){.witness_channel = -1};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &child->mask_before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->on_child_before);
    /* A stream that is closed stays so for the command, and none of our files takes its place. */
    for (int fd = 0; fd < 3; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
            break;
    /* What the command's processes leave behind stays in the tree. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return;
    if (!(child->witness = fork())) {
        close(ends[0]);
        witness(ends[1]);
    }
    close(ends[1]);
    child->witness_channel = ends[0];
}

static _Noreturn void become(const struct wrapped_command *child, char *const *argv, pid_t parent)
{
    /* SIGKILL cannot be passed on in any other way. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
    sigaction(SIGCHLD, &child->on_child_before, NULL);
    sigprocmask(SIG_SETMASK, &child->mask_before, NULL);
    execvp(argv[0], argv);
    int error = errno;
    dprintf(STDERR_FILENO, "matfit: cannot run %s: %s\n", argv[0], strerror(error));
    _exit(error == ENOENT ? NOT_FOUND : CANNOT_RUN);
}

static bool witness_got(const struct wrapped_command *child, int signal)
{
    char number = (char)signal;
    bool got = false;
    struct pollfd reply = {.fd = child->witness_channel, .events = POLLIN};
    /* It may have been stopped along with its group, and be answering an earlier question. */
    while (recv(reply.fd, &got, 1, MSG_DONTWAIT) == 1)
        continue;
    return send(reply.fd, &number, 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1 &&
           poll(&reply, 1, WITNESS_REPLY_MILLISECONDS) > 0 && recv(reply.fd, &got, 1, 0) == 1 &&
           got;
}

static void pass_on(const struct wrapped_command *child, const siginfo_t *signal)
{
    bool is_own = signal->si_code <= 0 && signal->si_pid == getpid();
    bool went_to_all = !is_own && witness_got(child, signal->si_signo);
    if (!is_own && !(went_to_all && getpgid(child->pid) == getpgrp()))
        kill(child->pid, signal->si_signo);
}

/* False until the command has ended. A shell's job control sees it stop by seeing us stop. */
static bool reap(const struct wrapped_command *child, int *wait_status)
{
    /* Once it is reaped, its own use can no longer be told from its children's. */
    siginfo_t ended = {0};
    if (!waitid(P_PID, child->pid, &ended, WEXITED | WNOHANG | WNOWAIT) && ended.si_pid)
        report_look();
    for (pid_t pid; (pid = waitpid(-1, wait_status, WNOHANG | WUNTRACED)) > 0;) {
        if (pid == child->pid && !WIFSTOPPED(*wait_status))
            return true;
        if (pid == child->pid && WSTOPSIG(*wait_status) != SIGSTOP)
            raise(SIGSTOP);
    }
    return false;
}

/* So that a pipe's other end sees the command close its own. */
static void release_streams(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0)
        return;
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    close(null);
}

int child_run(struct wrapped_command *child, char *const *argv)
{
    pid_t parent = getpid();
    if (!(child->pid = fork()))
        become(child, argv, parent);
    int wait_status = W_EXITCODE(CANNOT_RUN, 0);
    if (child->pid < 0)
        fprintf(stderr, "matfit: cannot run %s: %s\n", argv[0], strerror(errno));
    release_streams();
    sigset_t all;
    sigfillset(&all);
    for (siginfo_t signal; child->pid > 0;) {
        if (sigwaitinfo(&all, &signal) < 0)
            continue;
        if (signal.si_signo != SIGCHLD)
            pass_on(child, &signal);
        else if (reap(child, &wait_status))
            break;
    }
    if (child->witness > 0 && !waitpid(child->witness, NULL, WNOHANG)) {
        kill(child->witness, SIGKILL);
        waitpid(child->witness, NULL, 0);
    }
    return wait_status;
}

int child_exit_code(int wait_status)
{
    return WIFSIGNALED(wait_status) ? SIGNAL_BASE + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

int child_end_alike(int wait_status)
{
    if (WIFSIGNALED(wait_status)) {
        sigset_t fatal = only(WTERMSIG(wait_status));
        prctl(PR_SET_DUMPABLE, 0); /* our core would replace the command's */
        signal(WTERMSIG(wait_status), SIG_DFL);
        raise(WTERMSIG(wait_status));
        sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    }
    return child_exit_code(wait_status);
}
