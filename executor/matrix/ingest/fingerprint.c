#include "matrix/ingest/fingerprint.h"

#include "base/file.h"
#include "base/sizes.h"
#include "base/status.h"
#include "matrix/staging/files/parts.h"
#include "matrix/staging/mtd.h"

#include <string.h>
#include <unistd.h>
#include <xxhash.h>

static uint64_t add_bytes(uint64_t hash, const void *data, size_t bytes)
{
    return XXH3_64bits_withSeed(data, bytes, hash);
}

static uint64_t add_texts(uint64_t hash, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = add_bytes(hash, texts[i] ? texts[i] : "", texts[i] ? strlen(texts[i]) + 1 : 0);
    return add_bytes(hash, &count, sizeof count);
}

uint64_t fingerprint_keys(const struct input_spec *input)
{
    const char *texts[] = {input->dataset, input->delimiter, input->decimal, input->target_column};
    int64_t numbers[] = {input->format,    input->one_based, input->header,
                         input->skip_rows, input->offset,    input->column_major};
    uint64_t hash = add_texts(add_bytes(0, numbers, sizeof numbers), texts, COUNT_OF(texts));
    hash = add_texts(hash, input->columns.items, input->columns.count);
    hash = add_texts(hash, input->ignore.items, input->ignore.count);
    /* Elsewhere a declared shape is only a hint. */
    if (input->generate || input->format == FORMAT_RAW || input->format == FORMAT_LIBSVM ||
        input->format == FORMAT_IJV || input->format == FORMAT_CSR) {
        int64_t shape[] = {input->format == FORMAT_LIBSVM ? 0 : input->rows, input->cols};
        hash = add_texts(add_bytes(hash, shape, sizeof shape), &input->dtype, 1);
    }
    if (input->generate) {
        uint64_t recipe[] = {input->generate, input->seed,    input->classes,
                             input->grid,     input->permute, input->has_diagonal};
        double reals[] = {input->density, input->diagonal};
        hash = add_bytes(add_bytes(hash, recipe, sizeof recipe), reals, sizeof reals);
        hash = add_bytes(hash, input->offsets, input->offset_count * sizeof *input->offsets);
    }
    return hash;
}

static int add_blocks(uint64_t *hash, const struct part *part)
{
    enum { BLOCKS = 5 };
    struct file file;
    TRY(file_open(&file, part->path, FILE_INPUT));
    int status = STATUS_OK;
    for (int i = 0; i < BLOCKS && !status && (!i || part->bytes > FILE_ALIGN); i++) {
        char block[FILE_ALIGN];
        uint64_t got, offset = max64(0, part->bytes - sizeof block) * i / (BLOCKS - 1);
        status = file_read_some(&file, block, sizeof block, offset, &got);
        *hash = add_bytes(*hash, block, got);
    }
    file_close(&file);
    return status;
}

static int add_files(uint64_t *hash, const char *path)
{
    struct parts parts;
    int status = parts_list(&parts, path);
    for (int i = 0; i < parts.count && !status; i++) {
        const struct part *part = &parts.items[i];
        int64_t facts[] = {part->bytes, part->modified.tv_sec, part->modified.tv_nsec};
        *hash = add_bytes(*hash, facts, sizeof facts);
        if (i == 0 || i == parts.count - 1)
            status = add_blocks(hash, part);
    }
    parts_free(&parts);
    return status;
}

int fingerprint_files(const struct input_spec *input, uint64_t *hash)
{
    char mtd[PATH_MAX];
    bool has_mtd = input->path && path_beside(mtd, input->path, MTD_SUFFIX) && !access(mtd, F_OK);
    const char *paths[] = {input->path, input->indptr, input->indices, has_mtd ? mtd : NULL};
    *hash = 0;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i])
            TRY(add_files(hash, paths[i]));
    return STATUS_OK;
}
