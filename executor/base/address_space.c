#include "base/address_space.h"

#include "base/file.h"
#include "base/sizes.h"
#include "base/status.h"

#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* OpenBLAS's BUFFER_SIZE on x86-64, the largest. Each of its threads has one, and each caller. */
#define BLAS_BUFFER_BYTES (129 * MIB)
#define LIBRARY_BYTES (96 * MIB)
/* For what differs from one start to the next. */
#define SLACK_BYTES (16 * MIB)
enum { HELPER_THREADS = 24 };

struct address_space address_space_now(void)
{
    struct rlimit all, data;
    getrlimit(RLIMIT_AS, &all);
    getrlimit(RLIMIT_DATA, &data);
    struct address_space tightest = {0};
    if (all.rlim_cur >= BYTES_TOO_MANY && data.rlim_cur >= BYTES_TOO_MANY)
        return tightest;
    char text[128] = "", *at = text;
    kernel_text(text, sizeof text, "/proc/self/statm");
    uint64_t bytes[6]; /* the first is all, and the last data */
    for (size_t i = 0; i < COUNT_OF(bytes); i++)
        bytes[i] = strtoull(at, &at, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
    struct address_space of_data = {"ulimit -d", data.rlim_cur, bytes[5]};
    tightest = (struct address_space){"ulimit -v", all.rlim_cur, bytes[0]};
    return address_space_left(of_data, 0) < address_space_left(tightest, 0) ? of_data : tightest;
}

uint64_t address_space_left(struct address_space space, uint64_t bytes)
{
    if (!space.name || space.limit >= BYTES_TOO_MANY)
        return BYTES_TOO_MANY;
    return bytes_less(space.limit, bytes_add(space.used, bytes));
}

void address_space_economize(void)
{
    if (!address_space_now().name)
        return;
    mallopt(M_ARENA_MAX, 1);
    setenv("MALLOC_ARENA_MAX", "1", 1);
}

uint64_t address_space_of_stacks(int threads)
{
    pthread_attr_t usual;
    size_t bytes = 8 * MIB;
    if (!pthread_getattr_default_np(&usual)) {
        pthread_attr_getstacksize(&usual, &bytes);
        pthread_attr_destroy(&usual);
    }
    return bytes_mul(threads, bytes + 64 * KIB);
}

uint64_t address_space_of_blas(int threads)
{
    return bytes_add(LIBRARY_BYTES + BLAS_BUFFER_BYTES * 2 * threads,
                     address_space_of_stacks(threads - 1));
}

uint64_t address_space_of_solver(int cpus)
{
    return bytes_add(address_space_of_blas(cpus),
                     address_space_of_stacks(HELPER_THREADS + cpus - 1));
}

static const char *remedy(void)
{
    return getenv("SLURM_JOB_ID") ? "raise it, or submit with --propagate=NONE, which leaves the "
                                    "login node's limits behind"
                                  : "raise it";
}

int address_space_refuse(struct address_space space, const char *what, uint64_t bytes)
{
    uint64_t needed = round_up(bytes_add(space.used + SLACK_BYTES, bytes), MIB);
    return fail(STATUS_NO_FIT,
                "%s needs at least %s of address space (%s %" PRIu64 "), and %s is %s; %s", what,
                size_text(needed).text, space.name, needed / KIB, space.name,
                size_text(space.limit).text, remedy());
}

int address_space_explain(int status)
{
    struct address_space space = status ? address_space_now() : (struct address_space){0};
    const char *cause = failure_message();
    if (!space.name || strstr(cause, space.name) ||
        (!strstr(cause, strerror(ENOMEM)) && !strstr(cause, "out of memory") &&
         !strstr(cause, "cannot start a thread") && !strstr(cause, "failed to map")))
        return status;
    return fail(STATUS_NO_FIT, "%s; %s is %s: %s", failure_take().text, space.name,
                size_text(space.limit).text, remedy());
}
