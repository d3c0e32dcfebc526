/* NumPy's .npz: a zip of .npy files. SciPy keeps a sparse matrix in one as several arrays. */
#include "matrix/formats/numpy/npy_header.h"
#include "matrix/formats/numpy/numpy.h"
#include "matrix/formats/numpy/zip.h"
#include "matrix/formats/text/word_source.h"
#include "matrix/staging/files/byte_stream.h"
#include "matrix/staging/sparse/sparse_arrays.h"

#include <stdio.h>

struct npz {
    struct zip zip;
    const struct input_spec *spec;
    struct ingest_workspace *workspace;
};

/* A member, with its .npy header and as much of what follows as fits. */
struct member {
    struct zip_member zipped;
    struct npy_header header;
    char head[NPY_MAX_HEADER];
    uint64_t head_bytes;
};

static const struct zip_member *find_member(const struct npz *npz, const char *name)
{
    size_t length = strlen(name);
    for (int i = 0; i < npz->zip.count; i++) {
        const char *own = npz->zip.members[i].name;
        if (!strncmp(own, name, length) && !strcmp(own + length, ".npy"))
            return &npz->zip.members[i];
    }
    return NULL;
}

static struct byte_stream stream_of(const struct npz *npz, const struct zip_member *zipped)
{
    return (struct byte_stream){&npz->zip.file, zipped->deflated ? CODING_DEFLATE : CODING_NONE,
                                zipped->offset, zipped->offset + zipped->stored_bytes,
                                .coded = npz->workspace->coded};
}

static int load_member(const struct npz *npz, const struct zip_member *zipped, const char *name,
                       struct member *member)
{
    if (!zipped)
        return fail(STATUS_INPUT, "%s: has no array named '%s'", npz->spec->path, name);
    member->zipped = *zipped;
    TRY(zip_locate(&npz->zip, &member->zipped));
    struct byte_stream stream = stream_of(npz, &member->zipped);
    int status = byte_stream_read(&stream, member->head, sizeof member->head, &member->head_bytes);
    byte_stream_close(&stream);
    TRY(status);
    return npy_header_parse(&member->header, member->head, member->head_bytes, npz->spec->path);
}

static int inflate_member(const struct npz *npz, const struct zip_member *zipped,
                          struct data_file *to)
{
    const struct ingest_workspace *workspace = npz->workspace;
    uint64_t done = 0, got = SOURCE_BUFFER_BYTES;
    uLong crc = 0;
    TRY(data_file_create(to, workspace->scratch_dir));
    struct byte_stream stream = stream_of(npz, zipped);
    int status = STATUS_OK;
    for (; !status && got == SOURCE_BUFFER_BYTES && done <= zipped->bytes; done += got) {
        status = byte_stream_read(&stream, workspace->windows, SOURCE_BUFFER_BYTES, &got);
        crc = crc32(crc, (const Bytef *)workspace->windows, got);
        if (!status)
            status = data_file_write(to, workspace->windows, round_up(got, FILE_ALIGN), done);
    }
    byte_stream_close(&stream);
    if (!status && (done != zipped->bytes || crc != zipped->crc))
        return fail(STATUS_INPUT, "%s: is damaged: %s fails its checksum", npz->spec->path,
                    zipped->name);
    return status;
}

/* A stored member is read in place, and a deflated one from a copy in scratch. */
static int read_member(const struct npz *npz, const struct member *member, struct reading *reading)
{
    const struct zip_member *zipped = &member->zipped;
    const char *path = npz->spec->path;
    struct stored_array array;
    TRY(npy_header_array(&member->header, &array, path));
    TRY(npy_has_strings(&array) ? word_source_check_use(reading) : STATUS_OK);
    if (array.offset + stored_bytes(&array) != zipped->bytes)
        return fail(STATUS_INPUT, "%s: truncated: %s is not as long as its shape says", path,
                    zipped->name);
    array.offset += zipped->deflated ? 0 : zipped->offset;
    struct findings *found = &reading->found;
    found->matrix = stored_info(&array);
    found->needs.window_bytes = 1;
    if (zipped->deflated)
        found->matrix.parse_bytes = found->needs.kept_scratch = zipped->bytes;
    if (zipped->deflated && npz->workspace->surveying)
        return STATUS_OK;
    struct data_file file = {0};
    int status = zipped->deflated ? inflate_member(npz, zipped, &file) : STATUS_OK;
    if (!status)
        return npy_array_open(&reading->matrix, &file, path, &array, reading->spec.path);
    data_file_close(&file);
    return status;
}

static int read_dense(const struct npz *npz, struct reading *reading)
{
    const struct input_spec *spec = npz->spec;
    const struct zip_member *chosen = spec->dataset ? find_member(npz, spec->dataset) : NULL;
    char names[400] = "";
    int arrays = 0;
    for (int i = 0; i < npz->zip.count; i++) {
        const char *name = npz->zip.members[i].name;
        int length = (int)strlen(name) - 4;
        if (length < 0 || strcmp(name + length, ".npy"))
            continue;
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%.*s", arrays++ ? ", " : "", length, name);
        chosen = spec->dataset ? chosen : &npz->zip.members[i];
    }
    if (!arrays)
        return fail(
            STATUS_INPUT,
            "%s: is a zip file without NumPy arrays; unpack it, or save a spreadsheet as CSV",
            spec->path);
    if (!chosen || (arrays > 1 && !spec->dataset))
        return fail(STATUS_INPUT, "%s: set %s.dataset to one of its arrays: %s", spec->path,
                    spec->key, names);
    struct member member;
    TRY(load_member(npz, chosen, "", &member));
    return read_member(npz, &member, reading);
}

static int read_layout(const struct npz *npz, enum sparse_layout *layout)
{
    static const char *const names[] = {"csr", "csc", "bsr", "coo", "dia"};
    struct member member;
    TRY(load_member(npz, find_member(npz, "format"), "format", &member));
    /* As bytes, or as UTF-32. */
    char name[8] = "";
    for (uint64_t at = member.header.bytes, used = 0; at < member.head_bytes && used < 7; at++)
        if (member.head[at])
            name[used++] = member.head[at];
    for (*layout = 0; *layout < COUNT_OF(names); ++*layout)
        if (!strcmp(name, names[*layout]))
            return STATUS_OK;
    return fail(STATUS_INPUT, "%s: its sparse format '%s' is unknown; save it with tocsr()",
                npz->spec->path, name);
}

static int read_sparse_shape(const struct npz *npz, struct sparse_arrays *arrays)
{
    struct member member;
    struct stored_array array;
    double shape[2] = {-1, 1};
    TRY(load_member(npz, find_member(npz, "shape"), "shape", &member));
    TRY(npy_header_array(&member.header, &array, npz->spec->path));
    arrays->is_vector = array.rows * array.cols == 1;
    if ((array.rows * array.cols == 2 || arrays->is_vector) && strchr("iuf", array.dtype.kind) &&
        array.offset + stored_bytes(&array) <= member.head_bytes)
        dtype_decode(array.dtype, member.head + array.offset, array.rows * array.cols, shape);
    if (!(shape[0] >= 0 && shape[0] < 1e18 && shape[1] >= 0 && shape[1] < 1e18))
        return fail(STATUS_INPUT, "%s: its sparse array's shape is not rows and columns",
                    npz->spec->path);
    arrays->rows = (int64_t)shape[0];
    arrays->cols = (int64_t)shape[1];
    return STATUS_OK;
}

/* The values of BSR and DIA have more dimensions, but are used in the order that they are stored.
 */
static int flatten(const struct npz *npz, struct member *member)
{
    struct npy_header *header = &member->header;
    if (header->dimensions > NPY_MAX_DIMENSIONS ||
        (header->dimensions > 1 && header->fortran_order))
        return fail(STATUS_INPUT, "%s: %s is in an unusual order; save the matrix with tocsr()",
                    npz->spec->path, member->zipped.name);
    for (; header->dimensions > 1; header->dimensions--)
        header->shape[0] =
            (int64_t)bytes_mul(header->shape[0], header->shape[header->dimensions - 1]);
    return STATUS_OK;
}

static int read_sparse(const struct npz *npz, struct sparse_arrays *arrays, struct reading *reading)
{
    static const char *const names[][SPARSE_ARRAYS] = {
        {"data", "indptr", "indices"}, {"data", "row", "col"}, {"data", "offsets", NULL}};
    TRY(read_layout(npz, &arrays->layout));
    TRY(read_sparse_shape(npz, arrays));
    /* A vector's one compressed row is our one column. */
    if (arrays->is_vector && arrays->layout == LAYOUT_CSR)
        arrays->layout = LAYOUT_CSC;
    for (int i = 0; i < SPARSE_ARRAYS; i++) {
        const char *name = names[max64(0, (int)arrays->layout - LAYOUT_BSR)][i];
        struct member member;
        if (arrays->is_vector && arrays->layout == LAYOUT_COO && i != ARRAY_VALUES)
            name = i == ARRAY_INDICES ? NULL : find_member(npz, "coords") ? "coords" : "col";
        if (!name)
            break;
        TRY(load_member(npz, find_member(npz, name), name, &member));
        if (arrays->layout == LAYOUT_BSR && i == ARRAY_VALUES) {
            arrays->block_rows = min64(member.header.shape[1], INT32_MAX);
            arrays->block_cols = min64(member.header.shape[2], INT32_MAX);
        }
        snprintf(arrays->names[i], PATH_MAX, "%s, array %s", npz->spec->path, name);
        arrays->parts[i].spec.path = arrays->names[i];
        TRY(flatten(npz, &member));
        TRY(read_member(npz, &member, &arrays->parts[i]));
    }
    return sparse_arrays_read(arrays, reading, npz->workspace);
}

int read_npz(struct reading *reading, struct ingest_workspace *workspace)
{
    struct npz npz = {.spec = &reading->spec, .workspace = workspace};
    struct sparse_arrays arrays = {.one_based = STATED_NO};
    int status = zip_open(&npz.zip, reading->spec.path);
    bool sparse = !status && !reading->spec.dataset && find_member(&npz, "format") &&
                  find_member(&npz, "shape");
    if (!status)
        status = sparse ? read_sparse(&npz, &arrays, reading) : read_dense(&npz, reading);
    sparse_arrays_close(&arrays);
    zip_close(&npz.zip);
    return status;
}
