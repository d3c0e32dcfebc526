#include "jobs/multilogreg/optimizer/iteration_log.h"

#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "store/file_index.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#define LOG_NAME "log.csv"

/* Returns the length of the whole lines in `text`, which it chains to the hash. */
static uint64_t take_lines(struct iteration_log *log, const char *text, uint64_t length)
{
    const char *line = text;
    for (const char *end; (end = memchr(line, '\n', text + length - line)); line = end + 1)
        log->hash = XXH3_64bits_withSeed(line, end - line, log->hash);
    log->bytes += line - text;
    return line - text;
}

int iteration_log_open(struct iteration_log *log, const char *folder, uint64_t bytes, uint64_t hash,
                       bool *intact)
{
    char path[PATH_MAX];
    *log = (struct iteration_log){0};
    TRY(path_join(path, folder, LOG_NAME));
    TRY(file_open(&log->file, path, FILE_UPDATE));
    for (uint64_t got = 1; got && log->bytes < bytes;) {
        TRY(file_read_some(&log->file, log->pending, min64(sizeof log->pending, bytes - log->bytes),
                           log->bytes, &got));
        got = take_lines(log, log->pending, got);
    }
    *intact = log->bytes == bytes && log->hash == hash;
    if (!*intact)
        log->bytes = log->hash = 0;
    if (truncate(path, (off_t)log->bytes))
        return fail_errno(STATUS_SYSTEM, "%s: cannot shorten", path);
    return STATUS_OK;
}

void iteration_log_add(struct iteration_log *log, const char *name, int64_t iteration, double value)
{
    if (log->file.path)
        log->pending_length +=
            snprintf(log->pending + log->pending_length, sizeof log->pending - log->pending_length,
                     "%s,%jd,%.17g\n", name, (intmax_t)iteration, value);
}

int iteration_log_flush(struct iteration_log *log)
{
    if (log->pending_length)
        TRY(file_write(&log->file, log->pending, log->pending_length, log->bytes));
    take_lines(log, log->pending, log->pending_length);
    log->pending_length = 0;
    return STATUS_OK;
}

int iteration_log_sync(struct iteration_log *log)
{
    return log->file.path ? file_sync(&log->file) : STATUS_OK;
}

/* A link, so that a run killed now can still resume. */
int iteration_log_publish(struct iteration_log *log, const char *from, const char *to)
{
    TRY(iteration_log_sync(log));
    return log->file.path ? index_link(from, to, LOG_NAME) : STATUS_OK;
}
