#include "matrix/formats/hdf5/helper/packing.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* netCDF's default fill value. It has none for bytes. */
static double default_fill(struct dtype stored)
{
    if (stored.kind == 'f')
        return 9.9692099683868690e+36;
    if (stored.size == 1)
        return NAN;
    return stored.kind == 'u' ? ldexp(1, 8 * stored.size) - 1 : 1 - ldexp(1, 8 * stored.size - 1);
}

/* How many numbers the attribute has: 0 if it is absent, and -1 if they cannot be read. */
static int read_numbers(hid_t dataset, const char *name, double *values, int most)
{
    if (H5Aexists(dataset, name) <= 0)
        return 0;
    hid_t attribute = H5Aopen(dataset, name, H5P_DEFAULT);
    hssize_t count = H5Sget_simple_extent_npoints(H5Aget_space(attribute));
    return count <= most && H5Aread(attribute, H5T_NATIVE_DOUBLE, values) >= 0 ? (int)count : -1;
}

static bool says_true(hid_t dataset, const char *name)
{
    union {
        char text[16], *pointer;
    } value = {""};
    hid_t attribute = H5Aopen(dataset, name, H5P_DEFAULT), type = H5Aget_type(attribute);
    if (H5Tget_class(type) != H5T_STRING || H5Tget_size(type) >= sizeof value ||
        H5Sget_simple_extent_npoints(H5Aget_space(attribute)) != 1 ||
        H5Aread(attribute, type, &value) < 0)
        return false;
    const char *text = H5Tis_variable_str(type) > 0 ? value.pointer : value.text;
    return text && !strcasecmp(text, "true");
}

/* The range applies to the stored values. One given in the unpacked type is ignored. */
static void read_valid_range(struct packing *packing, hid_t dataset, struct dtype stored)
{
    static const char *const names[] = {"valid_range", "valid_min", "valid_max"};
    for (int i = 0; i < 3 && stored.kind != 'c' && packing->unsigned_range == 0; i++)
        if (H5Aexists(dataset, names[i]) > 0 &&
            H5Tget_class(H5Aget_type(H5Aopen(dataset, names[i], H5P_DEFAULT))) ==
                (stored.kind == 'f' ? H5T_FLOAT : H5T_INTEGER))
            read_numbers(dataset, names[i], packing->valid + (i == 2), i ? 1 : 2);
    for (int end = 0; end < 2 && stored.kind == 'f' && stored.size == 4; end++)
        packing->valid[end] = (float)packing->valid[end];
}

bool packing_read(struct packing *packing, hid_t dataset, struct dtype stored)
{
    double marks[MAX_MISSING_MARKS + 1] = {default_fill(stored)};
    *packing = (struct packing){.scale = 1, .valid = {-INFINITY, INFINITY}};
    int fills = read_numbers(dataset, "_FillValue", marks, 1);
    bool is_netcdf = H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0;
    fills = fills ? fills : is_netcdf && strchr("fiu", stored.kind);
    int others = read_numbers(dataset, "missing_value", marks + (fills > 0), MAX_MISSING_MARKS);
    if (fills < 0 || others < 0 || read_numbers(dataset, "scale_factor", &packing->scale, 1) < 0 ||
        read_numbers(dataset, "add_offset", &packing->offset, 1) < 0)
        return false;
    for (int i = 0; i < fills + others; i++)
        if (isfinite(marks[i]))
            packing->missing[packing->missing_count++] =
                stored.kind == 'f' && stored.size == 4 ? (float)marks[i] : marks[i];
    if (stored.kind == 'i' && says_true(dataset, "_Unsigned"))
        packing->unsigned_range = ldexp(1, 8 * stored.size);
    if (is_netcdf)
        read_valid_range(packing, dataset, stored);
    packing->applies = isfinite(packing->valid[0]) || isfinite(packing->valid[1]) ||
                       packing->scale != 1 || packing->offset != 0 || packing->missing_count ||
                       packing->unsigned_range != 0;
    return !packing->applies || stored.kind != 'c';
}

void packing_apply(const struct packing *packing, double *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        double value =
            values[i] < packing->valid[0] || values[i] > packing->valid[1] ? NAN : values[i];
        for (int mark = 0; mark < packing->missing_count; mark++)
            value = value == packing->missing[mark] ? NAN : value;
        value += value < 0 ? packing->unsigned_range : 0;
        values[i] = value * packing->scale + packing->offset;
    }
}
