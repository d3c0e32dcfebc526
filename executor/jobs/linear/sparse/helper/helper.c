#include "jobs/linear/sparse/helper/helper.h"

#include "jobs/linear/sparse/child.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

void helper_start(void)
{
    static struct child_limits limits;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    helper_receive(&limits, sizeof limits);
    heap_set_limit(limits.heap_bytes);
    alarm((3 * limits.cpu_seconds + 1) / 2);
    struct itimerval timer = {.it_value.tv_sec = limits.cpu_seconds};
    if (setitimer(ITIMER_PROF, &timer, NULL) || (*limits.folder && chdir(limits.folder)))
        _exit(EXIT_FAILURE);
}

void helper_receive(void *data, uint64_t bytes)
{
    for (uint64_t done = 0; done < bytes;) {
        ssize_t count = recv(STDIN_FILENO, (char *)data + done, bytes - done, 0);
        if (count < 1)
            _exit(EXIT_FAILURE);
        done += count;
    }
}

void *helper_receive_new(uint64_t bytes)
{
    void *data = helper_allocate((int64_t)bytes, 1);
    helper_receive(data, bytes);
    return data;
}

void helper_send(const void *data, uint64_t bytes)
{
    for (uint64_t done = 0; done < bytes;) {
        ssize_t count = send(STDIN_FILENO, (const char *)data + done, bytes - done, 0);
        if (count < 1)
            _exit(EXIT_FAILURE);
        done += count;
    }
}

void helper_expect_memory(bool had_enough)
{
    if (!had_enough)
        _exit(CHILD_OUT_OF_MEMORY);
}

static void *or_exit(void *data)
{
    helper_expect_memory(data);
    return data;
}

void *helper_allocate(int64_t count, size_t size)
{
    return or_exit(calloc(count + 1, size));
}

void *helper_resize(void *data, int64_t count, size_t size)
{
    return or_exit(reallocarray(data, count + 1, size));
}
