/* Runs the analysing helpers. The ordering depends on the matrix and the spec alone, so a run finds
 * the one that its plan found. */
#include "jobs/linear/sparse/analysis/compute.h"

#include "base/meter.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/sparse/child.h"
#include "jobs/linear/sparse/mumps/session.h"
#include "jobs/linear/sparse/qr/tables.h"
#include "jobs/linear/sparse/symmetry.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

/* A run gives the analysis its room before it knows its own threads. */
#define ROOM_MARGIN_BYTES MIB

enum { LEAST_THREADED_ROWS = 20000 };

/* Code, stack and malloc's own slack. */
static uint64_t helper_fixed_bytes(enum job_name method)
{
    return (method == JOB_LU ? 16 : 6) * MIB;
}

static int send_pattern(struct child *child, const struct analysis_request *request,
                        const struct csr *matrix)
{
    TRY(child_send(child, request, sizeof *request));
    TRY(child_send(child, matrix->starts, (matrix->rows + 1) * sizeof *matrix->starts));
    return child_send(child, matrix->columns, matrix->nnz * sizeof *matrix->columns);
}

/* Our copy of the matrix is gone before the helper starts to work. */
static int hand_over(struct child *child, const struct job *job, struct analysis_order order,
                     uint64_t host_bytes, struct analysis *facts)
{
    enum job_name method = order.method;
    static struct arena arena;
    struct system system;
    arena_init_real(&arena, NULL, host_bytes / 2);
    int status = system_take(&system, job, false, &arena);
    if (!status)
        status = system_read(&system, job->inputs->matrix.source, &facts->pattern_hash);
    if (!status && !system.matrix.nnz)
        status = fail(STATUS_NUMERIC, "%s is singular: every entry is zero",
                      job->inputs->matrix.source->name);
    if (!status && method == JOB_LU)
        status =
            structure_find(&system.structure, &system.matrix, job, NULL, system.scaler.short_sums);
    if (!status && method == JOB_LU)
        status = scaler_run(&system.scaler, SCALING_EQUILIBRATED);
    if (!status) {
        const struct csr *matrix = &system.matrix;
        struct analysis_request request = {matrix->rows, matrix->cols,   matrix->nnz,
                                           job->type,    order.ordering, system.structure,
                                           order.threads};
        facts->nnz = matrix->nnz;
        status = method == JOB_QR
                     ? send_pattern(child, &request, matrix)
                     : lu_send_matrix(child, (struct lu_command){LU_ANALYSE, .shape = request},
                                      &system, NULL);
    }
    arena_release(&arena);
    return status;
}

static int receive_analysis(struct child *child, struct sparse_model *model, uint64_t heap_bytes)
{
    struct analysis *analysis = &model->analysis;
    TRY(child_receive(child, analysis, sizeof *analysis));
    if (analysis->heap_last_bytes + analysis->tables_bytes > heap_bytes)
        return fail(STATUS_NO_FIT, "no room for the analysis");
    free(model->tables);
    model->tables = malloc(analysis->tables_bytes);
    if (!model->tables)
        return fail_errno(STATUS_SYSTEM, "cannot hold the sparse analysis");
    TRY(child_receive(child, model->tables, analysis->tables_bytes));
    analysis->tables_hash = XXH3_64bits(model->tables, analysis->tables_bytes);
    model->origin = ANALYSIS_COMPUTED;
    return STATUS_OK;
}

int analysis_run(struct sparse_model *model, const struct job *job, struct analysis_order order)
{
    struct child child = {0};
    struct child_limits limits = {.heap_bytes =
                                      max64(order.host_bytes - helper_fixed_bytes(order.method), 1),
                                  .cpu_seconds = order.cpu_seconds};
    struct analysis facts = {0};
    int status =
        child_start(&child, order.method == JOB_LU ? LU_PROGRAM : QR_PROGRAM, 1, &limits, NULL);
    if (!status)
        status = hand_over(&child, job, order, limits.heap_bytes, &facts);
    if (!status)
        status = receive_analysis(&child, model, limits.heap_bytes);
    child_stop(&child);
    model->analysis.pattern_hash = facts.pattern_hash;
    model->analysis.nnz = facts.nnz;
    model->analysis.longest_row = job->inputs->matrix.info.max_row_nnz;
    return status;
}

int analysis_compute(struct sparse_model *model, const struct job *job, enum job_name method,
                     const struct analysis_room *room)
{
    bool has_threads = method == JOB_LU && job->rows >= LEAST_THREADED_ROWS;
    struct analysis_order order = {method, job->spec->params.ordering, room->host_bytes,
                                   .threads = has_threads ? (int)max64(room->cpus, 1) : 1};
    meter_phase("analyse");
    enum activity before = meter_switch(ACTIVITY_COMPUTE);
    int status = analysis_run(model, job, order);
    if (status == STATUS_NO_FIT && order.threads > 1) {
        failure_clear();
        order.threads = 1;
        status = analysis_run(model, job, order);
    }
    if (status == STATUS_NO_FIT && order.ordering == ORDERING_AUTO) {
        failure_clear();
        order.ordering = ORDERING_AMD;
        status = analysis_run(model, job, order);
        if (!status)
            warning("METIS does not fit in %s, so the ordering is by minimum degree, which may "
                    "fill more",
                    size_text(room->host_bytes).text);
    }
    meter_switch(before);
    return status;
}

void analysis_layout(const struct job *job, struct arena *arena)
{
    const struct sparse_model *model = job->model;
    const struct analysis *analysis = &model->analysis;
    arena_phase(arena, "analyse");
    arena_note(arena, IN_HOST, "ordering and symbolic factor", analysis->tables_bytes, true);
    if (model->origin == ANALYSIS_SAVED || !arena->counting)
        return;
    /* The helper first shares the time with our copy of the matrix, and last with the tables. */
    struct arena copy;
    arena_init_counting(&copy, false);
    system_take(&(struct system){0}, job, false, &copy);
    uint64_t first = bytes_mul(2, copy.peak[SPACE_HOST]);
    int64_t beside_tables = max64(first, analysis->heap_peak_bytes) - analysis->tables_bytes;
    arena_note(arena, IN_HOST, "analysis helper",
               helper_fixed_bytes(analysis->job) + ROOM_MARGIN_BYTES +
                   max64(beside_tables, analysis->heap_last_bytes),
               false);
}

double analysis_seconds(const struct sparse_model *model)
{
    const struct analysis *analysis = &model->analysis;
    bool dissected = analysis->ordering == ORDERING_METIS || analysis->ordering == ORDERING_PORD;
    double per_entry = dissected ? 2e-6 : 5e-7;
    return model->origin == ANALYSIS_SAVED ? 0 : per_entry * (double)analysis->nnz;
}

void analysis_describe(const struct sparse_model *model, json_t *facts)
{
    static const char *const origins[] = {"estimated; matfit inspect --save SPEC makes it exact",
                                          "exact", "exact, saved"};
    const struct analysis *analysis = &model->analysis;
    const char *minimum_degree = analysis->job == JOB_LU ? "amd" : "colamd";
    const char *ordering = analysis->ordering == ORDERING_METIS    ? "metis"
                           : analysis->ordering == ORDERING_PORD   ? "pord"
                           : analysis->ordering == ORDERING_LEVELS ? "levels"
                           : analysis->ordering == ORDERING_AMD    ? minimum_degree
                                                                   : "natural";
    json_object_set_new(facts, "analysis", json_string(origins[model->origin]));
    if (model->origin != ANALYSIS_ESTIMATED) {
        json_object_set_new(facts, "ordering", json_string(ordering));
        json_object_set_new(facts, "ordering_checksum",
                            json_sprintf("%016" PRIx64, analysis->tables_hash));
    }
    if (is_symmetric(analysis->structure))
        json_object_set_new(facts, "structure", json_string("symmetric"));
    json_object_set_new(facts, "factor_nnz", json_integer(analysis->factor_entries));
    json_object_set_new(facts, "factor_flops", json_real(analysis->flops));
    json_object_set_new(facts, "largest_front_rows", json_integer(analysis->front_rows));
    json_object_set_new(facts, "largest_front_cols", json_integer(analysis->front_cols));
    if (analysis->qr.dense_rows)
        json_object_set_new(facts, "dense_lines_split", json_integer(analysis->qr.dense_rows));
}
