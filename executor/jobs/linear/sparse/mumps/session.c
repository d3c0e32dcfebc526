#include "jobs/linear/sparse/mumps/session.h"

#include "backend/blas_memory.h"
#include "base/folder.h"
#include "base/meter.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/sparse/keep.h"
#include "store/file_index.h"

#include <complex.h>
#include <string.h>

enum { SENT_ENTRIES = 4096, UPDATE_DEPTH = 384 };

/* MUMPS's code, the Fortran runtime and the helper's stacks; OpenBLAS is noted apart. */
#define HELPER_CODE_BYTES (7 * MIB)
/* MUMPS counts in whole megabytes, and leaves out its small arrays and its files' buffers. */
#define ROUNDING_BYTES (3 * MIB)
#define UNCOUNTED_BYTES MIB
#define UNCOUNTED_ROW_BYTES 32

void lu_fill_part(struct view to, enum triplet_part part, const struct system *system,
                  const int32_t *column_places, struct entry_cursor *cursor)
{
    const struct csr *matrix = &system->matrix;
    int32_t *indices = to.data;
    for (int64_t i = 0; i < to.rows; i++, cursor->entry++) {
        int32_t col = matrix->columns[cursor->entry];
        while (matrix->starts[cursor->row + 1] <= cursor->entry)
            cursor->row++;
        if (part == PART_VALUES)
            view_set(to, i, 0,
                     view_get(csr_values(matrix), cursor->entry, 0) *
                         system->scaling.row_scales[cursor->row] * system->scaling.col_scales[col]);
        else if (part == PART_ROWS)
            indices[i] = (int32_t)cursor->row + 1;
        else
            indices[i] = (column_places ? column_places[col] : col) + 1;
    }
}

static int send_part(struct child *child, const struct system *system, enum element type,
                     const int32_t *column_places, enum triplet_part part)
{
    double complex buffer[SENT_ENTRIES];
    for (struct entry_cursor cursor = {0}; cursor.entry < system->matrix.nnz;) {
        int64_t count = min64(SENT_ENTRIES, system->matrix.nnz - cursor.entry);
        lu_fill_part(view_of(buffer, type, count, 1), part, system, column_places, &cursor);
        TRY(child_send(child, buffer,
                       count * (part == PART_VALUES ? element_size(type) : sizeof(int32_t))));
    }
    return STATUS_OK;
}

int lu_send_matrix(struct child *child, const struct lu_command *command,
                   const struct analysis_request *request, const struct system *system,
                   const int32_t *column_places)
{
    TRY(child_send(child, command, sizeof *command));
    TRY(child_send(child, request, sizeof *request));
    for (enum triplet_part part = PART_ROWS; part < PART_COUNT; part++)
        TRY(send_part(child, system, request->type, column_places, part));
    return STATUS_OK;
}

/* The right-hand sides, MUMPS's copy of them and its work on them, and its maps of the rows. */
uint64_t lu_solving_bytes(const struct analysis *analysis, int64_t block)
{
    uint64_t rows = 3 * analysis->rows + 6 * analysis->front_rows;
    return bytes_mul3(rows, block, element_size(analysis->type)) +
           analysis->rows * UNCOUNTED_ROW_BYTES + UNCOUNTED_BYTES;
}

uint64_t lu_heap_bytes(const struct analysis *analysis, enum lu_setting setting, int64_t block)
{
    return bytes_add(setting == LU_IN_CORE ? analysis->lu.in_core_bytes
                                           : analysis->lu.out_of_core_bytes,
                     ROUNDING_BYTES + lu_solving_bytes(analysis, block));
}

void lu_session_take(struct lu_session *session, struct arena *arena, int64_t block)
{
    const struct analysis *analysis = &session->model->analysis;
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
    return explain(session, reply);
}

static int start(struct lu_session *session, struct checkpoint *checkpoint)
{
    struct child_limits limits = {.heap_bytes = session->heap_bytes};
    memcpy(limits.folder, session->folder, sizeof limits.folder);
    return child_start(&session->child, LU_PROGRAM, session->threads, &limits, checkpoint);
}

struct analysis_request lu_shape(const struct analysis *analysis)
{
    return (struct analysis_request){analysis->rows, analysis->cols, analysis->nnz,
                                     .type = analysis->type};
}

static int factor(struct lu_session *session, enum lu_setting setting, const struct run *run)
{
    const struct analysis *analysis = &session->model->analysis;
    const int32_t *tables = session->model->tables;
    struct analysis_request shape = lu_shape(analysis);
    struct lu_command command = {LU_FACTOR, setting,
                                 .memory_bytes = session->heap_bytes -
                                                 lu_solving_bytes(analysis, session->rhs.cols)};
    lu_session_close(session);
    session->setting = setting;
    TRY(path_join(session->folder, run->scratch_dir, "mumps"));
    TRY(folder_make(session->folder));
    session->owns_folder = true;
    meter_phase("analyse");
    TRY(start(session, run->checkpoint));
    TRY(lu_send_matrix(&session->child, &command, &shape, session->system, tables));
    TRY(child_send(&session->child, tables + shape.rows, shape.rows * sizeof *tables));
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

int lu_factor_within(struct lu_session *session, enum lu_setting setting, const struct run *run)
{
    for (;; setting++) {
        int status = factor(session, setting, run);
        if (status != STATUS_NO_FIT || setting == LU_STATIC_PIVOTS)
            return status;
        warning("delayed pivots outgrew the memory of LU %s; factoring again %s",
                lu_setting_name(setting), lu_setting_name(setting + 1));
        failure_clear();
    }
}

int lu_save(struct lu_session *session, const char *folder, json_t *saved)
{
    struct lu_reply reply;
    json_t *index = json_object();
    json_object_set_new(saved, "mumps",
                        json_pack("{s:I,s:i,s:o}", "heap_bytes",
                                  (json_int_t)session->outcome.heap_bytes, "setting",
                                  session->setting, "files", index));
    /* MUMPS saves once, beside its out-of-core files, and will not overwrite that. */
    if (!session->saved) {
        TRY(child_send(&session->child, &(struct lu_command){.verb = LU_SAVE},
                       sizeof(struct lu_command)));
        TRY(await(session, &reply));
        session->saved = true;
    }
    TRY(folder_make(folder));
    return index_copy_all(session->folder, folder, session->copy_buffer, index);
}

uint64_t lu_saved_heap_bytes(const json_t *saved)
{
    return json_integer_value(json_object_get(json_object_get(saved, "mumps"), "heap_bytes"));
}

int lu_verify_saved(struct lu_session *session, const char *folder, const json_t *saved)
{
    return index_verify_all(folder, session->copy_buffer,
                            json_object_get(json_object_get(saved, "mumps"), "files"));
}

int lu_restore(struct lu_session *session, const char *folder, const json_t *saved)
{
    struct analysis_request shape = lu_shape(&session->model->analysis);
    lu_session_close(session);
    snprintf(session->folder, sizeof session->folder, "%s", folder);
    session->setting =
        json_integer_value(json_object_get(json_object_get(saved, "mumps"), "setting"));
    session->saved = true;
    TRY(start(session, NULL));
    TRY(child_send(&session->child, &(struct lu_command){.verb = LU_RESTORE},
                   sizeof(struct lu_command)));
    TRY(child_send(&session->child, &shape, sizeof shape));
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

/* MUMPS has the matrix with its columns moved. */
static void move_unknowns(const struct lu_session *session, struct view x, bool to_mumps)
{
    const int32_t *places = session->model->tables;
    for (int64_t col = 0; col < x.cols; col++)
        for (int64_t row = 0; row < x.rows; row++)
            if (to_mumps)
                view_set(session->rhs, places[row], col, view_get(x, row, col));
            else
                view_set(x, row, col, view_get(session->rhs, places[row], col));
}

static int solve(void *context, enum transform op, struct view from, struct view to)
{
    struct lu_session *session = context;
    struct view rhs = view_cols(session->rhs, 0, from.cols);
    if (op == PLAIN)
        view_copy(rhs, from);
    else
        move_unknowns(session, from, true);
    TRY(exchange(session, LU_SOLVE, op, from.cols));
    if (op == PLAIN)
        move_unknowns(session, to, false);
    else
        view_copy(to, rhs);
    return STATUS_OK;
}

static int null_vector(void *context, struct view x)
{
    TRY(exchange(context, LU_NULL_VECTOR, PLAIN, 1));
    move_unknowns(context, x, false);
    return STATUS_OK;
}

static int save(void *context, const char *folder, json_t *layout)
{
    struct lu_session *session = context;
    char own[PATH_MAX];
    TRY(keep_system(session->model, session->system, folder, layout));
    TRY(path_join(own, folder, MUMPS_FOLDER));
    return lu_save(session, own, layout);
}

/* It marks the places that it has passed, and then restores them. */
static bool is_odd(int32_t *places, int64_t count)
{
    int64_t swaps = 0;
    for (int32_t first = 0; first < count; first++)
        for (int32_t at = first; places[at] >= 0; at = ~places[at]) {
            swaps += at != first;
            places[at] = ~places[at];
        }
    for (int64_t at = 0; at < count; at++)
        places[at] = ~places[at];
    return swaps % 2;
}

static struct determinant determinant_of(const struct lu_session *session)
{
    const struct lu_reply *outcome = &session->outcome;
    double complex mantissa = CMPLX(outcome->mantissa[0], outcome->mantissa[1]);
    bool flips = is_odd(session->model->tables, session->model->analysis.rows);
    return (struct determinant){log(cabs(mantissa)) + M_LN2 * (double)outcome->exponent,
                                .sign = flips ? -mantissa : mantissa};
}

struct factorization lu_factorization(struct lu_session *session)
{
    return (struct factorization){"lu",
                                  false,
                                  session->model->analysis.type,
                                  session,
                                  solve,
                                  .null_vector = session->outcome.null_pivots ? null_vector : NULL,
                                  save,
                                  determinant_of(session)};
}
