/* MATLAB's level 5 files, which `save` writes by default (-v7), and with -v6. */
#ifndef MATFIT_MATRIX_FORMATS_MATLAB_MAT5_H
#define MATFIT_MATRIX_FORMATS_MATLAB_MAT5_H

#include "matrix/staging/reading.h"

#define MAT5_MAGIC "MATLAB 5.0"

format_reader read_mat5;

#endif
