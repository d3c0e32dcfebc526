/* Errors. A function that can fail returns a status, which is also the exit code. */
#ifndef MATFIT_BASE_STATUS_H
#define MATFIT_BASE_STATUS_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

enum status {
    STATUS_OK = 0,
    STATUS_SYSTEM = 1,
    STATUS_INPUT = 2,
    STATUS_NO_FIT = 3,
    STATUS_NUMERIC = 4,
    STATUS_STOPPED = 75,
    /* The rest never become an exit code. */
    STATUS_CANCELLED = 200, /* another thread or rank ended the work, and has the cause */
    STATUS_MUST_STOP,       /* the run must stop, and its checkpoint is not saved yet */
    STATUS_UNSTABLE,        /* these factors give no solution, but more stable ones may */
    STATUS_RESCALED,        /* scale the matrix, or scale it further, and factor again */
    STATUS_NEEDS_ROWS,      /* a table's Gram matrix does not serve: ingest it again, and keep it */
};

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Records "where: what; what to do". The first failure in any thread wins, since later ones are
 * usually its consequences. A non-zero `error` appends its strerror text. errno is kept. */
void failure_record(int error, const char *format, ...) PRINTF_LIKE(2);

/* Macros, so that static analysis sees the status they give. */
#define fail(status, ...) (failure_record(0, __VA_ARGS__), (status))
#define fail_errno(status, ...) (failure_record(errno, __VA_ARGS__), (status))

/* The recorded message, or "" when there is none. */
const char *failure_message(void);
void failure_clear(void);

struct failure_text {
    char text[2048];
};

/* Clears the recorded message and returns it, to quote in a better one. */
struct failure_text failure_take(void);

/* Prints "matfit: warning: ..." and keeps the first few texts for the report. */
void warning(const char *format, ...) PRINTF_LIKE(1);
/* The same for what every node of a job finds alike. All but the first mute these. */
extern bool job_warnings_muted;
#define job_warning(...) (job_warnings_muted ? (void)0 : warning(__VA_ARGS__))
size_t warning_count(void);
const char *warning_text(size_t index);

#define TRY(call)                                                                                  \
    do {                                                                                           \
        int tried_status = (call);                                                                 \
        if (tried_status != STATUS_OK)                                                             \
            return tried_status;                                                                   \
    } while (0)

#endif
