#ifndef MATFIT_JOBS_LINEAR_SPARSE_QR_QR_H
#define MATFIT_JOBS_LINEAR_SPARSE_QR_QR_H

#include "jobs/linear/sparse/keep.h"

/* Otherwise the right-hand sides are carried along. */
bool qr_stores_reflectors(const struct job *job);

void qr_fit(const struct job *job, const struct budget *budget, struct fit *fit);

#endif
