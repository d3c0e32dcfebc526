#include "jobs/linear/dense/upload.h"

#include "base/sizes.h"
#include "base/status.h"

#include <omp.h>

enum { SLOTS = 2 };

struct upload {
    const struct uploader *uploader;
    const struct block_reader *reader;
    struct summary *summary;
    bool adjoint;
    int64_t row, col;
    struct device *device;
    struct view to;
    int64_t tile_rows, tile_cols;
};

struct uploader upload_layout(int threads, uint64_t tile_bytes, bool kept, struct arena *arena)
{
    uint64_t bytes = round_up(tile_bytes, SOURCE_LENDING_SLACK) + SOURCE_LENDING_SLACK;
    char *slots = (kept ? arena_keep : arena_take)(arena, IN_PINNED, "input staging",
                                                   bytes_mul3(threads, SLOTS, bytes));
    return (struct uploader){threads, slots, bytes};
}

static int send_tile(const struct upload *upload, int thread, char *slot, int64_t row, int64_t col)
{
    const struct source *source = upload->reader->source;
    struct view tile =
        view_of(slot, upload->to.type, min64(upload->tile_rows, upload->to.rows - row),
                min64(upload->tile_cols, upload->to.cols - col));
    bool is_run =
        tile.cols == 1 || tile.rows == (upload->adjoint ? source->info.cols : source->info.rows);
    if (source->ops->lend_lines && upload->adjoint == (source->info.order == BY_ROWS) && is_run &&
        tile.type == source->info.type && !upload->reader->scaling->level &&
        !(upload->adjoint && element_is_complex(tile.type)))
        TRY(source->ops->lend_lines(source, upload->col + col, upload->row + row, &tile));
    else
        TRY(reader_read_as(upload->reader, thread, upload->adjoint, upload->row + row,
                           upload->col + col, tile));
    upload->device->ops->copy(upload->device, LANE_IN,
                              view_block(upload->to, row, col, tile.rows, tile.cols), tile);
    if (upload->summary)
        summary_add(upload->summary, upload->adjoint, upload->row + row, upload->col + col, tile,
                    1);
    return STATUS_OK;
}

/* Every thread of a parallel region calls it. */
static int send_tiles(const struct upload *upload)
{
    const struct uploader *uploader = upload->uploader;
    struct device *device = upload->device;
    struct event sent[SLOTS] = {{0}};
    int status = STATUS_OK, slot = 0, thread = omp_get_thread_num();
    int64_t down = divide_up(upload->to.rows, upload->tile_rows);
    int64_t tiles = down * divide_up(upload->to.cols, upload->tile_cols);
#pragma omp for schedule(dynamic) nowait
    for (int64_t tile = 0; tile < tiles; tile++) {
        if (status || (status = device->ops->wait(device, sent[slot])))
            continue;
        status = send_tile(upload, thread,
                           uploader->slots + (thread * SLOTS + slot) * uploader->slot_bytes,
                           tile % down * upload->tile_rows, tile / down * upload->tile_cols);
        sent[slot] = device->ops->record(device, LANE_IN);
        slot = (slot + 1) % SLOTS;
    }
    return status;
}

int upload_block(const struct uploader *uploader, const struct block_reader *reader,
                 struct summary *summary, bool adjoint, int64_t row, int64_t col,
                 struct device *device, struct view to)
{
    int64_t entries = (uploader->slot_bytes - SOURCE_LENDING_SLACK) / element_size(to.type);
    int64_t longest =
        reads_by_columns(&reader->source->info, adjoint) ? entries : max64(1, entries / to.cols);
    int64_t rows = divide_up(to.rows, divide_up(to.rows, longest));
    struct upload upload = {uploader, reader, summary, adjoint, row,
                            col,      device, to,      rows,    entries / rows};
    int status = STATUS_OK;
#pragma omp parallel num_threads(uploader->threads) reduction(failure : status)
    status = send_tiles(&upload);
    int arrived = device->ops->wait(device, device->ops->record(device, LANE_IN));
    return status ? status : arrived;
}
