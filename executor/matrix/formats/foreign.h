/* Files that matfit does not read: each is named for what it is, with a way to convert it. */
#ifndef MATFIT_MATRIX_FORMATS_FOREIGN_H
#define MATFIT_MATRIX_FORMATS_FOREIGN_H

#include "matrix/formats/text/text.h"

/* `head` is a file's first bytes, decompressed, with a NUL after them. */
int refuse_foreign(const struct input_spec *spec, struct span head);

/* Also refuses any binary file. */
int refuse_unless_text(const struct input_spec *spec, struct span head);

int refuse_foreign_folder(const struct input_spec *spec);

static inline bool begins(struct span head, int64_t offset, const char *magic)
{
    int64_t length = (int64_t)strlen(magic);
    return head.end - head.at >= offset + length && !memcmp(head.at + offset, magic, length);
}

#endif
