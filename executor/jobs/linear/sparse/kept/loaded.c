#include "jobs/linear/sparse/kept/loaded.h"

#include "backend/blas_memory.h"
#include "base/paths.h"
#include "base/status.h"
#include "jobs/linear/kept/kept.h"
#include "jobs/linear/sparse/keep.h"
#include "store/file_index.h"

#include <stdlib.h>

/* Lean QR reads its factors from their files at each solve. Lean LU factors again, out of core,
 * because MUMPS restores only into as much memory as it saved from. */
struct reuse_choices {
    int64_t lean;
    int64_t by_rows; /* it has room for a row_lu */
};
FIT_CHOICES(reuse_choices)

/* What a solve by MUMPS wastes on each row, in flops of row_lu_factor and in entries of a solve. */
#define OVERHEAD_FLOPS 1000.0
#define OVERHEAD_ENTRIES 500

static void take(struct loaded_sparse *loaded, const struct job *job, const struct fit *fit,
                 struct arena *arena)
{
    const struct sparse_model *model = job->model;
    bool lean = reuse_choices(fit)->lean;
    int64_t block = solver_width(job, model->analysis.type, solve_block(job));
    *loaded = (struct loaded_sparse){.model = *model, .lean = lean};
    const struct analysis *analysis = &loaded->model.analysis;
    arena_phase(arena, "solve");
    loaded->model.tables =
        arena_keep(arena, IN_HOST, "ordering and symbolic factor", analysis->tables_bytes);
    system_keep(&loaded->system, arena, analysis->type, analysis->rows, analysis->cols,
                analysis->nnz, 0);
    system_take_solver(&loaded->system, &loaded->solver, job, analysis, &loaded->named, arena);
    if (analysis->job == JOB_QR) {
        blas_note_memory(arena, (struct blas_calls){analysis->type, analysis->qr.room.rows, block,
                                                    analysis->qr.room.cols, .threads = 1});
        loaded->qr.system = &loaded->system;
        qr_keep_factors(&loaded->qr, arena, analysis, true, lean, block);
        qr_take_solving(&loaded->qr, arena);
        loaded->copy_window =
            arena_take(arena, IN_HOST, "copy buffer",
                       lean ? 0
                            : PAGED_WINDOW_BYTES + paged_sums_bytes(max64(qr_r_bytes(analysis),
                                                                          qr_h_bytes(analysis))));

        return;
    }
    uint64_t restored = lu_saved_heap_bytes(model->kept) + lu_solving_bytes(analysis, block);
    uint64_t afresh =
        lu_heap_bytes(analysis, lu_saved_structure(model->kept), LU_OUT_OF_CORE, block);
    loaded->lu =
        (struct lu_session){&loaded->model, &loaded->system, fit->cpus,
                            .heap_bytes = lean ? afresh : (uint64_t)max64(restored, afresh)};
    loaded->lu.structure = lu_saved_structure(model->kept);
    lu_session_take(&loaded->lu, arena, block);
    loaded->lu.copy_buffer = loaded->solver.reader.buffers;
    if (reuse_choices(fit)->by_rows)
        row_lu_take(&loaded->rows, analysis->type, analysis->rows,
                    analysis_unsymmetric(*analysis).factor_entries, arena);
    if (lean)
        arena_note(arena, IN_SCRATCH, "factors",
                   bytes_mul(analysis->factor_entries / 4 * 5, element_size(analysis->type)), true);
}

static int load_file(struct loaded_sparse *loaded, struct paged_file *paged, const char *folder,
                     const char *name, const char *sums_name, uint64_t bytes)
{
    const json_t *index = json_object_get(loaded->model.kept, "files");
    if (paged->on_disk) {
        TRY(index_read(folder, sums_name, paged->sums, paged_sums_bytes(bytes), index));
        return paged_open(paged, folder, name, FILE_INPUT, bytes);
    }
    struct paged_file file =
        paged_on_disk(loaded->copy_window, (uint64_t *)(loaded->copy_window + PAGED_WINDOW_BYTES));
    int status = index_read(folder, sums_name, file.sums, paged_sums_bytes(bytes), index);
    if (!status)
        status = paged_open(&file, folder, name, FILE_INPUT, bytes);
    if (!status)
        status = paged_copy(paged, &file, 0, bytes);
    paged_close(&file);
    return status;
}

static int load_qr(struct loaded_sparse *loaded, const char *folder, const struct run *run)
{
    const struct analysis *analysis = &loaded->model.analysis;
    loaded->qr.tables = qr_tables_in(loaded->model.tables, &analysis->qr);
    loaded->qr.cpu = run->cpu;
    run->cpu->ops->set_threads(run->cpu, 1);
    TRY(load_file(loaded, &loaded->qr.r, folder, "r", "r.sums", qr_r_bytes(analysis)));
    return load_file(loaded, &loaded->qr.h, folder, "h", "h.sums", qr_h_bytes(analysis));
}

/* Only the MUMPS that saved an instance reads it, so the kept matrix is what lasts. */
static int load_lu(struct loaded_sparse *loaded, const char *folder, const struct run *run)
{
    char own[PATH_MAX];
    TRY(path_join(own, folder, MUMPS_FOLDER));
    if (loaded->lean) {
        warning("%s: factoring again out of core, since MUMPS saved these with more memory",
                folder);
        return lu_factor_within(&loaded->lu, LU_OUT_OF_CORE, run);
    }
    TRY(lu_verify_saved(&loaded->lu, own, loaded->model.kept));
    if (!lu_restore(&loaded->lu, own, loaded->model.kept))
        return STATUS_OK;
    warning("%s: factoring again, since this MUMPS cannot restore them (%s)", folder,
            failure_message());
    failure_clear();
    return lu_factor_within(&loaded->lu, loaded->lu.setting, run);
}

/* Only where refinement is sure to converge with them. */
static bool make_rows(struct loaded_sparse *loaded)
{
    double growth = row_lu_factor(&loaded->rows, &loaded->system, loaded->model.tables);
    double inverse = loaded->solver.condition.sensitivity * sqrt((double)loaded->rows.order);
    return inverse > 0 && growth * inverse * DBL_EPSILON < 0.01;
}

/* It factors again once MUMPS has wasted as much time as that takes. */
static int solve_served(void *context, enum transform op, struct view from, struct view to)
{
    struct loaded_sparse *loaded = context;
    if (loaded->solver.condition.rcond && !loaded->solves_until_rows--)
        loaded->has_rows = make_rows(loaded);
    if (!loaded->has_rows || op != PLAIN)
        return loaded->by_mumps.solve(loaded->by_mumps.context, op, from, to);
    for (int64_t col = 0; col < from.cols; col++)
        row_lu_solve(&loaded->rows, column_of(from, col), column_of(to, col));
    return STATUS_OK;
}

static int open_factors(const struct job *job, const struct fit *fit, struct run *run,
                        struct solver **opened)
{
    struct loaded_sparse *loaded = calloc(1, sizeof *loaded);
    char folder[PATH_MAX];
    if (!loaded)
        return fail_errno(STATUS_SYSTEM, "%s: cannot load the factors", job->spec->factors);
    struct solver *solver = *opened = &loaded->solver;
    take(loaded, job, fit, run->arena);
    TRY(run->arena->status);
    TRY(kept_load(solver, loaded->model.kept, folder));
    TRY(keep_read_system(&loaded->model, &loaded->system, folder));
    bool is_qr = loaded->model.analysis.job == JOB_QR;
    TRY((is_qr ? load_qr : load_lu)(loaded, folder, run));
    solver->factors = is_qr ? qr_factorization(&loaded->qr) : lu_factorization(&loaded->lu);
    if (loaded->rows.order && !solver->factors.null_vector) {
        const struct analysis *analysis = &loaded->model.analysis;
        loaded->solves_until_rows = (int64_t)(analysis_unsymmetric(*analysis).flops /
                                              (OVERHEAD_FLOPS * (double)analysis->rows));
        loaded->by_mumps = solver->factors;
        solver->factors.context = loaded;
        solver->factors.solve = solve_served;
    }
    return STATUS_OK;
}

static void close_factors(struct solver *solver)
{
    struct loaded_sparse *loaded = (struct loaded_sparse *)solver;
    qr_close(&loaded->qr);
    lu_session_close(&loaded->lu);
    free(loaded);
}

const struct kept_kind sparse_kept = {open_factors, sparse_export, close_factors};

static void layout(const struct job *job, const struct fit *fit, struct arena *arena)
{
    struct loaded_sparse loaded;
    take(&loaded, job, fit, arena);
}

static void fit_reuse(const struct job *job, const struct budget *budget, struct fit *fit)
{
    const struct analysis *analysis = &((const struct sparse_model *)job->model)->analysis;
    const struct rates *rates = &budget->rates;
    bool is_qr = analysis->job == JOB_QR;
    double entries = (double)(is_qr ? analysis->qr.r_entries + analysis->qr.h_entries
                                    : analysis->factor_entries);
    double bytes = entries * (double)element_size(analysis->type);
    double passes = 2. * (double)solve_rounds(job);
    *fit = (struct fit){budget->cpus, budget->gpus, budget->nodes, .chunks = 1,
                        .flops = 2 * entries * passes * (double)solve_block(job)};
    reuse_choices(fit)->by_rows =
        job->serves && !is_qr &&
        analysis_unsymmetric(*analysis).factor_entries < OVERHEAD_ENTRIES * analysis->rows;
    reuse_choices(fit)->by_rows &= job_fits(job, fit, budget);
    bool lean = !job_fits(job, fit, budget);
    reuse_choices(fit)->lean = lean;
    fit->disk_seconds = (lean ? passes : is_qr ? 1 : 2) * bytes / rates->input_read_bytes;
    fit->seconds = fit->disk_seconds + passes * bytes / rates->core_memory_bytes +
                   fit->flops / rates->core_flops;
    if (lean) {
        fit->chunks = max64(analysis->qr.fronts, 2);
        fit->spilled_bytes = (uint64_t)bytes;
        fit->seconds += is_qr ? 0 : lu_factoring_seconds(analysis, budget);
    }
    snprintf(fit->method, sizeof fit->method, "kept sparse %s factors, %s", is_qr ? "QR" : "LU",
             !lean   ? "loaded once"
             : is_qr ? "read at each solve"
                     : "made again out of core");
}

static int run_reuse(const struct job *job, const struct fit *fit, struct run *run)
{
    return kept_run(&sparse_kept, job, fit, ((const struct sparse_model *)job->model)->kept, run);
}

const struct sparse_method sparse_reuse = {fit_reuse, layout, run_reuse};
