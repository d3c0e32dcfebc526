#include "matrix/formats/npz_write.h"

#include "base/sizes.h"
#include "matrix/formats/numpy/npy_header.h"
#include "matrix/formats/numpy/zip.h"
#include "matrix/formats/result_file.h"
#include "matrix/staging/files/spool.h"

#include <zlib.h>

enum { FORMAT, SHAPE, INDPTR, INDICES, DATA, MEMBERS };
enum { ZIP64_VERSION = 45, NEW_YEAR_1980 = 33, PADDING_FIELD = 0xd935 };

static const char *const NAMES[MEMBERS] = {"format.npy", "shape.npy", "indptr.npy", "indices.npy",
                                           "data.npy"};

struct __attribute__((packed)) zip64_field {
    uint16_t id, length;
    uint64_t bytes, stored_bytes, offset;
};

struct archive {
    struct spool spool;
    struct zip_member members[MEMBERS], *current;
    const struct source *source;
    struct sparse_rows *rows;
    char *buffer;
};

static struct zip_facts facts_of(int member, uint32_t crc, size_t extra_length)
{
    return (struct zip_facts){ZIP64_VERSION,         0,           ZIP_STORED, 0,
                              NEW_YEAR_1980,         crc,         UINT32_MAX, UINT32_MAX,
                              strlen(NAMES[member]), extra_length};
}

static int put_data(struct archive *archive, const void *data, uint64_t bytes)
{
    archive->current->crc = crc32_z(archive->current->crc, data, bytes);
    return spool_put(&archive->spool, data, bytes);
}

/* The header is padded, so that the values are aligned and can be read in place at full speed. */
static int begin_member(struct archive *archive, int member, struct stored_array array)
{
    static const char zeros[64];
    char head[NPY_SHORT_HEADER];
    array.offset = sizeof head;
    npy_header_write(head, &array);
    uint64_t bytes = sizeof head + stored_bytes(&array), offset = spool_size(&archive->spool);
    struct zip64_field sizes = {ZIP64_FIELD, 16, bytes, bytes, 0};
    size_t sizes_bytes = offsetof(struct zip64_field, offset), name_bytes = strlen(NAMES[member]);
    uint16_t padding[2] = {PADDING_FIELD};
    padding[1] = -(offset + sizeof(struct zip_local) + name_bytes + sizes_bytes + 4) % sizeof zeros;
    struct zip_local local = {ZIP_LOCAL, facts_of(member, 0, sizes_bytes + 4 + padding[1])};
    archive->current = &archive->members[member];
    *archive->current = (struct zip_member){.bytes = bytes, .offset = offset};
    TRY(spool_put(&archive->spool, &local, sizeof local));
    TRY(spool_put(&archive->spool, NAMES[member], name_bytes));
    TRY(spool_put(&archive->spool, &sizes, sizes_bytes));
    TRY(spool_put(&archive->spool, padding, sizeof padding));
    TRY(spool_put(&archive->spool, zeros, padding[1]));
    return put_data(archive, head, sizeof head);
}

static int put_rows(struct archive *archive, int member, struct dtype dtype, int64_t count)
{
    struct sparse_rows *rows = archive->rows;
    int64_t before = 0;
    TRY(begin_member(archive, member, (struct stored_array){dtype, count, 1, .is_vector = true}));
    TRY(put_data(archive, &before, member == INDPTR ? sizeof before : 0));
    for (int64_t row = 0; row < archive->source->info.rows; row += rows->rows) {
        TRY(source_read_sparse(archive->source, row, rows, archive->buffer));
        int64_t nnz = rows->starts[rows->rows];
        for (int64_t i = 1; i <= rows->rows; i++)
            rows->starts[i] += before;
        before += nnz;
        TRY(member == INDPTR ? put_data(archive, rows->starts + 1, rows->rows * dtype.size)
                             : put_data(archive, member == DATA ? rows->values : rows->columns,
                                        nnz * dtype.size));
    }
    return STATUS_OK;
}

static int put_directory(struct archive *archive)
{
    struct spool *spool = &archive->spool;
    uint64_t start = spool_size(spool);
    for (int i = 0; i < MEMBERS; i++) {
        const struct zip_member *member = &archive->members[i];
        struct zip64_field wide = {ZIP64_FIELD, 24, member->bytes, member->bytes, member->offset};
        struct zip_central entry = {ZIP_CENTRAL, ZIP64_VERSION,
                                    facts_of(i, member->crc, sizeof wide), .offset = UINT32_MAX};
        TRY(spool_put(spool, &entry, sizeof entry));
        TRY(spool_put(spool, NAMES[i], strlen(NAMES[i])));
        TRY(spool_put(spool, &wide, sizeof wide));
    }
    uint64_t bytes = spool_size(spool) - start;
    struct zip64_end wide_end = {ZIP64_END,
                                 sizeof wide_end - 12,
                                 ZIP64_VERSION,
                                 ZIP64_VERSION,
                                 0,
                                 0,
                                 MEMBERS,
                                 MEMBERS,
                                 bytes,
                                 start};
    struct zip64_locator locator = {ZIP64_LOCATOR, 0, start + bytes, 1};
    struct zip_end end = {ZIP_END, 0, 0, MEMBERS, MEMBERS, bytes, min64(start, UINT32_MAX), 0};
    TRY(spool_put(spool, &wide_end, sizeof wide_end));
    TRY(spool_put(spool, &locator, sizeof locator));
    TRY(spool_put(spool, &end, sizeof end));
    return spool_flush(spool);
}

static int put_archive(struct archive *archive)
{
    const struct matrix_info *info = &archive->source->info;
    const struct dtype text = {'S', 3, false}, int32 = {'i', 4, false}, int64 = {'i', 8, false};
    int64_t shape[] = {info->rows, info->cols};
    TRY(begin_member(archive, FORMAT, (struct stored_array){text, 1, 1, .is_vector = true}));
    TRY(put_data(archive, "csr", 3));
    TRY(begin_member(archive, SHAPE, (struct stored_array){int64, 2, 1, .is_vector = true}));
    TRY(put_data(archive, shape, sizeof shape));
    TRY(put_rows(archive, INDPTR, int64, info->rows + 1));
    TRY(put_rows(archive, INDICES, int32, info->nnz));
    TRY(put_rows(archive, DATA, dtype_of(archive->rows->type), info->nnz));
    TRY(put_directory(archive));
    for (const struct zip_member *member = archive->members; member <= archive->current; member++)
        TRY(file_write(&archive->spool.data.file, &member->crc, sizeof member->crc,
                       member->offset + offsetof(struct zip_local, facts.crc)));
    return file_sync(&archive->spool.data.file);
}

int npz_write(const struct source *source, const char *path, struct sparse_rows *rows, char *buffer)
{
    struct archive archive = {.spool = {.buffer = buffer + SOURCE_BUFFER_BYTES,
                                        .capacity = RESULT_BUFFER_BYTES - SOURCE_BUFFER_BYTES},
                              .source = source,
                              .rows = rows,
                              .buffer = buffer};
    TRY(file_open(&archive.spool.data.file, path, FILE_CREATE));
    int status = put_archive(&archive);
    file_close(&archive.spool.data.file);
    return status;
}
