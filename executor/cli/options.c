#include "cli/options.h"

#include "base/sizes.h"
#include "base/status.h"
#include "run/slurm/launch.h"
#include "spec/document.h"
#include "spec/suggest.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* getopt's codes, past those of letters. */
enum { MEM = 256, CPUS, DEVICE, GPUS, GPU_MEM, SITE, SET, OUTPUT, TASK, FIRST_OWN };
enum { MAX_OPTIONS = 48 };

/* In the order of the codes: those of TAKES_RESOURCES, and from SET on those of TAKES_SPEC. */
static const char *const SHARED_NAMES[FIRST_OWN - MEM] = {
    "mem", "cpus", "device", "gpus", "gpu-mem", "site", "set", "output", "array-task"};

int spec_source_name(struct spec_source *source, const char *operand)
{
    static char text[DOCUMENT_MAX_BYTES + 2];
    source->path = operand;
    if (!operand || strcmp(operand, "-"))
        return STATUS_OK;
    /* A name without a folder, so paths count from the current one. */
    source->path = "stdin";
    source->text = launch_spec_text();
    if (source->text)
        return STATUS_OK;
    size_t length = fread(text, 1, sizeof text - 1, stdin);
    if (ferror(stdin))
        return fail_errno(STATUS_INPUT, "stdin: cannot read");
    if (strlen(text) != length)
        return fail(STATUS_INPUT, "stdin: is not UTF-8 text");
    source->text = text;
    return STATUS_OK;
}

int spec_source_set(struct spec_source *source, const char *setting)
{
    if (source->setting_count == MAX_SETTINGS)
        return fail(STATUS_INPUT, "--set: more than %d of them", MAX_SETTINGS);
    source->settings[source->setting_count++] = setting;
    return STATUS_OK;
}

static int parse_task(const char *text, const char **task)
{
    if (!*text || text[strspn(text, "0123456789")])
        return fail(STATUS_INPUT, "--array-task: '%s' is not a whole number from 0", text);
    *task = text;
    return STATUS_OK;
}

int option_size(const char *option, const char *text, uint64_t *bytes)
{
    if (!size_parse(text, bytes) || !*bytes)
        return fail(STATUS_INPUT, "%s: '%s' is not a size such as 512M or 2G", option, text);
    return STATUS_OK;
}

int option_count(const char *option, const char *text, int most, int *count)
{
    char *rest;
    long value = strtol(text, &rest, 10);
    if (*rest || value < 1 || value > most)
        return fail(STATUS_INPUT, "%s: '%s' is not a whole number from 1 to %d", option, text,
                    most);
    *count = (int)value;
    return STATUS_OK;
}

static int parse_device(const char *text, enum device_choice *device)
{
    int index = name_index(text, NAMES("auto", "cpu", "gpu"));
    *device = (enum device_choice)index;
    return index < 0 ? fail(STATUS_INPUT, "--device: '%s' is not auto, cpu or gpu", text)
                     : STATUS_OK;
}

static int parse_gpus(const char *text, struct givens *givens)
{
    const char *colon = strrchr(text, ':');
    if (colon)
        snprintf(givens->gpu_type, sizeof givens->gpu_type, "%.*s", (int)(colon - text), text);
    return option_count("--gpus", colon ? colon + 1 : text, MAX_DEVICES, &givens->gpus);
}

static int apply(struct options *options, int code, const struct own_option *own)
{
    struct givens *givens = &options->givens;
    switch (code) {
    case MEM:
        givens->mem_source = "--mem";
        return option_size("--mem", optarg, &givens->mem);
    case CPUS:
        return option_count("--cpus", optarg, MAX_CPUS, &givens->cpus);
    case DEVICE:
        return parse_device(optarg, &givens->device);
    case GPUS:
        return parse_gpus(optarg, givens);
    case GPU_MEM:
        return option_size("--gpu-mem", optarg, &givens->gpu_mem);
    case SITE:
        options->site = optarg;
        return STATUS_OK;
    case SET:
        return spec_source_set(&options->spec, optarg);
    case OUTPUT:
        options->spec.output = optarg;
        return STATUS_OK;
    case TASK:
        return parse_task(optarg, &options->spec.substitutions.array_task);
    default:
        if (own[code - FIRST_OWN].value)
            *own[code - FIRST_OWN].value = optarg;
        else
            *own[code - FIRST_OWN].flag = true;
        return STATUS_OK;
    }
}

static void list_options(struct option *table, struct syntax syntax)
{
    for (int code = MEM; code < FIRST_OWN; code++)
        if (syntax.shared & (code < SET ? TAKES_RESOURCES : TAKES_SPEC))
            *table++ = (struct option){SHARED_NAMES[code - MEM], required_argument, NULL, code};
    for (int i = 0; syntax.own[i].name; i++) {
        int argument = syntax.own[i].value ? required_argument : no_argument;
        *table++ = (struct option){syntax.own[i].name, argument, NULL, FIRST_OWN + i};
    }
}

static int usage_error(const char *command, const char *cause, const char *word)
{
    return fail(STATUS_INPUT, "%s: %s '%s'; see 'matfit %s --help'", command, cause, word, command);
}

int options_parse(struct options *options, int argc, char **argv, struct syntax syntax)
{
    struct option table[MAX_OPTIONS] = {0};
    list_options(table, syntax);
    *options = (struct options){
        .spec.substitutions = {getenv("SLURM_ARRAY_TASK_ID"), getenv("SLURM_JOB_ID")}};
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, ":", table, NULL)) != -1;) {
        if (code == ':')
            return usage_error(argv[0], "no value after", argv[optind - 1]);
        if (code == '?') {
            char letter[] = {'-', (char)optopt, '\0'};
            bool is_letter = optopt > 0 && optopt < MEM;
            return usage_error(argv[0], "unknown option", is_letter ? letter : argv[optind - 1]);
        }
        TRY(apply(options, code, syntax.own));
    }
    struct givens *givens = &options->givens;
    if (givens->gpus && givens->device == DEVICE_CPU)
        return fail(STATUS_INPUT, "--gpus contradicts --device cpu; remove one of them");
    if (givens->gpus)
        givens->device = DEVICE_GPU;
    options->operands = argv + optind;
    options->operand_count = argc - optind;
    if (options->operand_count > syntax.max_operands)
        return usage_error(argv[0], "unexpected argument", options->operands[syntax.max_operands]);
    if (options->operand_count < syntax.min_operands)
        return fail(STATUS_INPUT, "%s: an argument is missing; see 'matfit %s --help'", argv[0],
                    argv[0]);
    return STATUS_OK;
}
