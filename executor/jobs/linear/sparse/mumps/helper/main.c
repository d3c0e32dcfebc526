/* The program that holds MUMPS. It serves mumps/protocol.h until the executor ends it. */
#include "jobs/linear/sparse/helper/helper.h"
#include "jobs/linear/sparse/mumps/helper/gather.h"
#include "jobs/linear/sparse/mumps/helper/uncached.h"
#include "jobs/linear/sparse/mumps/protocol.h"

#include "base/meter.h"
#include "base/sizes.h"

#include <stdlib.h>

enum { RHS_BUFFER_ROWS = 200000, RHS_BUFFER_COLS = 10, MOST_MESSAGE_BYTES = 10000000 };

static struct triplets matrix;

static void receive_matrix(const struct lu_command *command)
{
    matrix.shape = command->shape;
    matrix.rows = helper_receive_new(matrix.shape.nnz * sizeof *matrix.rows);
    matrix.columns = helper_receive_new(matrix.shape.nnz * sizeof *matrix.columns);
    matrix.values = helper_receive_new(matrix.shape.nnz * element_size(matrix.shape.type));
}

static void reply(int error)
{
    struct lu_reply reply = mumps_reply(error);
    static struct meter_reading last, now;
    meter_read(&now);
    reply.heap_bytes = heap_in_use();
    reply.read_bytes = now.counts[COUNT_DISK_READ] - last.counts[COUNT_DISK_READ];
    reply.written_bytes = now.counts[COUNT_DISK_WRITTEN] - last.counts[COUNT_DISK_WRITTEN];
    last = now;
    helper_send(&reply, sizeof reply);
}

static void factor(const struct lu_command *command)
{
    receive_matrix(command);
    int32_t *places = helper_receive_new(matrix.shape.rows * sizeof *places);
    for (int64_t i = 0; i < matrix.shape.rows; i++)
        places[i]++;
    struct position *zeros = helper_receive_new(command->count * sizeof *zeros);
    add_zeros(&matrix, zeros, command->count);
    free(zeros);
    int64_t left = (int64_t)command->memory_bytes - (int64_t)heap_in_use();
    mumps_begin(&matrix.shape);
    mumps_set_matrix(&matrix, places);
    mumps_control(CONTROL_OUT_OF_CORE, command->setting != LU_IN_CORE);
    mumps_control(CONTROL_MEGABYTES, (int)max64(left / MUMPS_MEGABYTE, 1));
    mumps_control(CONTROL_FIND_NULL_PIVOTS, command->setting != LU_STATIC_PIVOTS);
    if (command->setting == LU_STATIC_PIVOTS)
        mumps_use_static_pivots();
    int error = mumps_run(MUMPS_ANALYSE);
    reply(error);
    if (error)
        return;
    mumps_set_null_pivot_size();
    uncached_mirror(command->mirror_bytes);
    reply(mumps_run(MUMPS_FACTOR));
}

static void solve(const struct lu_command *command)
{
    uint64_t bytes = matrix.shape.rows * command->count * element_size(matrix.shape.type);
    void *rhs = helper_allocate((int64_t)bytes, 1);
    if (command->verb == LU_SOLVE)
        helper_receive(rhs, bytes);
    mumps_set_rhs(view_of(rhs, matrix.shape.type, matrix.shape.rows, command->count));
    mumps_control(CONTROL_UNTRANSPOSED, command->op == PLAIN);
    mumps_control(CONTROL_NULL_VECTOR, command->verb == LU_NULL_VECTOR);
    /* MUMPS copies the right-hand sides through a buffer of this size, however short they are. */
    int64_t buffer = RHS_BUFFER_ROWS * (sizeof(int32_t) + min64(command->count, RHS_BUFFER_COLS) *
                                                              element_size(matrix.shape.type));
    /* It also has room for ten messages of a front's rows, which one process never gets. */
    buffer += min64(40 * (int64_t)bytes, MOST_MESSAGE_BYTES);
    heap_excuse(buffer);
    int error = mumps_run(MUMPS_SOLVE);
    heap_excuse(-buffer);
    reply(error);
    if (!error)
        helper_send(rhs, bytes);
    mumps_set_rhs(view_of(NULL, matrix.shape.type, matrix.shape.rows, 1));
    free(rhs);
}

int main(void)
{
    helper_start();
    for (;;) {
        struct lu_command command;
        helper_receive(&command, sizeof command);
        switch (command.verb) {
        case LU_ANALYSE:
            receive_matrix(&command);
            lu_analyse(&matrix);
            break;
        case LU_FACTOR:
            factor(&command);
            break;
        case LU_SOLVE:
        case LU_NULL_VECTOR:
            solve(&command);
            break;
        case LU_SAVE:
            reply(mumps_run(MUMPS_SAVE));
            break;
        case LU_RESTORE:
            matrix.shape = command.shape;
            mumps_begin(&matrix.shape);
            reply(mumps_run(MUMPS_RESTORE));
            break;
        }
    }
}
