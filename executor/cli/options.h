/* A subcommand's arguments. Options and operands may come in any order. */
#ifndef MATFIT_CLI_OPTIONS_H
#define MATFIT_CLI_OPTIONS_H

#include "plan/givens.h"

#include <stdbool.h>

/* A command's own long option: it sets `flag`, or takes an argument into `value`. */
struct own_option {
    const char *name;
    bool *flag;
    const char **value;
};

struct syntax {
    const struct own_option *own; /* ended by a zeroed entry; may be NULL */
    bool takes_resources;         /* the options of RESOURCE_OPTIONS_HELP */
    int min_operands, max_operands;
};

struct options {
    struct givens givens;
    const char *site; /* for site_load; NULL when not given */
    char **operands;
    int operand_count;
};

#define RESOURCE_OPTIONS_HELP                                                                      \
    "  --mem SIZE       memory to fit in: K, M, G or T, in powers of 1024\n"                       \
    "  --cpus N         cores to use\n"                                                            \
    "  --device D       auto, cpu or gpu\n"                                                        \
    "  --gpus [TYPE:]N  GPUs to use\n"                                                             \
    "  --gpu-mem SIZE   memory to fit in on each GPU\n"                                            \
    "  --site FILE      the site file to read\n"

int options_parse(struct options *options, int argc, char **argv, struct syntax syntax);

/* For own options' arguments; `option` is as typed, such as "--mem". */
int option_size(const char *option, const char *text, uint64_t *bytes);
int option_count(const char *option, const char *text, int most, int *count);

#endif
