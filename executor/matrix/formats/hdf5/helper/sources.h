/* The other files that hold a dataset's values: a link's, a virtual dataset's, or external ones. */
#ifndef MATFIT_MATRIX_FORMATS_HDF5_HELPER_SOURCES_H
#define MATFIT_MATRIX_FORMATS_HDF5_HELPER_SOURCES_H

#include <hdf5.h>
#include <stdint.h>

/* Fails if a source is missing, or leaves part of a virtual dataset empty: the library would give
 * the fill value there. Adds the other files' sizes and ctimes to the hash `*stamp`. `depth`
 * counts the virtual datasets above this one. */
int sources_check(hid_t dataset, const char *path, uint64_t *stamp, int depth);

#endif
