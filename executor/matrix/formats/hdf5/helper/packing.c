#include "matrix/formats/hdf5/helper/packing.h"

#include <math.h>
#include <strings.h>

/* What netCDF leaves where no real number was written. */
#define DEFAULT_FILL 9.9692099683868690e+36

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

bool packing_read(struct packing *packing, hid_t dataset, struct dtype stored)
{
    double marks[MAX_MISSING_MARKS + 1] = {DEFAULT_FILL};
    *packing = (struct packing){.scale = 1};
    int fills = read_numbers(dataset, "_FillValue", marks, 1);
    bool is_netcdf = H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0;
    fills = fills ? fills : is_netcdf && stored.kind == 'f';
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
    packing->applies = packing->scale != 1 || packing->offset != 0 || packing->missing_count ||
                       packing->unsigned_range != 0;
    return !packing->applies || stored.kind != 'c';
}

void packing_apply(const struct packing *packing, double *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        double value = values[i];
        for (int mark = 0; mark < packing->missing_count; mark++)
            value = value == packing->missing[mark] ? NAN : value;
        value += value < 0 ? packing->unsigned_range : 0;
        values[i] = value * packing->scale + packing->offset;
    }
}
