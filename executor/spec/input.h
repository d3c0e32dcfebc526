#ifndef MATFIT_SPEC_INPUT_H
#define MATFIT_SPEC_INPUT_H

#include "spec/field.h"
#include "spec/input_spec.h"

/* In the order of enum input_format; NULL ends it. */
extern const char *const input_format_names[];

/* The first of some keys, given as enum format_key. */
const char *format_key_name(unsigned bits);

/* Reads one entry of `inputs`: a path or a mapping. An absent field leaves `present` false. */
void input_spec_read(struct input_spec *input, struct field field);

#endif
