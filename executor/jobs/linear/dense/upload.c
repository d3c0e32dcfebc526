#include "jobs/linear/dense/upload.h"

#include "base/sizes.h"
#include "base/status.h"

#include <omp.h>

enum { SLOTS = 2 };

struct uploader upload_layout(int threads, uint64_t tile_bytes, bool kept, struct arena *arena)
{
    uint64_t bytes = round_up(tile_bytes, SOURCE_LENDING_SLACK) + SOURCE_LENDING_SLACK;
    int depth = arena->has_gpu ? SLOTS : 1;
    char *slots = (kept ? arena_keep : arena_take)(arena, IN_PINNED, "input staging",
                                                   bytes_mul3(threads, depth, bytes));
    return (struct uploader){threads, depth, slots, bytes};
}

static int send_tile(const struct upload *upload, int thread, struct view tile, int64_t row,
                     int64_t col)
{
    const struct source *source = upload->reader->source;
    bool is_run =
        tile.cols == 1 || tile.rows == (upload->adjoint ? source->info.cols : source->info.rows);
    if (source->ops->lend_lines && upload->adjoint == (source->info.order == BY_ROWS) && is_run &&
        tile.type == source->info.type && !upload->reader->scaling->level &&
        !(upload->adjoint && element_is_complex(tile.type)))
        TRY(source->ops->lend_lines(source, upload->col + col, upload->row + row, &tile));
    else
        TRY(reader_read_as(upload->reader, thread, upload->adjoint, upload->row + row,
                           upload->col + col, tile));
    int64_t skipped = max64(0, min64(tile.rows, upload->left_out - row));
    upload->device->ops->copy(
        upload->device, LANE_IN,
        view_block(upload->to, row + skipped, col, tile.rows - skipped, tile.cols),
        view_rows(tile, skipped, tile.rows - skipped));
    if (upload->summary)
        summary_add(upload->summary, upload->adjoint, upload->row + row, upload->col + col, tile,
                    1);
    return STATUS_OK;
}

/* Every thread of a parallel region calls it. */
static int send_tiles(const struct upload *upload, int64_t rows, int64_t cols)
{
    const struct uploader *uploader = upload->uploader;
    struct device *device = upload->device;
    struct view to = upload->to;
    struct event sent[SLOTS] = {{0}};
    int status = STATUS_OK, slot = 0, thread = omp_get_thread_num();
    int64_t down = divide_up(to.rows, rows), tiles = down * divide_up(to.cols, cols);
#pragma omp for schedule(dynamic) nowait
    for (int64_t tile = 0; tile < tiles; tile++) {
        if (status || (status = device->ops->wait(device, sent[slot])))
            continue;
        int64_t row = tile % down * rows, col = tile / down * cols;
        char *data = uploader->slots + (thread * uploader->depth + slot) * uploader->slot_bytes;
        status = send_tile(
            upload, thread,
            view_of(data, to.type, min64(rows, to.rows - row), min64(cols, to.cols - col)), row,
            col);
        sent[slot] = device->ops->record(device, LANE_IN);
        slot = (slot + 1) % uploader->depth;
    }
    return status;
}

int upload_block(struct upload upload)
{
    struct view to = upload.to;
    int64_t entries = (upload.uploader->slot_bytes - SOURCE_LENDING_SLACK) / element_size(to.type);
    int64_t longest = reads_by_columns(&upload.reader->source->info, upload.adjoint)
                          ? entries
                          : max64(1, entries / to.cols);
    int64_t rows = divide_up(to.rows, divide_up(to.rows, longest));
    int status = STATUS_OK;
#pragma omp parallel num_threads(upload.uploader->threads) reduction(failure : status)
    status = send_tiles(&upload, rows, entries / rows);
    struct device *device = upload.device;
    int arrived = device->ops->wait(device, device->ops->record(device, LANE_IN));
    return status ? status : arrived;
}
