/* Sparse analysis on request, for `matfit inspect`. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_INSPECT_H
#define MATFIT_JOBS_LINEAR_SPARSE_INSPECT_H

#include "jobs/job.h"

/* Orders and analyses the sparse matrix of open inputs for spec->job, lu or qr, and adds what it
 * found to `facts` as flat strings and numbers. With `save` the result goes beside the matrix, or
 * for a generated one beside the spec, where later plans and runs find it. */
int sparse_inspect(const struct spec *spec, const struct inputs *inputs,
                   const struct analysis_room *room, bool save, json_t *facts);

#endif
