/* One variable of a level 5 MAT-file, read from start to end. After MathWorks' "MAT-File Format": a
 * variable is an element, perhaps compressed, that holds its flags, shape, name and values as
 * elements in turn, each a tag and bytes padded to 8. */
#ifndef MATFIT_MATRIX_FORMATS_MATLAB_VARIABLE_H
#define MATFIT_MATRIX_FORMATS_MATLAB_VARIABLE_H

#include "matrix/staging/files/byte_stream.h"
#include "matrix/staging/files/dtype.h"
#include "matrix/staging/files/spool.h"

enum { MAT_HEADER_BYTES = 128 };

struct mat_element {
    uint32_t type, bytes;
    bool is_small; /* its bytes are in its tag */
    char small[4];
};

struct mat_variable {
    struct byte_stream stream;
    bool swapped;
    uint64_t next;  /* where the next variable begins in the file */
    bool is_matrix; /* of numbers, in two dimensions; otherwise what follows may be unset */
    bool sparse, is_complex, logical;
    int64_t rows, cols;
    char name[64];
};

/* Reads as far as the values. Close the stream whether or not this worked. */
int mat_variable_open(struct mat_variable *variable, const struct file *file, uint64_t offset,
                      bool swapped, char *coded);

/* Reads the tag of the next element, which must hold numbers. */
int mat_variable_next(struct mat_variable *variable, struct mat_element *element,
                      struct dtype *dtype);

/* Puts that element's bytes in a spool, and finishes it. */
int mat_variable_copy(struct mat_variable *variable, const struct mat_element *element,
                      struct spool *to);

/* After the last element: reads on to the checksum, if it is compressed. */
int mat_variable_finish(struct mat_variable *variable);

int mat_variable_damaged(const struct mat_variable *variable);

#endif
