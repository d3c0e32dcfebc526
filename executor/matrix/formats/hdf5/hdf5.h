/* HDF5, with netCDF-4 and MATLAB 7.3. */
#ifndef MATFIT_MATRIX_FORMATS_HDF5_HDF5_H
#define MATFIT_MATRIX_FORMATS_HDF5_HDF5_H

#include "matrix/staging/reading.h"

format_reader read_hdf5;

#endif
