/* The limits of `ulimit -v` and `ulimit -d`, which count what is mapped, used or not. A job
 * inherits them from the login node. OpenBLAS retries a failed mapping for ever, so it must never
 * meet one. */
#ifndef MATFIT_BASE_ADDRESS_SPACE_H
#define MATFIT_BASE_ADDRESS_SPACE_H

#include <stdint.h>

struct address_space {
    const char *name; /* of the tighter limit; NULL when there is none */
    uint64_t limit, used;
};

struct address_space address_space_now(void);

/* What is left of it once `bytes` more are mapped; BYTES_TOO_MANY without a limit. */
uint64_t address_space_left(struct address_space space, uint64_t bytes);

/* Under a limit, keeps malloc from reserving 64M for each thread, here and in helper programs. */
void address_space_economize(void);

/* What these map and mostly leave untouched. A solver has OpenBLAS and threads of its own. */
uint64_t address_space_of_stacks(int threads);
uint64_t address_space_of_blas(int threads);
uint64_t address_space_of_solver(int cpus);

/* STATUS_NO_FIT, saying that `what` needs `bytes` more than were in use. */
int address_space_refuse(struct address_space space, const char *what, uint64_t bytes);

/* A failure for want of memory under a limit becomes STATUS_NO_FIT, and names the limit. */
int address_space_explain(int status);

#endif
