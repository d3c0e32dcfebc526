#include "matrix/formats/hdf5/helper/sources.h"

#include "base/status.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

enum { MAX_NESTING = 8 };

static void add_stamp(uint64_t *stamp, const char *path)
{
    struct stat about = {0};
    stat(path, &about);
    int64_t facts[] = {about.st_size, about.st_ctim.tv_sec, about.st_ctim.tv_nsec};
    *stamp = XXH3_64bits_withSeed(facts, sizeof facts, *stamp);
}

/* In the library's order: an absolute name, under HDF5_VDS_PREFIX, beside the virtual dataset's
 * file, and in the working folder. */
static hid_t open_source_file(const char *holder, const char *name)
{
    if (!strcmp(name, "."))
        return H5Fopen(holder, H5F_ACC_RDONLY, H5P_DEFAULT);
    const char *prefix = getenv("HDF5_VDS_PREFIX"), *rest = *name == '/' ? basename(name) : name;
    char places[4][2 * PATH_MAX];
    snprintf(places[0], sizeof *places, "%s", *name == '/' ? name : "");
    snprintf(places[1], sizeof *places, "%s/%s", prefix ? prefix : "", prefix ? rest : "");
    snprintf(places[2], sizeof *places, "%.*s%s", (int)(basename(holder) - holder), holder, rest);
    snprintf(places[3], sizeof *places, "%s", rest);
    hid_t file = H5I_INVALID_HID;
    for (int i = 0; i < 4 && file < 0; i++)
        file = H5Fopen(places[i], H5F_ACC_RDONLY, H5P_DEFAULT);
    return file;
}

static bool holds_selection(hid_t source, hid_t selection, hssize_t count)
{
    hsize_t extent[H5S_MAX_RANK], first[H5S_MAX_RANK], last[H5S_MAX_RANK];
    hid_t space = H5Dget_space(source);
    int rank = H5Sget_simple_extent_dims(space, extent, NULL);
    bool holds = H5Sget_simple_extent_npoints(space) >= count;
    if (H5Sget_select_type(selection) == H5S_SEL_HYPERSLABS &&
        H5Sget_select_bounds(selection, first, last) >= 0)
        for (int side = 0; side < rank && side < H5Sget_simple_extent_ndims(selection); side++)
            holds &= last[side] < extent[side];
    return holds;
}

// NOLINTNEXTLINE(misc-no-recursion)
static int check_virtual(hid_t dataset, hid_t creation, const char *path, uint64_t *stamp,
                         int depth)
{
    char holder[PATH_MAX] = "", file_name[PATH_MAX] = "", name[PATH_MAX] = "";
    size_t count = 0;
    hssize_t mapped = 0;
    H5Fget_name(dataset, holder, sizeof holder);
    H5Pget_virtual_count(creation, &count);
    for (size_t i = 0; i < count; i++) {
        H5Pget_virtual_filename(creation, i, file_name, sizeof file_name - 1);
        H5Pget_virtual_dsetname(creation, i, name, sizeof name - 1);
        /* With names by a pattern, the dataset ends where its sources do. */
        if (strstr(file_name, "%b") || strstr(name, "%b"))
            return STATUS_OK;
        hid_t file = open_source_file(holder, file_name);
        hid_t source = H5Dopen2(file, name, H5P_DEFAULT);
        hssize_t values = H5Sget_select_npoints(H5Pget_virtual_vspace(creation, i));
        if (source < 0 ||
            (values >= 0 && !holds_selection(source, H5Pget_virtual_srcspace(creation, i), values)))
            return fail(STATUS_INPUT,
                        "%s: is a virtual dataset, and its source %s in %s is missing, unreadable "
                        "or too small",
                        path, name, file_name);
        TRY(sources_check(source, path, stamp, depth + 1));
        /* A mapping without a limit takes all that its source has. */
        mapped += values >= 0 ? values : H5Sget_simple_extent_npoints(H5Dget_space(source));
        H5Dclose(source);
        H5Fclose(file);
    }
    hssize_t all = H5Sget_simple_extent_npoints(H5Dget_space(dataset));
    if (mapped < all)
        return fail(STATUS_INPUT,
                    "%s: is a virtual dataset with no source for %jd of its %jd values", path,
                    (intmax_t)(all - mapped), (intmax_t)all);
    return STATUS_OK;
}

// NOLINTNEXTLINE(misc-no-recursion)
int sources_check(hid_t dataset, const char *path, uint64_t *stamp, int depth)
{
    char name[PATH_MAX] = "";
    hid_t creation = H5Dget_create_plist(dataset);
    if (depth > MAX_NESTING)
        return fail(STATUS_INPUT, "%s: its virtual datasets are nested over %d deep", path,
                    MAX_NESTING);
    if (H5Fget_name(dataset, name, sizeof name) > 0 && strcmp(name, path))
        add_stamp(stamp, name);
    for (int i = 0; i < H5Pget_external_count(creation); i++)
        if (H5Pget_external(creation, i, sizeof name - 1, name, NULL, NULL) >= 0)
            add_stamp(stamp, name);
    return H5Pget_layout(creation) == H5D_VIRTUAL
               ? check_virtual(dataset, creation, path, stamp, depth)
               : STATUS_OK;
}
