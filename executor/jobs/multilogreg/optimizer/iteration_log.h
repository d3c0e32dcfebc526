/* SystemDS's log, as lines of NAME,iteration,value. It grows beside the checkpoint, so that a
 * resumed run goes on with it. On a log that was never opened, all else does nothing. */
#ifndef MATFIT_JOBS_MULTILOGREG_OPTIMIZER_ITERATION_LOG_H
#define MATFIT_JOBS_MULTILOGREG_OPTIMIZER_ITERATION_LOG_H

#include "base/file.h"

struct iteration_log {
    struct file file;
    uint64_t bytes; /* written */
    uint64_t hash;  /* chained over the lines among them */
    int pending_length;
    char pending[2048]; /* an iteration's lines */
};

/* Keeps the first `bytes` of an earlier log. `intact` tells whether they were there, with that
 * hash; if not, the log starts empty. */
int iteration_log_open(struct iteration_log *log, const char *folder, uint64_t bytes, uint64_t hash,
                       bool *intact);
void iteration_log_add(struct iteration_log *log, const char *name, int64_t iteration,
                       double value);
int iteration_log_flush(struct iteration_log *log);
int iteration_log_sync(struct iteration_log *log);
int iteration_log_publish(struct iteration_log *log, const char *from, const char *to);

#endif
