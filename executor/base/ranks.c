#include "base/meter.h"
#include "base/module.h"
#include "base/ranks_control.h"
#include "base/sizes.h"
#include "base/status.h"

/* MPI counts in int, and allocates as much again for a reduction. */
#define TRANSFER_BYTES GIB
#define REDUCTION_BYTES MIB

int ranks_open(struct ranks *ranks)
{
    /* Global: MPI's own plugins look for its symbols there. */
    ranks->transport =
        module_load(RANKS_MODULE, RTLD_GLOBAL, "matfit_transport", "several nodes", NULL);
    return ranks->transport ? ranks->transport->open(ranks) : STATUS_SYSTEM;
}

int ranks_rank(const struct ranks *ranks)
{
    return ranks ? ranks->rank : 0;
}

int ranks_size(const struct ranks *ranks)
{
    return ranks ? ranks->size : 1;
}

struct share ranks_share(const struct ranks *ranks, int64_t total)
{
    int64_t rank = ranks_rank(ranks), each = total / ranks_size(ranks),
            extra = total % ranks_size(ranks);
    return (struct share){rank * each + min64(rank, extra), each + (rank < extra)};
}

static int in_pieces(int (*move)(void *, int, int), char *data, uint64_t bytes, int peer)
{
    enum activity before = meter_switch(ACTIVITY_COMMUNICATION);
    int status = STATUS_OK;
    for (uint64_t done = 0; !status && done < bytes; done += TRANSFER_BYTES)
        status = move(data + done, (int)min64(bytes - done, TRANSFER_BYTES), peer);
    meter_switch(before);
    return status;
}

int ranks_broadcast(struct ranks *ranks, void *data, uint64_t bytes, int root)
{
    return ranks ? in_pieces(ranks->transport->broadcast, data, bytes, root) : STATUS_OK;
}

int ranks_send(struct ranks *ranks, const void *data, uint64_t bytes, int to)
{
    return ranks ? in_pieces(ranks->transport->send, (void *)data, bytes, to)
                 : fail(STATUS_SYSTEM, "there is no rank %d to send to", to);
}

int ranks_receive(struct ranks *ranks, void *data, uint64_t bytes, int from)
{
    return ranks ? in_pieces(ranks->transport->receive, data, bytes, from)
                 : fail(STATUS_SYSTEM, "there is no rank %d to receive from", from);
}

static int reduce(struct ranks *ranks, char *data, int64_t count, enum reduction reduction)
{
    if (!ranks)
        return STATUS_OK;
    int64_t size = reduction == SUM_OF_FLOATS ? sizeof(float) : sizeof(double);
    int64_t piece = REDUCTION_BYTES / size;
    enum activity before = meter_switch(ACTIVITY_COMMUNICATION);
    int status = STATUS_OK;
    for (int64_t done = 0; !status && done < count; done += piece)
        status = ranks->transport->reduce(data + done * size, (int)min64(count - done, piece),
                                          reduction);
    meter_switch(before);
    return status;
}

int ranks_sum(struct ranks *ranks, void *data, int64_t count, enum element type)
{
    return reduce(ranks, data, element_is_complex(type) ? 2 * count : count,
                  element_is_double(type) ? SUM_OF_DOUBLES : SUM_OF_FLOATS);
}

int ranks_max(struct ranks *ranks, double *values, int64_t count)
{
    return reduce(ranks, (char *)values, count, MAX_OF_DOUBLES);
}

int ranks_barrier(struct ranks *ranks)
{
    return ranks_max(ranks, &(double){0}, 1);
}
