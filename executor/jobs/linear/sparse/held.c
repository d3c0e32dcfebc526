#include "jobs/linear/sparse/held.h"

#include "backend/blas_memory.h"
#include "base/paths.h"
#include "base/status.h"
#include "jobs/linear/factors.h"
#include "jobs/linear/sparse/kept.h"
#include "store/file_index.h"

void held_take(struct held *held, const struct sparse_model *model, bool lean, int threads,
               int64_t block, struct arena *arena)
{
    *held = (struct held){.model = *model, .lean = lean};
    const struct analysis *analysis = &held->model.analysis;
    arena_phase(arena, "solve");
    held->model.tables =
        arena_keep(arena, IN_HOST, "ordering and symbolic factor", analysis->tables_bytes);
    system_keep(&held->system, arena, analysis->type, analysis->rows, analysis->cols, analysis->nnz,
                0);
    if (analysis->job == JOB_QR) {
        blas_note_memory(arena, (struct blas_calls){analysis->type, analysis->qr.room.rows, block,
                                                    analysis->qr.room.cols, .threads = 1});
        held->qr.system = &held->system;
        qr_keep_factors(&held->qr, arena, analysis, true, lean, block);
        qr_take_solving(&held->qr, arena);
        held->copy_window =
            arena_take(arena, IN_HOST, "copy buffer",
                       lean ? 0
                            : PAGED_WINDOW_BYTES + paged_sums_bytes(max64(qr_r_bytes(analysis),
                                                                          qr_h_bytes(analysis))));
        held->factored = qr_factored(&held->qr);
        return;
    }
    uint64_t restored = lu_saved_heap_bytes(model->kept) + lu_solving_bytes(analysis, block);
    uint64_t afresh = lu_heap_bytes(analysis, LU_OUT_OF_CORE, block);
    held->lu = (struct lu_session){&held->model, &held->system, threads,
                                   .heap_bytes = lean ? afresh : (uint64_t)max64(restored, afresh)};
    lu_session_take(&held->lu, arena, block);
    held->lu.copy_buffer = arena_take(arena, IN_HOST, "copy buffer", INDEX_BUFFER_BYTES);
    held->factored = lu_factored(&held->lu);
    if (lean)
        arena_note(arena, IN_SCRATCH, "factors",
                   bytes_mul(analysis->factor_entries / 4 * 5, element_size(analysis->type)), true);
}

static int load_file(struct held *held, struct paged_file *paged, const char *folder,
                     const char *name, const char *sums_name, uint64_t bytes)
{
    const json_t *index = json_object_get(held->model.kept, "files");
    if (paged->on_disk) {
        TRY(index_read(folder, sums_name, paged->sums, paged_sums_bytes(bytes), index));
        return paged_open(paged, folder, name, FILE_INPUT, bytes);
    }
    struct paged_file file =
        paged_on_disk(held->copy_window, (uint64_t *)(held->copy_window + PAGED_WINDOW_BYTES));
    int status = index_read(folder, sums_name, file.sums, paged_sums_bytes(bytes), index);
    if (!status)
        status = paged_open(&file, folder, name, FILE_INPUT, bytes);
    if (!status)
        status = paged_copy(paged, &file, 0, bytes);
    paged_close(&file);
    return status;
}

static int load_qr(struct held *held, const char *folder, const struct run *run)
{
    const struct analysis *analysis = &held->model.analysis;
    held->qr.tables = qr_tables_in(held->model.tables, &analysis->qr);
    held->qr.cpu = run->cpu;
    run->cpu->ops->set_threads(run->cpu, 1);
    TRY(load_file(held, &held->qr.r, folder, "r", "r.sums", qr_r_bytes(analysis)));
    return load_file(held, &held->qr.h, folder, "h", "h.sums", qr_h_bytes(analysis));
}

/* Only the MUMPS that saved an instance reads it, so the kept matrix is what lasts. */
static int load_lu(struct held *held, const char *folder, const struct run *run)
{
    char own[PATH_MAX];
    TRY(path_join(own, folder, MUMPS_FOLDER));
    if (held->lean) {
        warning("%s: factoring again out of core, since MUMPS saved these with more memory",
                folder);
        return lu_factor_within(&held->lu, LU_OUT_OF_CORE, run);
    }
    TRY(lu_verify_saved(&held->lu, own, held->model.kept));
    if (!lu_restore(&held->lu, own, held->model.kept))
        return STATUS_OK;
    warning("%s: factoring again, since this MUMPS cannot restore them (%s)", folder,
            failure_message());
    failure_clear();
    return lu_factor_within(&held->lu, held->lu.setting, run);
}

int held_load(struct held *held, const char *output_dir, const struct run *run)
{
    char folder[PATH_MAX];
    TRY(run->arena->status);
    TRY(path_join(folder, output_dir, FACTORS_FOLDER));
    TRY(kept_read_system(&held->model, &held->system, folder));
    return (held->model.analysis.job == JOB_QR ? load_qr : load_lu)(held, folder, run);
}

void held_close(struct held *held)
{
    qr_close(&held->qr);
    lu_session_close(&held->lu);
}
