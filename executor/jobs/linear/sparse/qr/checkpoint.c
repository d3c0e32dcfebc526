/* QR's checkpoints: the factors so far, the blocks that wait, and the carried right-hand sides. */
#include "jobs/linear/sparse/qr/traversal.h"

#include "base/paths.h"
#include "base/status.h"
#include "store/file_index.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum { PARTS = 5 };

/* R or the reflectors: the tape in use, and its file on the shelf. */
struct shelved {
    const char *name, *sums_name;
    struct tape *live;
    uint64_t *sums;
    uint64_t bytes; /* of the fronts before the one asked for */
};

static struct shelved shelved(const struct walk *walk, bool reflectors, int64_t end)
{
    struct qr_factors *factors = walk->shared.factors;
    const struct front *front = &factors->tables.fronts[end];
    uint64_t size = element_size(factors->type);
    if (!reflectors)
        return (struct shelved){"r", "r.sums", &factors->r, walk->shelf.r_sums, front->r_at * size};
    return (struct shelved){"h", "h.sums", &factors->h, walk->shelf.h_sums,
                            factors->has_reflectors ? front->h_at * size : 0};
}

void shelf_keep(struct qr_shelf *shelf, const struct qr_factors *factors, bool keeps,
                struct arena *arena)
{
    const struct analysis *analysis = factors->analysis;
    uint64_t waiting =
        bytes_mul(analysis->qr.waiting_in_memory[SIZE_CLASSES - 1], element_size(factors->type));
    uint64_t r = tape_sums_bytes(qr_r_bytes(analysis));
    uint64_t h = factors->has_reflectors ? tape_sums_bytes(qr_h_bytes(analysis)) : 0;
    char *data = arena_keep(arena, IN_HOST, "checkpoint buffer",
                            TAPE_WINDOW_BYTES + r + h + tape_sums_bytes(waiting));
    *shelf = (struct qr_shelf){keeps && factors->r.on_disk, .window = data};
    if (!data)
        return;
    uint64_t *sums = (uint64_t *)(data + TAPE_WINDOW_BYTES);
    shelf->r_sums = shelf->holds_live_tapes ? factors->r.sums : sums;
    shelf->h_sums = shelf->holds_live_tapes ? factors->h.sums : sums + r / sizeof *sums;
    shelf->waiting_sums = sums + (r + h) / sizeof *sums;
}

static uint64_t waiting_bytes(const struct walk *walk, const struct front *front)
{
    bool waits = front->parent >= walk->next_front;
    return waits ? waiting_entries(front) * element_size(walk->shared.factors->type) : 0;
}

static uint64_t all_waiting_bytes(const struct walk *walk)
{
    uint64_t bytes = 0;
    for (int64_t index = 0; index < walk->next_front; index++)
        bytes += waiting_bytes(walk, &walk->shared.factors->tables.fronts[index]);
    return bytes;
}

double shelf_save_seconds(const struct walk *walk)
{
    struct view carried = walk->shared.carried;
    uint64_t bytes = walk->small_blocks.length + walk->large_blocks.length +
                     carried.rows * carried.cols * element_size(carried.type);
    for (int reflectors = 0; reflectors < 2 && !walk->shelf.holds_live_tapes; reflectors++)
        bytes += shelved(walk, reflectors, walk->next_front).bytes -
                 shelved(walk, reflectors, walk->shelf.factors_front).bytes;
    return (double)bytes / (double)walk->fit->choices[QR_WRITE_RATE];
}

static int extend_file(struct walk *walk, bool reflectors)
{
    struct shelved now = shelved(walk, reflectors, walk->next_front);
    uint64_t held = shelved(walk, reflectors, walk->shelf.factors_front).bytes;
    if (now.bytes == held)
        return STATUS_OK;
    if (walk->shelf.holds_live_tapes)
        return tape_sync(now.live);
    struct tape file = tape_on_disk(walk->shelf.window, now.sums);
    int status = tape_open(&file, checkpoint_dir(walk->run->checkpoint), now.name,
                           held ? FILE_UPDATE : FILE_CREATE, held);
    if (!status)
        status = tape_copy(&file, now.live, held, now.bytes - held);
    if (!status)
        status = tape_sync(&file);
    tape_close(&file);
    return status;
}

static int extend_files(struct walk *walk)
{
    TRY(extend_file(walk, false));
    TRY(extend_file(walk, true));
    walk->shelf.factors_front = walk->next_front;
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
static int move_waiting(struct walk *walk, struct tape *file, bool saving)
{
    uint64_t in_file = 0, in_stack[2] = {0};
    for (int64_t index = 0; index < walk->next_front; index++) {
        const struct front *front = &walk->shared.factors->tables.fronts[index];
        struct tape *stack = bench_stack(&walk->bench, front);
        uint64_t bytes = waiting_bytes(walk, front),
                 *offset = &in_stack[stack == &walk->large_blocks];
        TRY(saving ? tape_copy(file, stack, *offset, bytes)
                   : tape_copy(stack, file, in_file, bytes));
        *offset += bytes;
        in_file += bytes;
    }
    return saving ? tape_sync(file) : STATUS_OK;
}

static int transfer_waiting(struct walk *walk, bool saving)
{
    struct tape file = tape_on_disk(walk->shelf.window, walk->shelf.waiting_sums);
    int status =
        tape_open(&file, checkpoint_dir(walk->run->checkpoint), waiting_name(walk->next_front).text,
                  saving ? FILE_CREATE : FILE_INPUT, saving ? 0 : all_waiting_bytes(walk));
    if (!status)
        status = move_waiting(walk, &file, saving);
    tape_close(&file);
    return status;
}

static void list_parts(struct walk *walk, struct checkpoint_part parts[PARTS])
{
    struct view carried = walk->shared.carried;
    for (int reflectors = 0; reflectors < 2; reflectors++) {
        struct shelved factor = shelved(walk, reflectors, walk->next_front);
        parts[reflectors] = (struct checkpoint_part){factor.sums, tape_sums_bytes(factor.bytes)};
    }
    parts[2] = (struct checkpoint_part){walk->shelf.waiting_sums,
                                        tape_sums_bytes(all_waiting_bytes(walk))};
    parts[3] = (struct checkpoint_part){carried.data,
                                        carried.rows * carried.cols * element_size(carried.type)};
    parts[4] = (struct checkpoint_part){&walk->bench.weakest, sizeof walk->bench.weakest};
}

static json_t *tables_tag(const struct walk *walk)
{
    return json_sprintf("%d-%016" PRIx64, ANALYSIS_VERSION,
                        walk->shared.factors->analysis->tables_hash);
}

int shelf_save(struct walk *walk)
{
    struct checkpoint *checkpoint = walk->run->checkpoint;
    struct checkpoint_part parts[PARTS];
    char older[PATH_MAX];
    if (walk->next_front == walk->shelf.saved_front)
        return checkpoint_stopping(checkpoint) ? checkpoint_stop(checkpoint) : STATUS_OK;
    TRY(path_join(older, checkpoint_dir(checkpoint), waiting_name(walk->shelf.saved_front).text));
    TRY(extend_files(walk));
    TRY(transfer_waiting(walk, true));
    list_parts(walk, parts);
    int status = checkpoint_save(checkpoint,
                                 json_pack("{s:I,s:o}", "progress", (json_int_t)walk->next_front,
                                           QR_STATE_KEY, tables_tag(walk)),
                                 parts, PARTS);
    if (status == STATUS_OK || status == STATUS_STOPPED) {
        unlink(older);
        walk->shelf.saved_front = walk->next_front;
    }
    return status;
}

static int load_file(struct walk *walk, bool reflectors)
{
    struct shelved saved = shelved(walk, reflectors, walk->next_front);
    if (!saved.bytes)
        return STATUS_OK;
    if (walk->shelf.holds_live_tapes) {
        saved.live->length = saved.bytes;
        return tape_verify(saved.live);
    }
    struct tape file = tape_on_disk(walk->shelf.window, saved.sums);
    int status = tape_open(&file, checkpoint_dir(walk->run->checkpoint), saved.name, FILE_INPUT,
                           saved.bytes);
    if (!status)
        status = tape_copy(saved.live, &file, 0, saved.bytes);
    tape_close(&file);
    return status;
}

static int load(struct walk *walk, const json_t *state)
{
    struct checkpoint_part parts[PARTS];
    json_t *tag = tables_tag(walk);
    bool same = json_equal(tag, json_object_get(state, QR_STATE_KEY));
    json_decref(tag);
    if (!same)
        return fail(STATUS_INPUT, "it was made with another ordering");
    walk->next_front = json_integer_value(json_object_get(state, "progress"));
    walk->shelf.factors_front = walk->shelf.saved_front = walk->next_front;
    list_parts(walk, parts);
    TRY(checkpoint_load(walk->run->checkpoint, parts, PARTS));
    TRY(walk_open(walk));
    TRY(load_file(walk, false));
    TRY(load_file(walk, true));
    return transfer_waiting(walk, false);
}

int shelf_resume(struct walk *walk)
{
    const json_t *state = checkpoint_state(walk->run->checkpoint);
    int status = state ? load(walk, state) : STATUS_INPUT;
    if (!status)
        return STATUS_OK;
    if (state) {
        checkpoint_discard(walk->run->checkpoint, failure_message());
        failure_clear();
    }
    walk->next_front = walk->shelf.factors_front = walk->shelf.saved_front = 0;
    walk->bench.weakest = (struct pivot){.size = INFINITY};
    return walk_open(walk);
}

int shelf_publish(struct walk *walk, const char *folder, json_t *index)
{
    TRY(extend_files(walk));
    for (int reflectors = 0; reflectors < 2; reflectors++) {
        struct shelved factor = shelved(walk, reflectors, walk->next_front);
        TRY(stored_link(checkpoint_dir(walk->run->checkpoint), folder, factor.name));
        TRY(stored_write(folder, factor.sums_name, factor.sums, tape_sums_bytes(factor.bytes),
                         index));
    }
    return STATUS_OK;
}
