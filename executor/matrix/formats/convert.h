/* Writes a source as a file of another format. */
#ifndef MATFIT_MATRIX_FORMATS_CONVERT_H
#define MATFIT_MATRIX_FORMATS_CONVERT_H

#include "base/arena.h"
#include "matrix/source.h"
#include "spec/input_spec.h"

/* Creates folder/name.EXTENSION, with the format's name as the extension: npy, csv, mtx, or for a
 * sparse source npz. Starts a phase of the arena. */
int source_convert(const struct source *source, const char *folder, const char *name,
                   enum input_format format, struct arena *arena);

#endif
