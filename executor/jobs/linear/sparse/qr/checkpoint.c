/* QR's checkpoints: the factors so far, the blocks that wait, and the carried right-hand sides. */
#include "jobs/linear/sparse/qr/traversal.h"

#include "base/json.h"
#include "base/paths.h"
#include "base/status.h"
#include "store/file_index.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum { PARTS = 5 };

/* R or the reflectors: the file in use, and its file in the checkpoint. */
struct factor_file {
    const char *name, *sums_name;
    struct paged_file *live;
    uint64_t *sums;
    uint64_t bytes; /* of the fronts before the one asked for */
};

static struct factor_file factor_file(const struct traversal *traversal, bool reflectors,
                                      int64_t end)
{
    struct qr_factors *factors = traversal->shared.factors;
    const struct front *front = &factors->tables.fronts[end];
    uint64_t size = element_size(factors->type);
    if (!reflectors)
        return (struct factor_file){"r", "r.sums", &factors->r, traversal->checkpoint.r_sums,
                                    front->r_at * size};
    return (struct factor_file){"h", "h.sums", &factors->h, traversal->checkpoint.h_sums,
                                factors->has_reflectors ? front->h_at * size : 0};
}

void qr_checkpoint_keep(struct qr_checkpoint *checkpoint, const struct qr_factors *factors,
                        bool keeps, struct arena *arena)
{
    const struct analysis *analysis = factors->analysis;
    uint64_t waiting =
        bytes_mul(analysis->qr.waiting_in_memory[SIZE_CLASSES - 1], element_size(factors->type));
    uint64_t r = paged_sums_bytes(qr_r_bytes(analysis));
    uint64_t h = factors->has_reflectors ? paged_sums_bytes(qr_h_bytes(analysis)) : 0;
    char *data = arena_keep(arena, IN_HOST, "checkpoint buffer",
                            PAGED_WINDOW_BYTES + r + h + paged_sums_bytes(waiting));
    *checkpoint = (struct qr_checkpoint){keeps && factors->r.on_disk, .window = data};
    if (!data)
        return;
    uint64_t *sums = (uint64_t *)(data + PAGED_WINDOW_BYTES);
    checkpoint->r_sums = checkpoint->holds_live_files ? factors->r.sums : sums;
    checkpoint->h_sums = checkpoint->holds_live_files ? factors->h.sums : sums + r / sizeof *sums;
    checkpoint->waiting_sums = sums + (r + h) / sizeof *sums;
}

static uint64_t waiting_bytes(const struct traversal *traversal, const struct front *front)
{
    bool waits = front->parent >= traversal->next_front;
    return waits ? waiting_entries(front) * element_size(traversal->shared.factors->type) : 0;
}

static uint64_t all_waiting_bytes(const struct traversal *traversal)
{
    uint64_t bytes = 0;
    for (int64_t index = 0; index < traversal->next_front; index++)
        bytes += waiting_bytes(traversal, &traversal->shared.factors->tables.fronts[index]);
    return bytes;
}

double qr_checkpoint_save_seconds(const struct traversal *traversal)
{
    struct view carried = traversal->shared.carried;
    uint64_t bytes = traversal->small_blocks.length + traversal->large_blocks.length +
                     carried.rows * carried.cols * element_size(carried.type);
    for (int reflectors = 0; reflectors < 2 && !traversal->checkpoint.holds_live_files;
         reflectors++)
        bytes += factor_file(traversal, reflectors, traversal->next_front).bytes -
                 factor_file(traversal, reflectors, traversal->checkpoint.factors_front).bytes;
    return (double)bytes / (double)qr_choices(traversal->fit)->write_rate;
}

static int extend_file(struct traversal *traversal, bool reflectors)
{
    struct factor_file now = factor_file(traversal, reflectors, traversal->next_front);
    uint64_t held = factor_file(traversal, reflectors, traversal->checkpoint.factors_front).bytes;
    if (now.bytes == held)
        return STATUS_OK;
    if (traversal->checkpoint.holds_live_files)
        return paged_sync(now.live);
    struct paged_file file = paged_on_disk(traversal->checkpoint.window, now.sums);
    int status = paged_open(&file, checkpoint_dir(traversal->run->checkpoint), now.name,
                            held ? FILE_UPDATE : FILE_CREATE, held);
    if (!status)
        status = paged_copy(&file, now.live, held, now.bytes - held);
    if (!status)
        status = paged_sync(&file);
    paged_close(&file);
    return status;
}

static int extend_files(struct traversal *traversal)
{
    TRY(extend_file(traversal, false));
    TRY(extend_file(traversal, true));
    traversal->checkpoint.factors_front = traversal->next_front;
    return STATUS_OK;
}

struct file_name {
    char text[32];
};

static struct file_name waiting_name(int64_t front)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, "waiting-%jd", (intmax_t)front);
    return name;
}

/* The file has the blocks in the order of their fronts, whichever stack each is on. */
static int move_waiting(struct traversal *traversal, struct paged_file *file, bool saving)
{
    uint64_t in_file = 0, in_stack[2] = {0};
    for (int64_t index = 0; index < traversal->next_front; index++) {
        const struct front *front = &traversal->shared.factors->tables.fronts[index];
        struct paged_file *stack = workspace_stack(&traversal->workspace, front);
        uint64_t bytes = waiting_bytes(traversal, front),
                 *offset = &in_stack[stack == &traversal->large_blocks];
        TRY(saving ? paged_copy(file, stack, *offset, bytes)
                   : paged_copy(stack, file, in_file, bytes));
        *offset += bytes;
        in_file += bytes;
    }
    return saving ? paged_sync(file) : STATUS_OK;
}

static int transfer_waiting(struct traversal *traversal, bool saving)
{
    struct paged_file file =
        paged_on_disk(traversal->checkpoint.window, traversal->checkpoint.waiting_sums);
    int status = paged_open(
        &file, checkpoint_dir(traversal->run->checkpoint), waiting_name(traversal->next_front).text,
        saving ? FILE_CREATE : FILE_INPUT, saving ? 0 : all_waiting_bytes(traversal));
    if (!status)
        status = move_waiting(traversal, &file, saving);
    paged_close(&file);
    return status;
}

static void list_parts(struct traversal *traversal, struct checkpoint_part parts[PARTS])
{
    struct view carried = traversal->shared.carried;
    for (int reflectors = 0; reflectors < 2; reflectors++) {
        struct factor_file factor = factor_file(traversal, reflectors, traversal->next_front);
        parts[reflectors] = (struct checkpoint_part){factor.sums, paged_sums_bytes(factor.bytes)};
    }
    parts[2] = (struct checkpoint_part){traversal->checkpoint.waiting_sums,
                                        paged_sums_bytes(all_waiting_bytes(traversal))};
    parts[3] = (struct checkpoint_part){carried.data,
                                        carried.rows * carried.cols * element_size(carried.type)};
    parts[4] = (struct checkpoint_part){&traversal->workspace.weakest,
                                        sizeof traversal->workspace.weakest};
}

static json_t *tables_tag(const struct traversal *traversal)
{
    return json_sprintf("%d-%016" PRIx64, QR_TABLES_VERSION,
                        traversal->shared.factors->analysis->tables_hash);
}

int qr_checkpoint_save(struct traversal *traversal)
{
    struct checkpoint *checkpoint = traversal->run->checkpoint;
    struct checkpoint_part parts[PARTS];
    char older[PATH_MAX];
    if (traversal->next_front == traversal->checkpoint.saved_front)
        return checkpoint_stopping(checkpoint) ? checkpoint_stop(checkpoint) : STATUS_OK;
    TRY(path_join(older, checkpoint_dir(checkpoint),
                  waiting_name(traversal->checkpoint.saved_front).text));
    TRY(extend_files(traversal));
    TRY(transfer_waiting(traversal, true));
    list_parts(traversal, parts);
    json_t *state = json_pack("{s:I,s:o}", "progress", (json_int_t)traversal->next_front,
                              QR_STATE_KEY, tables_tag(traversal));
    json_object_set_new(
        state, "determinant",
        json_pack("[ff]", traversal->workspace.log_abs_det, traversal->workspace.det_angle));
    system_note_scales(traversal->shared.factors->system, state);
    int status = checkpoint_save(checkpoint, state, parts, PARTS);
    if (status == STATUS_OK || status == STATUS_STOPPED) {
        unlink(older);
        traversal->checkpoint.saved_front = traversal->next_front;
    }
    return status;
}

static int load_file(struct traversal *traversal, bool reflectors)
{
    struct factor_file saved = factor_file(traversal, reflectors, traversal->next_front);
    if (!saved.bytes)
        return STATUS_OK;
    if (traversal->checkpoint.holds_live_files) {
        saved.live->length = saved.bytes;
        return paged_verify(saved.live);
    }
    struct paged_file file = paged_on_disk(traversal->checkpoint.window, saved.sums);
    int status = paged_open(&file, checkpoint_dir(traversal->run->checkpoint), saved.name,
                            FILE_INPUT, saved.bytes);
    if (!status)
        status = paged_copy(saved.live, &file, 0, saved.bytes);
    paged_close(&file);
    return status;
}

static int load(struct traversal *traversal, const json_t *state)
{
    struct checkpoint_part parts[PARTS];
    json_t *tag = tables_tag(traversal);
    bool same = json_equal(tag, json_object_get(state, QR_STATE_KEY));
    json_decref(tag);
    if (!same)
        return fail(STATUS_INPUT, "it was made with another ordering");
    TRY(system_check_scales(traversal->shared.factors->system, state));
    if (json_unpack(json_object_get(state, "determinant"), "[ff]",
                    &traversal->workspace.log_abs_det, &traversal->workspace.det_angle))
        traversal->workspace.log_abs_det = NAN;
    traversal->next_front = json_integer_at(state, "progress");
    traversal->checkpoint.factors_front = traversal->checkpoint.saved_front = traversal->next_front;
    list_parts(traversal, parts);
    TRY(checkpoint_load(traversal->run->checkpoint, parts, PARTS));
    TRY(traversal_open(traversal));
    TRY(load_file(traversal, false));
    TRY(load_file(traversal, true));
    return transfer_waiting(traversal, false);
}

int qr_checkpoint_resume(struct traversal *traversal)
{
    const json_t *state = checkpoint_state(traversal->run->checkpoint);
    int status = state ? load(traversal, state) : STATUS_INPUT;
    if (!status)
        return STATUS_OK;
    if (state) {
        checkpoint_discard(traversal->run->checkpoint, failure_message());
        failure_clear();
    }
    traversal->next_front = traversal->checkpoint.factors_front =
        traversal->checkpoint.saved_front = 0;
    traversal->workspace.log_abs_det = traversal->workspace.det_angle = 0;
    traversal->workspace.weakest = (struct pivot){.size = INFINITY};
    return traversal_open(traversal);
}

int qr_checkpoint_publish(struct traversal *traversal, const char *folder, json_t *index)
{
    TRY(extend_files(traversal));
    for (int reflectors = 0; reflectors < 2; reflectors++) {
        struct factor_file factor = factor_file(traversal, reflectors, traversal->next_front);
        TRY(index_link(checkpoint_dir(traversal->run->checkpoint), folder, factor.name));
        TRY(index_write(folder, factor.sums_name, factor.sums, paged_sums_bytes(factor.bytes),
                        index));
    }
    return STATUS_OK;
}
