#include "jobs/linear/dense/panels/panel_file.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/matrix/reader.h"
#include "store/checksum.h"

#include <omp.h>
#include <string.h>

#define MAGIC "matfit panels\n"
enum { FORMAT_VERSION = 1, CHECKSUM_BYTES = sizeof(uint64_t) };

struct header {
    char magic[16];
    uint64_t version, identity, method, adjoint, type, rows, cols, width, record_bytes;
};

static uint64_t stored_bytes(uint64_t bytes)
{
    return bytes ? (uint64_t)round_up(bytes_add(bytes, CHECKSUM_BYTES), FILE_ALIGN) : 0;
}

static uint64_t block_bytes(const struct dense_shape *shape, int64_t rows, int64_t cols)
{
    return stored_bytes(bytes_mul3(rows, cols, element_size(shape->type)));
}

struct panel_file panel_file_of(const struct dense_shape *shape, uint64_t identity,
                                int64_t tile_rows)
{
    uint64_t bytes = bytes_add(block_bytes(shape, shape->rows + 2 * shape->width, shape->width),
                               (uint64_t)SEGMENT_COUNT * FILE_ALIGN);
    if (shape->method->is_hermitian)
        tile_rows = min64(shape->rows + 1, (PIECE_BYTES - CHECKSUM_BYTES) /
                                               (shape->width * element_size(shape->type)));
    if (tile_rows)
        bytes =
            max64(bytes, bytes_mul(divide_up(shape->rows + shape->method->is_hermitian, tile_rows),
                                   block_bytes(shape, tile_rows, shape->width)));
    return (struct panel_file){{0}, shape, identity, bytes, tile_rows};
}

int panel_file_open(struct panel_file *file, const char *path, enum file_mode mode)
{
    const struct dense_shape *shape = file->shape;
    struct header found,
        header = {MAGIC,          FORMAT_VERSION,    file->identity, shape->method->code,
                  shape->adjoint, shape->type,       shape->rows,    shape->cols,
                  shape->width,   file->record_bytes};
    TRY(file_open(&file->file, path, mode));
    if (mode == FILE_CREATE)
        return file_write(&file->file, &header, sizeof header, 0);
    TRY(file_read(&file->file, &found, sizeof found, 0));
    if (memcmp(&found, &header, sizeof header))
        return fail(file_blame(mode), "%s: damaged, or from another factorization; factor again",
                    path);
    return STATUS_OK;
}

/* A packed view, zeros, and a checksum that ends on a multiple of FILE_ALIGN. */
struct block {
    int64_t panel;
    uint64_t offset; /* in the record */
    struct view view;
};

static uint64_t place_of(const struct panel_file *file, int64_t panel)
{
    return FILE_ALIGN + (uint64_t)panel * file->record_bytes;
}

/* The seed ties a block to its factorization and its place. */
static uint64_t first_checksum(const struct panel_file *file, struct block block)
{
    uint64_t place[] = {(uint64_t)block.panel, block.offset};
    return checksum_of(place, sizeof place, file->identity);
}

/* The piece of a block that one thread has in hand. */
struct piece {
    struct packer packer;
    uint64_t at, length;
    uint64_t values;  /* of its bytes, those that hold the view */
    uint64_t offset;  /* in the file */
    char *last_bytes; /* where the checksum goes, or NULL before the last piece */
};

/* Without a packer, the block stays packed, at view.data. */
static struct piece piece_of(const struct panel_file *file, const struct packer *packer,
                             struct block block, int64_t index)
{
    uint64_t bytes = packed_bytes(block.view), stored = stored_bytes(bytes);
    struct piece piece = {.at = index * PIECE_BYTES};
    piece.length = min64(PIECE_BYTES, stored - piece.at);
    piece.values = max64(0, min64(piece.length, bytes - piece.at));
    piece.offset = place_of(file, block.panel) + block.offset + piece.at;
    if (packer)
        piece.packer = *packer;
    char *data = packer ? (char *)packer->piece + omp_get_thread_num() * PIECE_BYTES
                        : (char *)block.view.data + piece.at;
    piece.packer.piece = data;
    if (piece.at + piece.length == stored)
        piece.last_bytes = data + piece.length - CHECKSUM_BYTES;
    return piece;
}

static int64_t count_pieces(struct block block)
{
    return divide_up(stored_bytes(packed_bytes(block.view)), PIECE_BYTES);
}

static int count_threads(const struct packer *packer, struct block block)
{
    return (int)max64(1, min64(count_pieces(block), packer ? 1 + packer->more : MOST_PIECES));
}

static int write_piece(const struct panel_file *file, const struct piece *piece)
{
    return file_write(&file->file, piece->packer.piece, piece->length, piece->offset);
}

/* The checksum runs through the pieces in order. GCC passes the turn on only when an iteration
 * ends, so the ordered part comes last, and a thread writes its piece in its next iteration. */
static int write_block(const struct panel_file *file, const struct packer *packer,
                       struct block block)
{
    uint64_t checksum = first_checksum(file, block);
    int status = STATUS_OK;
#pragma omp parallel num_threads(count_threads(packer, block)) reduction(failure : status)
    {
        struct piece piece = {0};
#pragma omp for ordered schedule(static, 1) nowait
        for (int64_t index = 0; index < count_pieces(block); index++) {
            status = status ? status : write_piece(file, &piece);
            piece = piece_of(file, packer, block, index);
            char *data = piece.packer.piece;
            status = status ? status : pack(&piece.packer, block.view, piece.at, piece.values);
            memset(data + piece.values, 0, piece.length - piece.values);
#pragma omp ordered
            {
                checksum = checksum_of(data, piece.values, checksum);
                if (piece.last_bytes)
                    memcpy(piece.last_bytes, &checksum, CHECKSUM_BYTES);
            }
        }
        status = status ? status : write_piece(file, &piece);
    }
    return status;
}

static int read_block(const struct panel_file *file, const struct packer *packer,
                      struct block block)
{
    uint64_t checksum = first_checksum(file, block), stored = checksum;
    int status = STATUS_OK;
#pragma omp parallel for ordered schedule(static, 1) num_threads(count_threads(packer, block))     \
    reduction(failure                                                                              \
              : status)
    for (int64_t index = 0; index < count_pieces(block); index++) {
        struct piece piece = piece_of(file, packer, block, index);
        char *data = piece.packer.piece;
        status = status ? status : file_read(&file->file, data, piece.length, piece.offset);
        if (piece.last_bytes)
            memcpy(&stored, piece.last_bytes, CHECKSUM_BYTES);
        if (packer && !status)
            status = unpack(&piece.packer, block.view, piece.at, piece.values);
#pragma omp ordered
        checksum = checksum_of(data, piece.values, checksum);
    }
    TRY(status);
    return stored == checksum ? STATUS_OK : checksum_fail(&file->file, "panel", block.panel + 1);
}

typedef int block_mover(const struct panel_file *, const struct packer *, struct block);

static uint64_t tile_offset(const struct panel_file *file, int64_t tile)
{
    return tile * block_bytes(file->shape, file->tile_rows, file->shape->width);
}

/* The tiles that `rows` of the view are cut into, from the one that holds the row `top` on. Each
 * thread has one of the packer's pieces. */
static int move_tiles(block_mover *move, const struct panel_file *file, const struct packer *packer,
                      int64_t panel, struct segment rows, int64_t top, struct view view)
{
    int64_t step = file->tile_rows, first = max64(0, top - rows.row) / step;
    int status = STATUS_OK;
#pragma omp parallel for schedule(dynamic) num_threads(1 + packer->more) reduction(failure : status)
    for (int64_t tile = first; tile < divide_up(rows.rows, step); tile++) {
        struct packer own = {packer->device, packer->lane,
                             (char *)packer->piece + omp_get_thread_num() * PIECE_BYTES, 0};
        struct view values =
            view_rows(view, rows.row + tile * step, min64(step, rows.rows - tile * step));
        status = status ? status
                        : move(file, &own, (struct block){panel, tile_offset(file, tile), values});
    }
    return status;
}

static int move_part(block_mover *move, const struct panel_file *file, const struct packer *packer,
                     int64_t panel, enum part part, int64_t top, struct view view)
{
    if (file->shape->method->is_hermitian)
        return move_tiles(move, file, packer, panel, shape_segment(file->shape, panel, 0), top,
                          view);
    uint64_t offset = 0;
    for (int index = 0; index < SEGMENT_COUNT; index++) {
        struct segment segment = shape_segment(file->shape, panel, index);
        if (segment.part & part)
            TRY(move(file, packer,
                     (struct block){panel, offset, view_rows(view, segment.row, segment.rows)}));
        offset += block_bytes(file->shape, segment.rows, view.cols);
    }
    return STATUS_OK;
}

int panel_file_write(const struct panel_file *file, const struct packer *packer, int64_t panel,
                     struct view from)
{
    return move_part(write_block, file, packer, panel, PART_WHOLE, 0, from);
}

int panel_file_read(const struct panel_file *file, const struct packer *packer, int64_t panel,
                    enum part part, int64_t top, struct view to)
{
    return move_part(read_block, file, packer, panel, part, top, to);
}

bool panel_file_as_stored(const struct dense_shape *shape, int64_t panel, enum part part,
                          struct view *room)
{
    struct segment segment = shape_segment(shape, panel, part == PART_UPPER);
    bool one_block = part == PART_LOWER || (part == PART_UPPER && !shape->method->is_unitary);
    if (!one_block || shape->method->is_hermitian || (uintptr_t)room->data % FILE_ALIGN ||
        block_bytes(shape, segment.rows, room->cols) > packed_bytes(*room))
        return false;
    room->data = view_at(*room, -segment.row, 0);
    room->stride = segment.rows;
    return true;
}

static uint64_t panel_file_bytes(const struct panel_file *file, int64_t panel)
{
    const struct dense_shape *shape = file->shape;
    int64_t cols = shape_width(shape, panel);
    if (shape->method->is_hermitian) {
        int64_t rows = shape_segment(shape, panel, 0).rows, full = (rows - 1) / file->tile_rows;
        return tile_offset(file, full) + block_bytes(shape, rows - full * file->tile_rows, cols);
    }
    uint64_t bytes = 0;
    for (int index = 0; index < SEGMENT_COUNT; index++)
        bytes += block_bytes(shape, shape_segment(shape, panel, index).rows, cols);
    return bytes;
}

int panel_file_copy(const struct panel_file *to, const struct panel_file *from, int64_t panel,
                    void *piece)
{
    uint64_t bytes = panel_file_bytes(to, panel);
    for (uint64_t at = 0; at < bytes; at += PIECE_BYTES) {
        uint64_t length = min64(PIECE_BYTES, bytes - at);
        TRY(file_read(&from->file, piece, length, place_of(from, panel) + at));
        TRY(file_write(&to->file, piece, length, place_of(to, panel) + at));
    }
    return STATUS_OK;
}

int panel_file_write_tile(const struct panel_file *file, const struct packer *packer, int64_t panel,
                          int64_t row, struct view from)
{
    return write_block(file, packer,
                       (struct block){panel, tile_offset(file, row / file->tile_rows), from});
}

int panel_file_read_tiles(const struct panel_file *file, const struct packer *packer, int64_t panel,
                          struct view to)
{
    return move_tiles(read_block, file, packer, panel,
                      (struct segment){PART_WHOLE, 0, file->shape->rows}, 0, to);
}
