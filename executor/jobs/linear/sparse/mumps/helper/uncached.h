#ifndef MATFIT_JOBS_LINEAR_SPARSE_MUMPS_HELPER_UNCACHED_H
#define MATFIT_JOBS_LINEAR_SPARSE_MUMPS_HELPER_UNCACHED_H

#include <stdint.h>

/* The next so many bytes written to files also stay in memory, outside the heap, for reading. */
void uncached_mirror(uint64_t bytes);

#endif
