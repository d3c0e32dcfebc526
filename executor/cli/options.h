/* A subcommand's arguments. Options and operands may come in any order. */
#ifndef MATFIT_CLI_OPTIONS_H
#define MATFIT_CLI_OPTIONS_H

#include "plan/givens.h"
#include "spec/spec.h"

#include <stdbool.h>

/* A command's own long option: it sets `flag`, or takes an argument into `value`. */
struct own_option {
    const char *name;
    bool *flag;
    const char **value;
};

/* The options of RESOURCE_OPTIONS_HELP, and of SPEC_OPTIONS_HELP. */
enum shared_options { TAKES_RESOURCES = 1, TAKES_SPEC = 2 };

struct syntax {
    const struct own_option *own; /* ended by a zeroed entry */
    unsigned shared;              /* of enum shared_options */
    int min_operands, max_operands;
};

struct options {
    struct givens givens;
    const char *site;        /* for site_load; NULL when not given */
    struct spec_source spec; /* without its path: see spec_source_name */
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

#define SPEC_OPTIONS_HELP                                                                          \
    "  --set KEY=VALUE  change a key of the spec, as in params.reg=0.1; null removes it\n"         \
    "  --output DIR     the output folder, in place of the spec's\n"                               \
    "  --array-task N   what %a stands for in paths\n"

int options_parse(struct options *options, int argc, char **argv, struct syntax syntax);

/* Sets the source's path from an operand. For "-" it reads the text from stdin. */
int spec_source_name(struct spec_source *source, const char *operand);
int spec_source_set(struct spec_source *source, const char *setting);

/* For own options' arguments; `option` is as typed, such as "--mem". */
int option_size(const char *option, const char *text, uint64_t *bytes);
int option_count(const char *option, const char *text, int most, int *count);

#endif
