#include "matrix/formats/convert.h"
#include "base/paths.h"
#include "cli/command.h"
#include "cli/opened_inputs.h"
#include "cli/options.h"
#include "matrix/formats/formats.h"
#include "plan/allocation.h"
#include "spec/input.h"

#include <libgen.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

enum output { OUTPUT_MATRIX, OUTPUT_TARGET, OUTPUT_CLASSES, OUTPUTS };

struct conversion {
    bool force;
    struct opened_inputs opened;
    enum input_format format;
    char paths[OUTPUTS][PATH_MAX];
};

static int name_outputs(struct conversion *self, const char *path)
{
    const char *dot = strrchr(path, '.');
    self->format = format_from_name(path);
    bool writable = self->format == FORMAT_NPY || self->format == FORMAT_NPZ ||
                    self->format == FORMAT_MTX || self->format == FORMAT_CSV;
    if (!writable || strcasecmp(dot + 1, input_format_names[self->format]))
        return fail(STATUS_INPUT, "%s: name the output .npy, .npz, .mtx or .csv", path);
    const char *endings[OUTPUTS] = {dot, ".target.npy", ".classes.txt"};
    for (int i = 0; i < OUTPUTS; i++)
        if (snprintf(self->paths[i], PATH_MAX, "%.*s%s", (int)(dot - path), path, endings[i]) >=
            PATH_MAX)
            return fail(STATUS_INPUT, "%.200s: the path is too long", path);
    return STATUS_OK;
}

static int check_free(const struct conversion *self, enum output output)
{
    struct stat about;
    if (self->force || lstat(self->paths[output], &about))
        return STATUS_OK;
    return fail(STATUS_INPUT, "%s: exists; replace it with --force", self->paths[output]);
}

static int write_class_names(const struct source *labels, const char *folder)
{
    char path[PATH_MAX];
    TRY(path_join(path, folder, "classes.txt"));
    FILE *stream = fopen(path, "we");
    for (int64_t i = 0; stream && i < labels->info.classes; i++)
        fprintf(stream, "%s\n", labels->class_names[i]);
    if (!stream || (ferror(stream) | fclose(stream)))
        return fail_errno(STATUS_SYSTEM, "%s: cannot write", path);
    return STATUS_OK;
}

static int publish(const struct conversion *self, enum output output, const char *made)
{
    char path[PATH_MAX];
    TRY(path_join(path, self->opened.scratch.dir, made));
    if (rename(path, self->paths[output]))
        return fail_errno(STATUS_SYSTEM, "%s: cannot create", self->paths[output]);
    printf("Wrote %s\n", self->paths[output]);
    return STATUS_OK;
}

/* Each file is complete before any appears. */
static int write_outputs(struct conversion *self)
{
    struct opened_inputs *opened = &self->opened;
    const struct inputs *inputs = &opened->inputs;
    const struct source *labels = inputs->target.source;
    const struct source *target = inputs->matrix.present ? labels : NULL;
    const struct input *matrix = inputs->matrix.present ? &inputs->matrix : &inputs->target;
    bool has_words = labels && labels->class_names && !labels->class_values;
    if (self->format == FORMAT_NPZ && !matrix->info.sparse)
        return fail(STATUS_INPUT, "%s: .npz is for a sparse matrix; name the output .npy",
                    self->paths[OUTPUT_MATRIX]);
    TRY(target ? check_free(self, OUTPUT_TARGET) : STATUS_OK);
    TRY(has_words ? check_free(self, OUTPUT_CLASSES) : STATUS_OK);

    const char *folder = opened->scratch.dir;
    char made[32];
    snprintf(made, sizeof made, "matrix.%s", input_format_names[self->format]);
    TRY(source_convert(matrix->source, folder, "matrix", self->format, &opened->arena));
    TRY(target ? source_convert(target, folder, "target", FORMAT_NPY, &opened->arena) : STATUS_OK);
    TRY(has_words ? write_class_names(labels, folder) : STATUS_OK);
    TRY(publish(self, OUTPUT_MATRIX, made));
    TRY(target ? publish(self, OUTPUT_TARGET, "target.npy") : STATUS_OK);
    return has_words ? publish(self, OUTPUT_CLASSES, "classes.txt") : STATUS_OK;
}

static int convert(struct conversion *self, char **words, int count)
{
    /* With keys for a generator or for CSR's three files, the first word is the output. */
    int files = is_key_and_value(words[1]) ? 1 : 2;
    TRY(name_outputs(self, words[files - 1]));
    TRY(check_free(self, OUTPUT_MATRIX));
    TRY(spec_for_file(&self->opened.spec, files == 2 ? words[0] : NULL, words + files,
                      count - files));
    char folder[PATH_MAX];
    memcpy(folder, self->paths[OUTPUT_MATRIX], sizeof folder);
    TRY(scratch_make(&self->opened.scratch, dirname(folder)));
    TRY(opened_inputs_guess(&self->opened, self->opened.spec.matrix.generate == GENERATE_CLASSES));
    return write_outputs(self);
}

static int convert_main(int argc, char **argv)
{
    static struct conversion self;
    const char *cpus = NULL;
    const struct own_option own[] = {{"force", &self.force, NULL}, {"cpus", NULL, &cpus}, {0}};
    struct options options;
    struct allocation allocation;
    TRY(options_parse(&options, argc, argv, (struct syntax){own, 0, 2, INT_MAX}));
    allocation_read(&allocation);
    self.opened.threads = allocation.cpus;
    if (cpus)
        TRY(option_count("--cpus", cpus, INT16_MAX, &self.opened.threads));
    int status = convert(&self, options.operands, options.operand_count);
    opened_inputs_close(&self.opened);
    return status;
}

const struct command convert_command = {
    "write an input in a binary form, or as Matrix Market or CSV",
    "Usage: matfit convert FILE OUTPUT [KEY=VALUE]... [OPTION...]\n\n"
    "OUTPUT's extension gives its format: .npy, .npz (SciPy's CSR, for a sparse FILE), .mtx or\n"
    ".csv. Labels or a right-hand side that FILE carries go to OUTPUT's name with .target.npy.\n"
    "Labels that are words become 1, 2, 3, in the order of the lines of "
    ".classes.txt.\n\n" INPUT_KEYS_HELP
    "Leave FILE out when the keys are a generator's, or name CSR's three files.\n\n"
    "Options:\n"
    "  --force          replace files that exist\n"
    "  --cpus N         cores to use\n\n"
    "Examples:\n"
    "  matfit convert train.libsvm.gz train.npz\n"
    "  matfit convert prices.csv prices.npy target=price ignore=id\n"
    "  matfit convert A.npy generate=random rows=5000 cols=5000\n",
    convert_main};
