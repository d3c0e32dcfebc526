#include "jobs/linear/sparse/kept/loaded.h"

#include "backend/blas_memory.h"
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

static void take_qr(struct loaded_sparse *loaded, const struct fit *fit, int64_t block,
                    struct arena *arena)
{
    const struct analysis *analysis = &loaded->model.analysis;
    bool lean = reuse_choices(fit)->lean;
    uint64_t sums_bytes = paged_sums_bytes(max64(qr_r_bytes(analysis), qr_h_bytes(analysis)));
    blas_note_memory(arena, (struct blas_calls){analysis->type, analysis->qr.room.rows, block,
                                                analysis->qr.room.cols, .threads = 1});
    loaded->qr.system = &loaded->system;
    qr_keep_factors(&loaded->qr, arena, analysis, true, lean, block);
    qr_take_solving(&loaded->qr, arena);
    loaded->copy_window =
        arena_take(arena, IN_HOST, "copy buffer", lean ? 0 : PAGED_WINDOW_BYTES + sums_bytes);
}

static void take_lu(struct loaded_sparse *loaded, const struct fit *fit, int64_t block,
                    struct arena *arena)
{
    const struct analysis *analysis = &loaded->model.analysis;
    enum structure structure = lu_saved_structure(loaded->model.kept);
    uint64_t restored = lu_saved_heap_bytes(loaded->model.kept) + lu_solving_bytes(analysis, block);
    uint64_t afresh = lu_heap_bytes(analysis, structure, LU_OUT_OF_CORE, block);
    loaded->lean = reuse_choices(fit)->lean;
    loaded->lu = (struct lu_session){&loaded->model,
                                     &loaded->system,
                                     fit->cpus,
                                     loaded->lean ? afresh : (uint64_t)max64(restored, afresh),
                                     .copy_buffer = loaded->solver.reader.buffers,
                                     .structure = structure};
    lu_session_take(&loaded->lu, arena, block);
    if (reuse_choices(fit)->by_rows)
        row_lu_take(&loaded->rows, analysis->type, analysis->rows,
                    analysis_unsymmetric(*analysis).factor_entries, arena);
    if (loaded->lean)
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
    loaded->solver.factors = qr_factorization(&loaded->qr);
    run->cpu->ops->set_threads(run->cpu, 1);
    TRY(load_file(loaded, &loaded->qr.r, folder, "r", "r.sums", qr_r_bytes(analysis)));
    return load_file(loaded, &loaded->qr.h, folder, "h", "h.sums", qr_h_bytes(analysis));
}

/* Only the MUMPS that saved an instance reads it, so the kept matrix is what lasts. */
static int restore_lu(struct loaded_sparse *loaded, const char *folder, const struct run *run)
{
    if (loaded->lean) {
        warning("%s: factoring again out of core, since MUMPS saved these with more memory",
                folder);
        return lu_factor_within(&loaded->lu, LU_OUT_OF_CORE, run);
    }
    TRY(lu_verify_saved(&loaded->lu, folder, loaded->model.kept));
    if (!lu_restore(&loaded->lu, folder, loaded->model.kept))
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

static int load_lu(struct loaded_sparse *loaded, const char *folder, const struct run *run)
{
    const struct analysis *analysis = &loaded->model.analysis;
    struct factorization *factors = &loaded->solver.factors;
    TRY(restore_lu(loaded, folder, run));
    *factors = loaded->by_mumps = lu_factorization(&loaded->lu);
    if (loaded->rows.order && !factors->null_vector) {
        loaded->solves_until_rows = (int64_t)(analysis_unsymmetric(*analysis).flops /
                                              (OVERHEAD_FLOPS * (double)analysis->rows));
        factors->context = loaded;
        factors->solve = solve_served;
    }
    return STATUS_OK;
}

/* `loads` is how often loading reads factors that stay in memory. Returns whether it is lean. */
static bool fit_entries(const struct job *job, const struct budget *budget, int64_t entries,
                        int loads, struct fit *fit)
{
    const struct rates *rates = &budget->rates;
    double bytes = (double)entries * (double)element_size(job_analysis(job)->type);
    double passes = 2. * (double)solve_rounds(job);
    bool lean = !job_fits(job, fit, budget);
    reuse_choices(fit)->lean = lean;
    fit->chunks = lean ? max64(job_analysis(job)->qr.fronts, 2) : 1;
    fit->spilled_bytes = lean ? (uint64_t)bytes : 0;
    fit->flops = 2 * (double)entries * passes * (double)solve_block(job);
    fit->disk_seconds = (lean ? passes : loads) * bytes / rates->input_read_bytes;
    fit->seconds = fit->disk_seconds + passes * bytes / rates->core_memory_bytes +
                   fit->flops / rates->core_flops;
    return lean;
}

static void fit_qr(const struct job *job, const struct budget *budget, struct fit *fit)
{
    const struct qr_sizes *sizes = &job_analysis(job)->qr;
    bool lean = fit_entries(job, budget, sizes->r_entries + sizes->h_entries, 1, fit);
    snprintf(fit->method, sizeof fit->method, "kept sparse QR factors, %s",
             lean ? "read at each solve" : "loaded once");
}

static void fit_lu(const struct job *job, const struct budget *budget, struct fit *fit)
{
    const struct analysis *analysis = job_analysis(job);
    reuse_choices(fit)->by_rows = job->serves && analysis_unsymmetric(*analysis).factor_entries <
                                                     OVERHEAD_ENTRIES * analysis->rows;
    reuse_choices(fit)->by_rows &= job_fits(job, fit, budget);
    bool lean = fit_entries(job, budget, analysis->factor_entries, 2, fit);
    fit->seconds += lean ? lu_factoring_seconds(analysis, budget) : 0;
    snprintf(fit->method, sizeof fit->method, "kept sparse LU factors, %s",
             lean ? "made again out of core" : "loaded once");
}

static const struct {
    void (*fit)(const struct job *job, const struct budget *budget, struct fit *fit);
    void (*take)(struct loaded_sparse *loaded, const struct fit *fit, int64_t block,
                 struct arena *arena);
    int (*load)(struct loaded_sparse *loaded, const char *folder, const struct run *run);
} METHODS[] = {[JOB_LU] = {fit_lu, take_lu, load_lu}, [JOB_QR] = {fit_qr, take_qr, load_qr}};

static void take(struct loaded_sparse *loaded, const struct job *job, const struct fit *fit,
                 struct arena *arena)
{
    const struct analysis *analysis = job_analysis(job);
    *loaded = (struct loaded_sparse){.model = *(const struct sparse_model *)job->model};
    arena_phase(arena, "solve");
    loaded->model.tables =
        arena_keep(arena, IN_HOST, "ordering and symbolic factor", analysis->tables_bytes);
    system_keep(&loaded->system, arena, analysis->type, analysis->rows, analysis->cols,
                analysis->nnz, 0);
    system_take_solver(&loaded->system, &loaded->solver, job, &loaded->named, arena);
    METHODS[analysis->job].take(loaded, fit, solver_width(job, analysis->type, solve_block(job)),
                                arena);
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
    return METHODS[loaded->model.analysis.job].load(loaded, folder, run);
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
    *fit = (struct fit){budget->cpus, budget->gpus, .nodes = budget->nodes};
    METHODS[job_analysis(job)->job].fit(job, budget, fit);
}

static int run_reuse(const struct job *job, const struct fit *fit, struct run *run)
{
    return kept_run(&sparse_kept, job, fit, ((const struct sparse_model *)job->model)->kept, run);
}

const struct sparse_method sparse_reuse = {fit_reuse, layout, run_reuse};
