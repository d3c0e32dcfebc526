#include "base/ranks_control.h"
#include "base/status.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

/* MPI_COMM_WORLD is left to libraries such as ScaLAPACK. */
static MPI_Comm work, notes;

static int checked(int code)
{
    if (code == MPI_SUCCESS)
        return STATUS_OK;
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    return fail(STATUS_SYSTEM, "MPI failed: %s", text);
}

static int open_mpi(struct ranks *ranks)
{
    int level;
    TRY(checked(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level)));
    if (level < MPI_THREAD_MULTIPLE)
        return fail(STATUS_SYSTEM, "cannot use several nodes: this MPI has no MPI_THREAD_MULTIPLE");
    TRY(checked(MPI_Comm_dup(MPI_COMM_WORLD, &work)));
    TRY(checked(MPI_Comm_set_errhandler(work, MPI_ERRORS_RETURN)));
    TRY(checked(MPI_Comm_dup(work, &notes)));
    TRY(checked(MPI_Comm_rank(work, &ranks->rank)));
    return checked(MPI_Comm_size(work, &ranks->size));
}

static void close_mpi(void)
{
    MPI_Finalize();
}

static int broadcast(void *data, int bytes, int root)
{
    return checked(MPI_Bcast(data, bytes, MPI_BYTE, root, work));
}

static int reduce(void *data, int count, enum reduction reduction)
{
    return checked(MPI_Allreduce(MPI_IN_PLACE, data, count,
                                 reduction == SUM_OF_FLOATS ? MPI_FLOAT : MPI_DOUBLE,
                                 reduction == MAX_OF_DOUBLES ? MPI_MAX : MPI_SUM, work));
}

static int send_bytes(void *data, int bytes, int to)
{
    return checked(MPI_Send(data, bytes, MPI_BYTE, to, 0, work));
}

static int receive_bytes(void *data, int bytes, int from)
{
    return checked(MPI_Recv(data, bytes, MPI_BYTE, from, 0, work, MPI_STATUS_IGNORE));
}

static int post_note(const char *text, int to)
{
    return checked(MPI_Send(text, (int)strlen(text), MPI_CHAR, to, 0, notes));
}

static char *take_note(int *from)
{
    int found = 0, length;
    MPI_Message message;
    MPI_Status about;
    /* A probe that finds nothing lets MPI look at the network, for the next to see. */
    for (int probes = 0; !found && probes < 16; probes++)
        MPI_Improbe(MPI_ANY_SOURCE, 0, notes, &found, &message, &about);
    if (!found)
        return NULL;
    MPI_Get_count(&about, MPI_CHAR, &length);
    char *text = calloc(length + 1, 1);
    if (text)
        MPI_Mrecv(text, length, MPI_CHAR, &message, MPI_STATUS_IGNORE);
    *from = about.MPI_SOURCE;
    return text;
}

const struct transport matfit_transport = {open_mpi,   close_mpi,     broadcast, reduce,
                                           send_bytes, receive_bytes, post_note, take_note};
