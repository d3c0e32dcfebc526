/* A bound on what OpenBLAS takes for itself, for layouts. It needs no module loaded. */
#ifndef MATFIT_BACKEND_BLAS_MEMORY_H
#define MATFIT_BACKEND_BLAS_MEMORY_H

#include "base/arena.h"

/* The largest sizes in any CPU operation of a job. A product is rows x depth by depth x cols; a
 * triangle has `depth` rows and columns, and `cols` right-hand sides; a panel is rows x depth. */
struct blas_calls {
    enum element type;
    int64_t rows, cols, depth;
    int threads;
    bool concurrent; /* each thread makes calls of its own, and does not share one */
};

/* Once in a layout that calls the CPU backend; the line is kept. */
void blas_note_memory(struct arena *arena, struct blas_calls calls);
/* The same for calls of unlike shapes, whose largest sizes together would bound them loosely. */
void blas_note_several(struct arena *arena, const struct blas_calls *kinds, int count);
/* Beside one of those, the buffers of the backend's team, which are not its pool's. */
void blas_note_team(struct arena *arena, struct blas_calls calls);

#endif
