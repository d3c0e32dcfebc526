#include "jobs/linear/sparse/mumps/session.h"

#include "backend/blas_memory.h"
#include "base/folder.h"
#include "base/json.h"
#include "base/meter.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/sparse/keep.h"
#include "store/file_index.h"

#include <complex.h>
#include <string.h>

#define MUMPS_FOLDER "mumps"

enum { SENT_ENTRIES = 4096, UPDATE_DEPTH = 384 };
/* A front keeps one thread busy for so many of its columns, at best. */
enum { THREAD_COLUMNS = 64 };

/* MUMPS's code, the Fortran runtime and the helper's stacks; OpenBLAS is noted apart. */
#define HELPER_CODE_BYTES (7 * MIB)
/* MUMPS counts in whole megabytes, and leaves out its small arrays and its files' buffers. */
#define ROUNDING_BYTES (3 * MIB)
#define UNCOUNTED_BYTES MIB
#define UNCOUNTED_ROW_BYTES 32

/* Symmetric factors are of S A S, where S is the geometric mean of the two scales: halving the sum
 * of their exponent fields rounds it to a power of two. */
static double symmetric_scale(const struct scaling *scaling, int64_t line)
{
    union {
        double value;
        uint64_t bits;
    } row = {scaling->row_scales[line]}, col = {scaling->col_scales[line]};
    row.bits = (row.bits + col.bits) >> DBL_MANT_DIG << (DBL_MANT_DIG - 1);
    return row.value;
}

/* Moves the cursor to the next entry that is sent, if it is not at one. */
static bool find_entry(const struct csr *matrix, struct entry_cursor *cursor)
{
    for (; cursor->entry < matrix->nnz; cursor->entry++) {
        while (matrix->starts[cursor->row + 1] <= cursor->entry)
            cursor->row++;
        if (!cursor->lower || matrix->columns[cursor->entry] <= cursor->row)
            return true;
    }
    return false;
}

int64_t lu_entry_count(const struct csr *matrix, enum structure structure)
{
    int64_t count = 0;
    for (struct entry_cursor cursor = {.lower = is_symmetric(structure)};
         find_entry(matrix, &cursor); cursor.entry++)
        count++;
    return count;
}

void lu_fill_part(struct view to, enum triplet_part part, const struct system *system,
                  const int32_t *column_places, struct entry_cursor *cursor)
{
    const struct csr *matrix = &system->matrix;
    const struct scaling *scaling = &system->scaling;
    int32_t *indices = to.data;
    for (int64_t i = 0; i < to.rows && find_entry(matrix, cursor); i++, cursor->entry++) {
        int32_t row = (int32_t)cursor->row, col = matrix->columns[cursor->entry];
        if (part == PART_VALUES)
            view_set(
                to, i, 0,
                view_get(csr_values(matrix), cursor->entry, 0) *
                    (cursor->lower ? symmetric_scale(scaling, row) : scaling->row_scales[row]) *
                    (cursor->lower ? symmetric_scale(scaling, col) : scaling->col_scales[col]));
        else if (part == PART_ROWS)
            indices[i] = row + 1;
        else
            indices[i] = (column_places ? column_places[col] : col) + 1;
    }
}

static int send_part(struct child *child, const struct system *system,
                     const struct analysis_request *shape, const int32_t *column_places,
                     enum triplet_part part)
{
    double complex buffer[SENT_ENTRIES];
    struct entry_cursor cursor = {.lower = is_symmetric(shape->structure)};
    for (int64_t sent = 0; sent < shape->nnz; sent += SENT_ENTRIES) {
        int64_t count = min64(SENT_ENTRIES, shape->nnz - sent);
        lu_fill_part(view_of(buffer, shape->type, count, 1), part, system, column_places, &cursor);
        TRY(child_send(child, buffer,
                       count *
                           (part == PART_VALUES ? element_size(shape->type) : sizeof(int32_t))));
    }
    return STATUS_OK;
}

int lu_send_matrix(struct child *child, struct lu_command command, const struct system *system,
                   const int32_t *column_places)
{
    command.shape.nnz = lu_entry_count(&system->matrix, command.shape.structure);
    TRY(child_send(child, &command, sizeof command));
    for (enum triplet_part part = PART_ROWS; part < PART_COUNT; part++)
        TRY(send_part(child, system, &command.shape, column_places, part));
    return STATUS_OK;
}

/* The right-hand sides, MUMPS's copy of them and its work on them, and its maps of the rows. */
uint64_t lu_solving_bytes(const struct analysis *analysis, int64_t block)
{
    uint64_t rows = 3 * analysis->rows + 6 * analysis->front_rows;
    return bytes_mul3(rows, block, element_size(analysis->type)) +
           analysis->rows * UNCOUNTED_ROW_BYTES + UNCOUNTED_BYTES;
}

uint64_t lu_heap_bytes(const struct analysis *analysis, enum structure structure,
                       enum lu_setting setting, int64_t block)
{
    struct lu_sizes sizes = is_symmetric(structure) ? analysis->symmetric : analysis->lu;
    return bytes_add(setting == LU_IN_CORE ? sizes.in_core_bytes : sizes.out_of_core_bytes,
                     ROUNDING_BYTES + lu_solving_bytes(analysis, block));
}

void lu_session_take(struct lu_session *session, struct arena *arena, int64_t block)
{
    const struct analysis *analysis = &session->model->analysis;
    session->threads = (int)min64(session->threads, 1 + analysis->front_cols / THREAD_COLUMNS);
    arena_note(arena, IN_HOST, "MUMPS", session->heap_bytes, false);
    arena_note(arena, IN_HOST, "MUMPS's code", HELPER_CODE_BYTES, false);
    blas_note_memory(arena,
                     (struct blas_calls){analysis->type, analysis->front_rows, analysis->front_cols,
                                         min64(analysis->front_cols, UPDATE_DEPTH),
                                         .threads = session->threads});
    session->rhs = arena_take_view(arena, IN_HOST, "right-hand sides for MUMPS", analysis->type,
                                   analysis->rows, block);
}

void lu_session_close(struct lu_session *session)
{
    child_stop(&session->child);
    if (session->owns_folder)
        folder_remove(session->folder);
    session->owns_folder = session->saved = false;
}

/* INFOG(1), as MUMPS's manual lists it. */
static int explain(const struct lu_session *session, const struct lu_reply *reply)
{
    switch (reply->error) {
    case 0:
        return STATUS_OK;
    case -7:
    case -8:
    case -9:
    case -11:
    case -13:
    case -14:
    case -17:
    case -19:
    case -20:
        return fail(STATUS_NO_FIT, "MUMPS needs more than %s (its error %d)",
                    size_text(session->heap_bytes).text, reply->error);
    case -71:
    case -72:
    case -74:
    case -75:
    case -90:
        return fail(STATUS_SYSTEM, "%s: MUMPS cannot open its files (its error %d)",
                    session->folder, reply->error);
    default:
        return fail(STATUS_SYSTEM, "MUMPS failed with INFOG(1) = %d and INFOG(2) = %d",
                    reply->error, reply->detail);
    }
}

static int await(struct lu_session *session, struct lu_reply *reply)
{
    TRY(child_receive(&session->child, reply, sizeof *reply));
    meter_count(COUNT_DISK_READ, reply->read_bytes);
    meter_count(COUNT_DISK_WRITTEN, reply->written_bytes);
    return explain(session, reply);
}

static int start(struct lu_session *session, struct checkpoint *checkpoint)
{
    struct child_limits limits = {.heap_bytes = session->heap_bytes - session->mirror_bytes};
    memcpy(limits.folder, session->folder, sizeof limits.folder);
    return child_start(&session->child, LU_PROGRAM, session->threads, &limits, checkpoint);
}

struct analysis_request lu_shape(const struct lu_session *session)
{
    const struct analysis *analysis = &session->model->analysis;
    return (struct analysis_request){analysis->rows, analysis->cols, analysis->nnz, analysis->type,
                                     .structure = session->structure};
}

static int factor(struct lu_session *session, enum lu_setting setting, const struct run *run)
{
    const struct analysis *analysis = &session->model->analysis;
    const int32_t *tables = session->model->tables;
    struct lu_command command = {LU_FACTOR,
                                 setting,
                                 .count = (int32_t)lu_zero_count(analysis),
                                 .memory_bytes = session->heap_bytes - session->mirror_bytes -
                                                 lu_solving_bytes(analysis, session->rhs.cols),
                                 session->mirror_bytes,
                                 lu_shape(session)};
    lu_session_close(session);
    session->setting = setting;
    session->outcome = (struct lu_reply){0};
    TRY(path_join(session->folder, run->scratch_dir, MUMPS_FOLDER));
    TRY(folder_make(session->folder));
    session->owns_folder = true;
    meter_phase("analyse");
    TRY(start(session, run->checkpoint));
    TRY(lu_send_matrix(&session->child, command, session->system, tables));
    TRY(child_send(&session->child, tables + analysis->rows,
                   analysis->tables_bytes - analysis->rows * sizeof *tables));
    TRY(await(session, &session->outcome));
    meter_phase("factor");
    TRY(await(session, &session->outcome));
    session->child.checkpoint =
        NULL; /* from now on a stop waits, so that the factors can be saved */
    meter_count(COUNT_FLOPS, analysis->flops);
    return STATUS_OK;
}

const char *lu_setting_name(enum lu_setting setting)
{
    static const char *const names[] = {"in memory", "out of core",
                                        "out of core with static pivots"};
    return names[setting];
}

const char *lu_structure_name(enum structure structure)
{
    return structure == STRUCTURE_POSITIVE_DEFINITE ? "Cholesky"
           : is_symmetric(structure)                ? "LDLT"
                                                    : "LU";
}

/* Without pivoting, MUMPS goes on past a negative pivot, but ScaLAPACK does not. */
bool lu_lacks_pivoting(const struct lu_session *session)
{
    const struct lu_reply *outcome = &session->outcome;
    return session->structure == STRUCTURE_POSITIVE_DEFINITE &&
           (outcome->error ? outcome->error == MUMPS_SINGULAR || outcome->error == MUMPS_INDEFINITE
                           : outcome->negative_pivots || outcome->null_pivots);
}

int lu_factor_within(struct lu_session *session, enum lu_setting setting, const struct run *run)
{
    for (;; failure_clear()) {
        int status = factor(session, setting, run);
        if (lu_lacks_pivoting(session)) {
            session->structure = STRUCTURE_SYMMETRIC;
            continue;
        }
        if (status == STATUS_NO_FIT && session->mirror_bytes) {
            session->mirror_bytes = 0; /* its room goes to delayed pivots */
            continue;
        }
        if (status != STATUS_NO_FIT || setting == LU_STATIC_PIVOTS)
            return status;
        warning("delayed pivots outgrew the memory of %s %s; factoring again %s",
                lu_structure_name(session->structure), lu_setting_name(setting),
                lu_setting_name(setting + 1));
        setting++;
    }
}

int lu_save(struct lu_session *session, const char *folder, json_t *saved)
{
    struct lu_reply reply;
    char own[PATH_MAX];
    TRY(path_join(own, folder, MUMPS_FOLDER));
    TRY(folder_remove(own));
    json_t *index = json_object();
    json_object_set_new(
        saved, "mumps",
        json_pack("{s:I,s:i,s:i,s:o}", "heap_bytes", (json_int_t)session->outcome.heap_bytes,
                  "setting", session->setting, "structure", session->structure, "files", index));
    /* MUMPS saves once, beside its out-of-core files, and will not overwrite that. */
    if (!session->saved) {
        TRY(child_send(&session->child, &(struct lu_command){.verb = LU_SAVE},
                       sizeof(struct lu_command)));
        TRY(await(session, &reply));
        session->saved = true;
    }
    TRY(folder_make(own));
    return index_copy_all(session->folder, own, session->copy_buffer, index);
}

uint64_t lu_saved_heap_bytes(const json_t *saved)
{
    return json_integer_value(json_at(saved, "mumps.heap_bytes"));
}

enum structure lu_saved_structure(const json_t *saved)
{
    return json_integer_value(json_at(saved, "mumps.structure"));
}

int lu_verify_saved(struct lu_session *session, const char *folder, const json_t *saved)
{
    char own[PATH_MAX];
    TRY(path_join(own, folder, MUMPS_FOLDER));
    return index_verify_all(own, session->copy_buffer, json_at(saved, "mumps.files"));
}

int lu_restore(struct lu_session *session, const char *folder, const json_t *saved)
{
    lu_session_close(session);
    TRY(path_join(session->folder, folder, MUMPS_FOLDER));
    session->setting = json_integer_value(json_at(saved, "mumps.setting"));
    session->structure = lu_saved_structure(saved);
    session->saved = true;
    session->mirror_bytes = 0;
    TRY(start(session, NULL));
    struct lu_command command = {LU_RESTORE, .shape = lu_shape(session)};
    TRY(child_send(&session->child, &command, sizeof command));
    TRY(await(session, &session->outcome));
    session->outcome.heap_bytes = lu_saved_heap_bytes(saved);
    return STATUS_OK;
}

static int solve_in_place(struct lu_session *session, enum lu_verb verb, enum transform op,
                          struct view rhs)
{
    struct lu_command command = {verb, .op = op, .count = (int32_t)rhs.cols};
    uint64_t bytes = rhs.rows * rhs.cols * element_size(rhs.type);
    struct lu_reply reply;
    if (session->parallel.module) {
        reply = session->parallel.module->solve(op, rhs);
        return explain(session, &reply);
    }
    TRY(child_send(&session->child, &command, sizeof command));
    TRY(child_send(&session->child, rhs.data, verb == LU_SOLVE ? bytes : 0));
    TRY(await(session, &reply));
    return child_receive(&session->child, rhs.data, bytes);
}

static int exchange(struct lu_session *session, enum lu_verb verb, enum transform op, int64_t count)
{
    struct view rhs = view_cols(session->rhs, 0, count);
    if (op == ADJOINT)
        view_conjugate(rhs);
    TRY(solve_in_place(session, verb, op, rhs));
    if (op == ADJOINT)
        view_conjugate(rhs);
    meter_count(COUNT_FLOPS, 2. * (double)(session->model->analysis.factor_entries * count));
    return STATUS_OK;
}

/* Between the solver's vectors and MUMPS's, whose matrix has its columns moved, or symmetric
 * scales. Their ratio to the solver's is taken over the first line's, to stay in range. */
static void transfer(const struct lu_session *session, struct view own, bool of_columns,
                     bool to_mumps)
{
    const struct scaling *scaling = &session->system->scaling;
    const double *scales = of_columns ? scaling->col_scales : scaling->row_scales;
    const int32_t *places = session->model->tables;
    bool symmetric = is_symmetric(session->structure);
    double first = symmetric ? symmetric_scale(scaling, 0) / scaling->row_scales[0] : 1;
    for (int64_t col = 0; col < own.cols; col++)
        for (int64_t row = 0; row < own.rows; row++) {
            int64_t place = of_columns ? places[row] : row;
            double ratio = symmetric ? symmetric_scale(scaling, row) / scales[row] : 1;
            ratio = of_columns ? ratio * first : ratio / first;
            if (to_mumps)
                view_set(session->rhs, place, col, ratio * view_get(own, row, col));
            else
                view_set(own, row, col, ratio * view_get(session->rhs, place, col));
        }
}

static int solve(void *context, enum transform op, struct view from, struct view to)
{
    transfer(context, from, op != PLAIN, true);
    TRY(exchange(context, LU_SOLVE, op, from.cols));
    transfer(context, to, op == PLAIN, false);
    return STATUS_OK;
}

static int null_vector(void *context, struct view x)
{
    TRY(exchange(context, LU_NULL_VECTOR, PLAIN, 1));
    transfer(context, x, true, false);
    return STATUS_OK;
}

static int save(void *context, const char *folder, json_t *layout)
{
    struct lu_session *session = context;
    TRY(keep_system(session->model, session->system, folder, layout));
    return lu_save(session, folder, layout);
}

static struct determinant determinant_of(const struct lu_session *session)
{
    const struct lu_reply *outcome = &session->outcome;
    double complex mantissa = __builtin_complex(outcome->mantissa[0], outcome->mantissa[1]);
    bool flips = permutation_is_odd(session->model->tables, session->model->analysis.rows);
    bool symmetric = is_symmetric(session->structure);
    const struct scaling *scaling = &session->system->scaling;
    int64_t exponent = outcome->exponent;
    for (int64_t line = 0; symmetric && line < scaling->rows; line++)
        exponent += (ilogb(scaling->row_scales[line]) + ilogb(scaling->col_scales[line])) & 1;
    return (struct determinant){
        log(cabs(mantissa)) + M_LN2 * (double)exponent, flips ? -mantissa : mantissa,
        symmetric && !element_is_complex(session->model->analysis.type), outcome->negative_pivots};
}

struct factorization lu_factorization(struct lu_session *session)
{
    const char *name = session->structure == STRUCTURE_POSITIVE_DEFINITE ? "cholesky"
                       : is_symmetric(session->structure)                ? "ldlt"
                                                                         : "lu";
    return (struct factorization){name,
                                  false,
                                  session->model->analysis.type,
                                  session,
                                  solve,
                                  .null_vector = session->outcome.null_pivots ? null_vector : NULL,
                                  save,
                                  determinant_of(session)};
}
