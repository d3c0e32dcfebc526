/* The files that a program's text may refer to. Many of the names will be of no file. */
#ifndef MATFIT_LEARN_REFERENCES_H
#define MATFIT_LEARN_REFERENCES_H

#define BETWEEN_NAMES " \t\n\r\"'`=;,()<>|&"

struct references {
    void (*found)(void *context, const char *name, const char *source);
    void *context;
    const char *source; /* the file that the text is from, or NULL */
};

/* The words with a dot, and the modules of Python's -m. */
void references_in_line(const char *line, struct references references);

/* Those, and the modules that it imports. A large or binary file has none. */
void references_in_file(int folder, const char *path, struct references references);

#endif
