/* netCDF's CF conventions: a value is stored * scale_factor + add_offset, and _FillValue,
 * missing_value and valid_range mark those that are missing. */
#ifndef MATFIT_MATRIX_FORMATS_HDF5_HELPER_PACKING_H
#define MATFIT_MATRIX_FORMATS_HDF5_HELPER_PACKING_H

#include "matrix/staging/files/dtype.h"

#include <hdf5.h>

enum { MAX_MISSING_MARKS = 8 };

struct packing {
    bool applies; /* then the values are read as doubles */
    double scale, offset;
    double unsigned_range; /* to add to a negative value, for _Unsigned; or 0 */
    double valid[2];       /* the least and the most */
    int missing_count;
    double missing[MAX_MISSING_MARKS + 1];
};

/* False when one of those attributes does not hold what it should. */
bool packing_read(struct packing *packing, hid_t dataset, struct dtype stored);

/* Missing values become NaN. */
void packing_apply(const struct packing *packing, double *values, int64_t count);

#endif
