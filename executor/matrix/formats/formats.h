/* The table of input formats. */
#ifndef MATFIT_MATRIX_FORMATS_FORMATS_H
#define MATFIT_MATRIX_FORMATS_FORMATS_H

#include "matrix/formats/text/text.h"

struct format {
    format_reader *read; /* or, for one text, the next */
    text_parser *parse;
    const char *pattern; /* of its usual file names, for fnmatch */
    bool is_text, has_parts;
    unsigned keys; /* that it takes, of enum format_key */
};

/* By enum input_format. */
extern const struct format formats[];

/* FORMAT_AUTO when the name does not tell. */
enum input_format format_from_name(const char *path);

/* Refuses a key that the format would pass over. */
int format_check_keys(const struct input_spec *spec, enum input_format format);

/* Sets spec.format from the file's first bytes, its .mtd file or its name. */
int reading_identify(struct reading *reading);

#endif
