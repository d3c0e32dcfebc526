/* The module that holds parallel MUMPS. */
#include "jobs/sparse/lu/parallel.h"

static struct lu_reply reply(int error)
{
    return (struct lu_reply){error, mumps_fact(FACT_DETAIL),
                             .delayed_pivots = mumps_fact(FACT_DELAYED_PIVOTS)};
}

static struct lu_reply factor(const struct triplets *share, int32_t *places, uint64_t bytes)
{
    mumps_begin(share->shape.type);
    mumps_set_share(share, places);
    mumps_control(CONTROL_MEGABYTES, (int)(bytes / MUMPS_MEGABYTE));
    int error = mumps_run(MUMPS_ANALYSE);
    return reply(error ? error : mumps_run(MUMPS_FACTOR));
}

static struct lu_reply solve(enum transform op, struct view sides)
{
    mumps_set_sides(sides);
    mumps_control(CONTROL_UNTRANSPOSED, op == PLAIN);
    return reply(mumps_run(MUMPS_SOLVE));
}

static void end(void)
{
    mumps_run(MUMPS_END);
}

const struct mumps_module matfit_mumps = {factor, solve, end};
