/* MUMPS in its helper, as the executor uses it. It factors the scaled matrix. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_MUMPS_SESSION_H
#define MATFIT_JOBS_LINEAR_SPARSE_MUMPS_SESSION_H

#include "jobs/linear/sparse/child.h"
#include "jobs/linear/sparse/mumps/parallel.h"
#include "jobs/linear/sparse/system.h"

struct lu_session {
    const struct sparse_model *model;
    const struct system *system;
    int threads;
    uint64_t heap_bytes;   /* the helper's limit */
    uint64_t mirror_bytes; /* the part of that for factors that are also on disk */
    struct view rhs;       /* in the factors' type */
    void *copy_buffer;     /* of INDEX_BUFFER_BYTES, lent for saving and verifying */

    struct child child;
    struct lu_parallel parallel;
    enum structure structure; /* of the factors */
    enum lu_setting setting;
    struct lu_reply outcome;
    char folder[PATH_MAX]; /* the helper's */
    bool owns_folder, saved;
};

enum triplet_part { PART_ROWS, PART_COLUMNS, PART_VALUES, PART_COUNT };

struct entry_cursor {
    int64_t row, entry;
    bool lower; /* only that triangle, under symmetric scales */
};

int64_t lu_entry_count(const struct csr *matrix, enum structure structure);
/* That part of the scaled matrix's next to.rows entries. Indices are int32, whatever to.type. */
void lu_fill_part(struct view to, enum triplet_part part, const struct system *system,
                  const int32_t *column_places, struct entry_cursor *cursor);
struct analysis_request lu_shape(const struct lu_session *session);

/* Sends a command and the scaled matrix, with its columns moved unless that is NULL. It counts
 * the shape's entries itself. */
int lu_send_matrix(struct child *child, struct lu_command command, const struct system *system,
                   const int32_t *column_places);

/* The heap that MUMPS predicts for a setting, with room to solve `block` columns at a time. */
uint64_t lu_heap_bytes(const struct analysis *analysis, enum structure structure,
                       enum lu_setting setting, int64_t block);
uint64_t lu_solving_bytes(const struct analysis *analysis, int64_t block);

/* Takes the buffers and notes the helper, from the first four fields. */
void lu_session_take(struct lu_session *session, struct arena *arena, int64_t block);
void lu_session_close(struct lu_session *session);

const char *lu_structure_name(enum structure structure);
const char *lu_setting_name(enum lu_setting setting);
double lu_factoring_seconds(const struct analysis *analysis, const struct budget *budget);

/* Whether Cholesky has just shown that the matrix is not positive definite. */
bool lu_lacks_pivoting(const struct lu_session *session);

/* Each starts a new helper. Factoring goes from Cholesky to LDLT if it must, and to leaner
 * settings while it outgrows the heap; after the last it gives STATUS_NO_FIT. */
int lu_factor_within(struct lu_session *session, enum lu_setting setting, const struct run *run);
int lu_restore(struct lu_session *session, const char *folder, const json_t *saved);

/* Copies the factors into the folder of a checkpoint or of kept factors. What lu_restore needs is
 * added to `saved`. */
int lu_save(struct lu_session *session, const char *folder, json_t *saved);
/* The heap that restoring takes, before any solve. */
uint64_t lu_saved_heap_bytes(const json_t *saved);
/* STRUCTURE_AUTO for factors of version 1, which are LU's. */
enum structure lu_saved_structure(const json_t *saved);
/* Checks the files against their checksums. */
int lu_verify_saved(struct lu_session *session, const char *folder, const json_t *saved);

struct factorization lu_factorization(struct lu_session *session);

#endif
