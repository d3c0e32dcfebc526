/* What the executor and the MUMPS helper say to each other. A matrix is its rows, its columns, both
 * counted from 1, and its values. Of a symmetric one, only the lower triangle is sent.
 *
 * LU's tables are two int32 arrays, counted from 0: where each column goes, so that the diagonal
 * is strong, and then where each row and moved column stands in the order of elimination. Any
 * bytes past those are the positions of zeros to add; see helper/gather.h. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_MUMPS_PROTOCOL_H
#define MATFIT_JOBS_LINEAR_SPARSE_MUMPS_PROTOCOL_H

#include "jobs/linear/sparse/analysis.h"

#define LU_PROGRAM "sparse-lu"

enum lu_verb {
    LU_ANALYSE,     /* a matrix; answered by an analysis and its tables. The rest get a reply. */
    LU_FACTOR,      /* a matrix with its columns moved, the order of elimination, and `count` zeros.
                       A good reply to MUMPS's own analysis is followed by one to its factoring */
    LU_SOLVE,       /* `count` columns, which come back solved after a good reply */
    LU_NULL_VECTOR, /* answered likewise, with one column */
    LU_SAVE,        /* into the helper's folder */
    LU_RESTORE,     /* from there */
};

struct position {
    int32_t row, col;
};

enum lu_setting { LU_IN_CORE, LU_OUT_OF_CORE, LU_STATIC_PIVOTS };

struct lu_command {
    enum lu_verb verb;
    enum lu_setting setting;
    enum transform op; /* ADJOINT only transposes */
    int32_t count;
    uint64_t memory_bytes;         /* what factoring may take, the matrix included */
    uint64_t mirror_bytes;         /* beside that, for a copy of the start of the factors' files */
    struct analysis_request shape; /* of the matrix that is sent or restored */
};

struct lu_reply {
    int32_t error, detail; /* INFOG(1) and INFOG(2) */
    int32_t null_pivots, delayed_pivots, negative_pivots;
    uint64_t heap_bytes; /* in use now */
    /* The determinant is mantissa x 2^exponent; zero when static pivots have changed it. */
    double mantissa[2];
    int64_t exponent;
    double read_bytes, written_bytes; /* of the helper's files, since its last reply */
};

#endif
