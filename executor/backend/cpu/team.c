#include "backend/cpu/team.h"

#include "base/sizes.h"

#include <omp.h>
#include <sched.h>

enum { SPINS_BEFORE_YIELDING = 20000 };

static int team = 1;

void cpu_team_set(int threads)
{
    team = threads;
}

int cpu_team_for(int64_t pieces)
{
    return omp_in_parallel() ? 1 : (int)max64(1, min64(team, pieces));
}

struct share cpu_team_share(int64_t count)
{
    int64_t thread = omp_get_thread_num(), threads = omp_get_num_threads();
    int64_t first = count * thread / threads;
    return (struct share){first, count * (thread + 1) / threads - first};
}

void cpu_team_wait(struct barrier *barrier)
{
    int round = barrier->round;
    if (++barrier->waiting == omp_get_num_threads()) {
        barrier->waiting = 0;
        barrier->round++;
    }
    for (int spins = 0; barrier->round == round;)
        if (spins < SPINS_BEFORE_YIELDING)
            spins++;
        else
            sched_yield();
}
