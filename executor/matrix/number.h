/* Numbers as text, correctly rounded both ways. */
#ifndef MATFIT_MATRIX_NUMBER_H
#define MATFIT_MATRIX_NUMBER_H

#ifdef __cplusplus
extern "C" {
#endif

enum { NUMBER_MAX_CHARS = 32 };

/* Reads the number at `at`, Fortran's 1D+03 and NaN and Inf included. Returns where it ends, or
 * NULL when there is none. */
const char *number_parse(const char *at, const char *end, char decimal, double *value);

/* Also 3.14-114: Fortran drops the E from an exponent of three digits. */
const char *fortran_parse(const char *at, const char *end, double *value);

/* Writes the fewest digits that read back as `value`, and returns where they end. */
char *number_format(char *at, double value);

#ifdef __cplusplus
}
#endif

#endif
