/* The helper programs' side of child.h. Any failure ends the program. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_HELPER_HELPER_H
#define MATFIT_JOBS_LINEAR_SPARSE_HELPER_HELPER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Receives the limits, and enforces them from then on. */
void helper_start(void);

void helper_receive(void *data, uint64_t bytes);
void *helper_receive_new(uint64_t bytes);
void helper_send(const void *data, uint64_t bytes);

void helper_expect_memory(bool had_enough);
/* Zeroed. */
void *helper_allocate(int64_t count, size_t size);
void *helper_resize(void *data, int64_t count, size_t size);
#define NEW_INDICES(count) ((int32_t *)helper_allocate(count, sizeof(int32_t)))

/* Every allocation of the process is counted, the libraries' too. */
void heap_set_limit(uint64_t bytes);
/* Raises or lowers the limit, for memory that is known to stay untouched. */
void heap_excuse(int64_t bytes);
uint64_t heap_in_use(void);
uint64_t heap_peak(void);

#endif
