/* What makes two submissions runs of the same job. */
#ifndef MATFIT_LEARN_SCRIPT_H
#define MATFIT_LEARN_SCRIPT_H

#include "learn/submission.h"

#include <stdint.h>

struct script {
    /* Of the script without its comments, its arguments, the folder, the options that bear on its
     * use, the variables that it reads, and the programs and settings files that it names,
     * or that those import. */
    uint64_t digest;
    /* In the other files that it names, and in only the largest of each name's matches. */
    double data_bytes, largest_bytes;
    /* For runs without a digest, which are known by their submit line. */
    double last_change; /* of any of that; INFINITY when it cannot be dated */
    bool is_heterogeneous;
    bool sizes_steps; /* an srun in it has a --mem, which the job must cover */
};

int script_read(struct script *script, const struct submission *submission);

#endif
