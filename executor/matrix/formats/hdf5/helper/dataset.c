/* The program ends right after, so nothing here is closed. */
#include "matrix/formats/hdf5/helper/dataset.h"

#include "base/file.h"
#include "base/sizes.h"
#include "base/status.h"
#include "matrix/formats/hdf5/helper/sources.h"
#include "matrix/staging/files/byte_sum.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define TILE_BYTES (4 * MIB)
enum { MAX_STRING_BYTES = 1024, STRING_OVERHEAD = 256 };

static hid_t real_type(size_t size)
{
    return size <= 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
}

/* h5py names the parts r and i, and MATLAB real and imag. */
static hid_t complex_type(hid_t stored)
{
    if (H5Tget_nmembers(stored) != 2)
        return H5I_INVALID_HID;
    hid_t part = real_type(H5Tget_size(stored) / 2);
    hid_t both = H5Tcreate(H5T_COMPOUND, 2 * H5Tget_size(part));
    for (int i = 0; i < 2; i++) {
        const char *name = H5Tget_member_name(stored, i);
        if (!name || (*name | 0x20) != "ri"[i] || H5Tget_member_class(stored, i) != H5T_FLOAT)
            return H5I_INVALID_HID;
        H5Tinsert(both, name, i * H5Tget_size(part), part);
    }
    return both;
}

static bool choose_type(struct dataset *dataset, hid_t stored)
{
    static struct class_table words;
    H5T_class_t class = H5Tget_class(stored);
    if (class == H5T_STRING) {
        dataset->string_type = stored;
        dataset->words = &words;
        dataset->dtype = (struct dtype){'i', sizeof(int32_t), false};
        return dataset->extent[1] == 1 && H5Tget_size(stored) <= MAX_STRING_BYTES;
    }
    bool is_integer = class == H5T_INTEGER || class == H5T_ENUM;
    hid_t type = class == H5T_FLOAT      ? real_type(H5Tget_size(stored))
                 : class == H5T_COMPOUND ? complex_type(stored)
                 : is_integer            ? H5Tget_native_type(stored, H5T_DIR_ASCEND)
                                         : H5I_INVALID_HID;
    char kind = class == H5T_FLOAT ? 'f' : 'c';
    if (is_integer)
        kind = H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i';
    dataset->memory_type = type;
    dataset->dtype = (struct dtype){kind, (int)H5Tget_size(type), false};
    return type >= 0;
}

static uint64_t value_bytes(const struct dataset *dataset)
{
    return max64(dataset->dtype.size, dataset->words ? H5Tget_size(dataset->string_type) : 0);
}

/* A tile is whole chunks, so that none is decompressed twice. */
static void choose_tile(struct dataset *dataset, hid_t creation)
{
    hsize_t chunk[2] = {1, 1};
    int64_t size = value_bytes(dataset) + (dataset->words ? STRING_OVERHEAD : 0);
    if (H5Pget_layout(creation) == H5D_CHUNKED)
        H5Pget_chunk(creation, 2, chunk);
    for (int side = 0; side < 2; side++)
        dataset->tile[side] = max64(1, min64(chunk[side], dataset->extent[side]));
    for (int side = 1; side >= 0; side--) {
        uint64_t bytes = bytes_mul3(dataset->tile[0], dataset->tile[1], size);
        int64_t longest = dataset->tile[side] * max64(1, TILE_BYTES / bytes);
        dataset->tile[side] = max64(1, min64(longest, dataset->extent[side]));
    }
    /* The library holds a chunk as stored and as it grows in decoding; the page cache holds what
     * one tile was read from. */
    dataset->buffer_bytes = bytes_add(bytes_mul3(dataset->tile[0], dataset->tile[1], 2 * size),
                                      bytes_mul3(chunk[0], chunk[1], 3 * size));
    dataset->buffer_bytes += dataset->words ? 3 * sizeof *dataset->words : 0;
}

static herr_t note_version(unsigned depth, const H5E_error2_t *error, void *is_newer)
{
    (void)depth;
    *(bool *)is_newer |= error->desc && strstr(error->desc, "version");
    return 0;
}

int refuse_if_newer(const char *path)
{
    bool is_newer = false;
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_version, &is_newer);
    if (!is_newer)
        return STATUS_OK;
    return fail(STATUS_INPUT,
                "%s: is in a newer HDF5 format than this matfit's library, %d.%d, reads; where it "
                "was made, save it as .npy or with h5py's libver='earliest'",
                path, H5_VERS_MAJOR, H5_VERS_MINOR);
}

int dataset_open(struct dataset *dataset, hid_t file, const char *path, const char *name)
{
    *dataset = (struct dataset){path, H5Dopen2(file, name, H5P_DEFAULT), .extent = {1, 1}};
    hid_t space = H5Dget_space(dataset->id), stored = H5Dget_type(dataset->id);
    dataset->rank = H5Sget_simple_extent_ndims(space);
    if (dataset->rank < 0 || H5Sget_simple_extent_type(space) == H5S_NULL)
        return fail(STATUS_INPUT, "%s: dataset %s is missing, empty or damaged", path, name);
    if (dataset->rank > 2)
        return fail(STATUS_INPUT, "%s: dataset %s has %d dimensions; reshape it to a matrix", path,
                    name, dataset->rank);
    H5Sget_simple_extent_dims(space, dataset->extent, NULL);
    if (!choose_type(dataset, stored))
        return fail(STATUS_INPUT,
                    "%s: dataset %s holds neither plain numbers nor a column of labels", path,
                    name);
    if (!dataset->words && !packing_read(&dataset->packing, dataset->id, dataset->dtype))
        return fail(STATUS_INPUT,
                    "%s: cannot apply the scale_factor, add_offset, _FillValue or missing_value "
                    "of dataset %s; they must be real numbers",
                    path, name);
    if (dataset->packing.applies)
        choose_type(dataset, H5T_NATIVE_DOUBLE);
    TRY(sources_check(dataset->id, path, &dataset->sources, 0));
    if (bytes_mul3(dataset->extent[0], dataset->extent[1], 16) == BYTES_TOO_MANY)
        return fail(STATUS_INPUT, "%s: dataset %s is larger than any file", path, name);
    memcpy(dataset->end, dataset->extent, sizeof dataset->end);

    /* A link may lead to another file, and a dataset never written has no place. */
    haddr_t offset = H5Dget_offset(dataset->id);
    bool in_place = offset != HADDR_UNDEF && !dataset->packing.applies && !dataset->words &&
                    H5Iget_file_id(dataset->id) == file && H5Dget_storage_size(dataset->id) &&
                    H5Tequal(stored, dataset->memory_type) > 0;
    dataset->offset = in_place ? (int64_t)offset : -1;
    if (!in_place)
        choose_tile(dataset, H5Dget_create_plist(dataset->id));
    return STATUS_OK;
}

/* A slab may begin within a tile. */
static hsize_t tile_end(const struct dataset *dataset, int side, hsize_t start)
{
    return min64(round_up(start + 1, dataset->tile[side]), dataset->end[side]);
}

/* Replaces each string by its word's number. */
static int number_words(const struct dataset *dataset, char *buffer, hsize_t count)
{
    bool variable = H5Tis_variable_str(dataset->string_type) > 0;
    size_t size = H5Tget_size(dataset->string_type);
    /* Strings shorter than a number were read into the end of the buffer. */
    char *strings = buffer + count * (value_bytes(dataset) - size);
    for (hsize_t i = 0; i < count; i++) {
        char *allocated = variable ? ((char **)strings)[i] : NULL;
        const char *text = !variable ? strings + i * size : allocated ? allocated : "";
        size_t length = strnlen(text, variable ? INT32_MAX : size);
        int32_t number = class_table_add(dataset->words,
                                         (struct label){.word = text, .length = (int32_t)length});
        H5free_memory(allocated);
        if (number < 0)
            return fail(STATUS_INPUT, "%s: has more than %d distinct labels, or 2M of their names",
                        dataset->path, MAX_CLASSES);
        memcpy(buffer + i * sizeof number, &number, sizeof number);
    }
    return STATUS_OK;
}

static int copy_tile(struct dataset *dataset, const hsize_t start[2], char *buffer,
                     const struct file *to)
{
    hsize_t count[2], size = dataset->dtype.size;
    for (int side = 0; side < 2; side++)
        count[side] = tile_end(dataset, side, start[side]) - start[side];
    hid_t space = H5Dget_space(dataset->id), tile = H5Screate_simple(dataset->rank, count, NULL);
    if (dataset->rank)
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL);
    hid_t type = dataset->words ? dataset->string_type : dataset->memory_type;
    uint64_t lead = count[0] * (value_bytes(dataset) - H5Tget_size(type));
    if (H5Dread(dataset->id, type, tile, space, H5P_DEFAULT, buffer + lead) < 0)
        return fail(STATUS_INPUT,
                    "%s: cannot read from row %ju: it is damaged, or needs a filter plugin; if "
                    "so, save it with gzip compression or none",
                    dataset->path, (uintmax_t)start[0] + 1);
    H5Sclose(space);
    H5Sclose(tile);
    if (dataset->words)
        TRY(number_words(dataset, buffer, count[0]));
    if (dataset->packing.applies)
        packing_apply(&dataset->packing, (double *)buffer, (int64_t)(count[0] * count[1]));
    dataset->byte_sum += byte_sum(buffer, count[0] * count[1] * size);
    hsize_t width = dataset->end[1] - dataset->first[1];
    hsize_t place = (start[0] - dataset->first[0]) * width + start[1] - dataset->first[1];
    hsize_t rows_at_once = count[1] == width ? count[0] : 1;
    for (hsize_t row = 0; row < count[0]; row += rows_at_once)
        TRY(file_write(to, buffer + row * count[1] * size, rows_at_once * count[1] * size,
                       (place + row * width) * size));
    return STATUS_OK;
}

static int copy_tiles(struct dataset *dataset, char *buffer, const struct file *from,
                      const struct file *to)
{
    hsize_t start[2];
    const hsize_t *first = dataset->first, *end = dataset->end;
    for (start[0] = first[0]; start[0] < end[0]; start[0] = tile_end(dataset, 0, start[0]))
        for (start[1] = first[1]; start[1] < end[1]; start[1] = tile_end(dataset, 1, start[1])) {
            TRY(copy_tile(dataset, start, buffer, to));
            /* The library reads through the page cache, which counts against the job. */
            posix_fadvise(from->cached_fd, 0, 0, POSIX_FADV_DONTNEED);
        }
    return STATUS_OK;
}

int dataset_copy(struct dataset *dataset, const char *destination)
{
    struct file from, to;
    TRY(file_open(&from, dataset->path, FILE_INPUT));
    TRY(file_open(&to, destination, FILE_UPDATE));
    uint64_t bytes = dataset->tile[0] * dataset->tile[1] * value_bytes(dataset);
    char *buffer = aligned_alloc(FILE_ALIGN, round_up(bytes, FILE_ALIGN));
    int status = buffer ? copy_tiles(dataset, buffer, &from, &to)
                        : fail_errno(STATUS_SYSTEM, "%s: cannot read", dataset->path);
    free(buffer);
    return status;
}
