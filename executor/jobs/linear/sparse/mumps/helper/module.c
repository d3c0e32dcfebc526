/* The module that holds parallel MUMPS. */
#include "jobs/linear/sparse/mumps/parallel.h"

#include "base/sizes.h"

#include <pthread.h>

#define STACK_BYTES (8 * MIB)
#define STACK_ROW_BYTES 256

static void *run_analysis(void *error)
{
    *(int *)error = mumps_run(MUMPS_ANALYSE);
    return NULL;
}

/* MUMPS deals out its tree by recursion, and a banded matrix's tree is nearly as deep as it has
 * rows. So this gets a stack of its own, which is gone before the factors come. */
static int analyse(int64_t rows)
{
    pthread_attr_t attributes;
    pthread_t thread;
    int error = 0;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES + rows * STACK_ROW_BYTES);
    if (pthread_create(&thread, &attributes, run_analysis, &error))
        run_analysis(&error);
    else
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

static struct lu_reply factor(const struct triplets *share, int32_t *places, uint64_t bytes)
{
    mumps_begin(&share->shape);
    mumps_set_share(share, places);
    /* ScaLAPACK would factor an indefinite root by LU, and leave it out of the inertia. */
    mumps_control(CONTROL_ROOT_WITHOUT_SCALAPACK, share->shape.structure == STRUCTURE_SYMMETRIC);
    mumps_control(CONTROL_MEGABYTES, (int)(bytes / MUMPS_MEGABYTE));
    int error = analyse(share->shape.rows);
    return mumps_reply(error ? error : mumps_run(MUMPS_FACTOR));
}

static struct lu_reply solve(enum transform op, struct view rhs)
{
    mumps_set_rhs(rhs);
    mumps_control(CONTROL_UNTRANSPOSED, op == PLAIN);
    return mumps_reply(mumps_run(MUMPS_SOLVE));
}

static void end(void)
{
    mumps_run(MUMPS_END);
}

const struct mumps_module matfit_mumps = {factor, solve, end};
