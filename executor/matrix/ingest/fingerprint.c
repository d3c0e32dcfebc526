#include "matrix/ingest/fingerprint.h"

#include "base/sizes.h"
#include "base/status.h"
#include "matrix/ingest/inputs.h"
#include "matrix/staging/files/parts.h"
#include "matrix/staging/mtd.h"
#include "store/checksum.h"

#include <string.h>
#include <unistd.h>

static uint64_t add_texts(uint64_t hash, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = checksum_of(texts[i] ? texts[i] : "", texts[i] ? strlen(texts[i]) + 1 : 0, hash);
    return checksum_of(&count, sizeof count, hash);
}

static int add_piece(const char *text, size_t bytes, void *hash)
{
    *(uint64_t *)hash = checksum_of(text, bytes, *(uint64_t *)hash);
    return 0;
}

uint64_t fingerprint_keys(const struct input_spec *input)
{
    const char *texts[] = {input->dataset, input->delimiter, input->decimal, input->target_column};
    int64_t numbers[] = {input->format,    input->one_based, input->header,
                         input->skip_rows, input->offset,    input->column_major};
    uint64_t hash = add_texts(checksum_of(numbers, sizeof numbers, 0), texts, COUNT_OF(texts));
    hash = add_texts(hash, input->columns.items, input->columns.count);
    hash = add_texts(hash, input->ignore.items, input->ignore.count);
    if (input->comments)
        hash = checksum_of(&input->comments, sizeof input->comments, hash);
    if (input->targets.count || input->categorical.count || input->weights_column ||
        input->drop_missing) {
        hash = add_texts(hash, input->targets.items, input->targets.count);
        hash = add_texts(hash, input->categorical.items, input->categorical.count);
        hash = add_texts(hash + input->drop_missing, &input->weights_column, 1);
    }
    for (int i = 0; i < input->order_count; i++) {
        hash = add_texts(hash, &input->orders[i].column, 1);
        hash = add_texts(hash, input->orders[i].levels, input->orders[i].count);
    }
    hash += input->categorical.count && input->lacks_intercept;
    if (json_object_get(input->trained, "width"))
        json_dump_callback(input->trained, add_piece, &hash, JSON_COMPACT);
    /* Elsewhere a declared shape is only a hint. */
    if (input->generate || input->format == FORMAT_RAW || input->format == FORMAT_LIBSVM ||
        input->format == FORMAT_IJV || input->format == FORMAT_CSR) {
        int64_t shape[] = {input->format == FORMAT_LIBSVM ? 0 : input->rows, input->cols};
        hash = add_texts(checksum_of(shape, sizeof shape, hash), &input->dtype, 1);
    }
    if (input->generate) {
        uint64_t recipe[] = {input->generate, input->seed,    input->classes,
                             input->grid,     input->permute, input->has_diagonal};
        double reals[] = {input->density, input->diagonal};
        hash = checksum_of(reals, sizeof reals, checksum_of(recipe, sizeof recipe, hash));
        hash = checksum_of(input->offsets, input->offset_count * sizeof *input->offsets, hash);
    }
    return hash;
}

int fingerprint_bytes(const char *path, uint64_t bytes, bool whole, uint64_t *hash)
{
    enum { SAMPLES = 5 };
    _Alignas(FILE_ALIGN) char block[256 * KIB];
    uint64_t size = whole ? sizeof block : FILE_ALIGN;
    int64_t count = whole ? divide_up(bytes, size) : bytes > size ? SAMPLES : 1;
    struct file file;
    TRY(file_open(&file, path, FILE_INPUT));
    int status = STATUS_OK;
    for (int64_t i = 0; i < count && !status; i++) {
        uint64_t got = 0,
                 offset = whole ? i * size : (bytes - min64(bytes, size)) * i / (SAMPLES - 1);
        status = file_read_some(&file, block, size, offset, &got);
        *hash = checksum_of(block, got, *hash);
    }
    file_close(&file);
    return status;
}

static int add_files(struct file_marks *marks, const char *path, bool whole)
{
    struct parts parts;
    int status = parts_list(&parts, path);
    for (int i = 0; i < parts.count && !status; i++) {
        const struct part *part = &parts.items[i];
        int64_t facts[] = {part->bytes, part->modified.tv_sec, part->modified.tv_nsec};
        int64_t changed = part->changed.tv_sec * 1000000000 + part->changed.tv_nsec;
        marks->contents = checksum_of(facts, sizeof facts, marks->contents);
        /* Folders named KEY=VALUE hold data in their names. */
        const char *below = part->path + strlen(path);
        if (parts.partitioned) {
            marks->contents = add_texts(marks->contents, &below, 1);
            marks->change_times = add_texts(marks->change_times, &below, 1);
        }
        marks->change_times = checksum_of(&changed, sizeof changed, marks->change_times);
        marks->last_change = max64(marks->last_change, changed);
        marks->bytes += part->bytes;
        if (whole || i == 0 || i == parts.count - 1)
            status = fingerprint_bytes(part->path, part->bytes, whole, &marks->contents);
    }
    parts_free(&parts);
    return status;
}

int fingerprint_marks(const struct input_spec *input, bool whole, struct file_marks *marks)
{
    char mtd[PATH_MAX];
    bool has_mtd = input->path && path_beside(mtd, input->path, MTD_SUFFIX) && !access(mtd, F_OK);
    const char *paths[] = {input->path, input->indptr, input->indices, has_mtd ? mtd : NULL};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i])
            TRY(add_files(marks, paths[i], whole));
    for (int i = 1; i < input->path_count; i++)
        TRY(add_files(marks, input->paths[i], whole));
    return STATUS_OK;
}

int fingerprint_files(const struct input_spec *input, uint64_t *hash)
{
    struct file_marks marks = {0};
    int status = fingerprint_marks(input, false, &marks);
    *hash = marks.contents;
    return status;
}

int inputs_fingerprint(const struct spec *spec, uint64_t *fingerprint)
{
    const struct input_spec *each[] = EACH_INPUT(spec);
    uint64_t hashes[SPEC_INPUTS][5] = {0};
    for (int i = 0; i < SPEC_INPUTS; i++) {
        TRY(fingerprint_files(each[i], &hashes[i][0]));
        hashes[i][1] = fingerprint_keys(each[i]);
        hashes[i][2] = each[i]->present;
        hashes[i][3] = each[i]->rows;
        hashes[i][4] = each[i]->cols;
    }
    /* Checkpoints of jobs without weights know of three inputs. */
    *fingerprint =
        checksum_of(hashes, sizeof hashes - (spec->weights.present ? 0 : sizeof *hashes), 0);
    return STATUS_OK;
}
