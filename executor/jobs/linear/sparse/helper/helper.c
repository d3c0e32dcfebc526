#include "jobs/linear/sparse/helper/helper.h"

#include "jobs/linear/sparse/child.h"

#include <metis.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

_Static_assert(sizeof(idx_t) == sizeof(int32_t), "METIS must have 32-bit indices");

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

static void *or_exit(void *data)
{
    if (!data)
        _exit(CHILD_OUT_OF_MEMORY);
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

/* METIS's default seed is fixed, so one graph always gets one ordering. */
int32_t *graph_dissect(struct graph graph)
{
    int32_t *order = NEW_INDICES(graph.nodes), *place = NEW_INDICES(graph.nodes);
    int outcome =
        METIS_NodeND(&graph.nodes, graph.starts, graph.neighbours, NULL, NULL, order, place);
    if (outcome != METIS_OK)
        _exit(outcome == METIS_ERROR_MEMORY ? CHILD_OUT_OF_MEMORY : EXIT_FAILURE);
    free(order);
    free(graph.starts);
    free(graph.neighbours);
    return place;
}
