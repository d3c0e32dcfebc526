/* A team of OpenMP threads that share each operation, over an OpenBLAS that runs one thread.
 * OpenBLAS's own threads take fixed shares and wait for each other at every block, so all of them
 * stall whenever a thread that reads or writes takes one core. */
#ifndef MATFIT_BACKEND_CPU_TEAM_H
#define MATFIT_BACKEND_CPU_TEAM_H

#include "base/ranks.h"

#include <stdatomic.h>

void cpu_team_set(int threads);
/* The team's threads, but no more than `pieces` of work; 1 within a parallel region. */
int cpu_team_for(int64_t pieces);
/* The calling thread's part of `count` things. */
struct share cpu_team_share(int64_t count);

struct barrier {
    atomic_int waiting, round;
};

/* For all the region's threads. It never sleeps, which would cost more than a column's work. */
void cpu_team_wait(struct barrier *barrier);

#endif
