/* Kept dense factors: the panels, the summary, and a copy of A wherever refinement may need it. */
#ifndef MATFIT_JOBS_LINEAR_DENSE_SLABS_KEPT_H
#define MATFIT_JOBS_LINEAR_DENSE_SLABS_KEPT_H

#include "jobs/linear/dense/slabs/matrix_file.h"
#include "jobs/linear/dense/slabs/slabs.h"
#include "jobs/linear/kept/kept.h"

struct keeping {
    struct matrix_file copy;
    void *buffer;
};

/* The "keep" phase. */
void keeping_take(struct keeping *keeping, const struct job *job, struct arena *arena);
int keeping_save(struct keeping *keeping, const struct slabs *slabs, const char *folder,
                 json_t *layout);

struct loaded_factors {
    struct slabs slabs;
    struct matrix_file copy;
    bool has_copy;
    int64_t *order;     /* LU: the row of A behind each row of the factors */
    int64_t *positions; /* LU: room for the inverse of such an order */
    struct view unordered;
};

void dense_kept_layout(const struct job *job, const struct fit *fit, struct arena *arena);

int dense_export(struct solver *solver, const char *folder, enum result_format format);

#endif
