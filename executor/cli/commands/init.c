#include "base/file.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/options.h"
#include "spec/starter.h"
#include "spec/suggest.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LONGEST_NAME = 100 };

/* It goes unquoted into an #SBATCH line. */
static int check_name(const char *name)
{
    bool plain = *name && *name != '-' && strlen(name) <= LONGEST_NAME;
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        plain &= isalnum(*at) || *at > SCHAR_MAX || strchr("._-+", *at);
    return plain ? STATUS_OK
                 : fail(STATUS_INPUT,
                        "--name: '%s' is not a plain file name; use letters, digits, "
                        "'.', '_' and '-'",
                        name);
}

static int check_free(const char *path)
{
    struct stat about;
    return lstat(path, &about) ? STATUS_OK
                               : fail(STATUS_INPUT,
                                      "%s: exists; choose another --name, or replace "
                                      "it with --force",
                                      path);
}

static int write_spec(const char *path, const struct starter *starter)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return fail_errno(STATUS_SYSTEM, "%s: cannot write", path);
    int status = starter_write(starter, stream);
    fclose(stream);
    if (!status)
        status = file_replace(path, text, length);
    free(text);
    return status;
}

static int write_script(const char *path, const char *spec_path)
{
    char text[3 * NAME_MAX];
    int length = snprintf(
        text, sizeof text,
        "#!/bin/bash\n#SBATCH --matfit=%s\n"
        "# matfit derives --mem, --cpus-per-task, --gres and --time. Any that you set wins.\n"
        "# Where sbatch does not know --matfit, submit with: matfit sbatch %s\n"
        "exec matfit run\n",
        spec_path, spec_path);
    return file_replace(path, text, length);
}

static int init_main(int argc, char **argv)
{
    const char *name = "job";
    bool force = false;
    struct starter starter = {0};
    const struct own_option own[] = {{"name", NULL, &name},
                                     {"target", NULL, &starter.target_column},
                                     {"force", &force, NULL},
                                     {0}};
    struct options options;
    TRY(options_parse(&options, argc, argv, (struct syntax){own, 0, 1, 3}));
    int job = name_index(options.operands[0], JOB_NAME_TEXTS);
    if (job < 0)
        return fail(STATUS_INPUT, "init: unknown kind of job '%s' (%s)", options.operands[0],
                    suggest(options.operands[0], JOB_NAME_TEXTS).text);
    starter.job = job;
    TRY(check_name(name));
    if (starter.target_column && options.operand_count != 2)
        return fail(STATUS_INPUT,
                    "init: --target names a column of FILE, so give exactly one file");
    starter.matrix = options.operand_count > 1 ? options.operands[1] : NULL;
    starter.target = options.operand_count > 2 ? options.operands[2] : NULL;

    char spec_path[NAME_MAX], script_path[NAME_MAX], output[NAME_MAX];
    snprintf(spec_path, sizeof spec_path, "%s.yaml", name);
    snprintf(script_path, sizeof script_path, "%s.sh", name);
    snprintf(output, sizeof output, "%s-results", name);
    starter.output = strcmp(name, "job") ? output : "results";
    if (!force) {
        TRY(check_free(spec_path));
        TRY(check_free(script_path));
    }
    TRY(write_spec(spec_path, &starter));
    TRY(write_script(script_path, spec_path));
    printf("Wrote %1$s and %2$s. Next:\n  matfit plan %1$s\n  matfit run %1$s, or sbatch %2$s\n",
           spec_path, script_path);
    return STATUS_OK;
}

const struct command init_command = {
    "write a commented starter spec and job script",
    "Usage: matfit init KIND [FILE [FILE]] [OPTION...]\n\n"
    "Writes job.yaml and job.sh in this folder. KIND is lu, qr or multilogreg. The first FILE is\n"
    "the matrix, and the second the right-hand side or the labels. With no FILE the job is a "
    "small\n"
    "generated one.\n\n"
    "Options:\n"
    "  --target COLUMN  the right-hand side or label is this column of FILE, by name or number\n"
    "  --name NAME      write NAME.yaml and NAME.sh\n"
    "  --force          replace them if they exist\n"
    "\nExamples:\n"
    "  matfit init lu A.npy b.npy\n"
    "  matfit init qr prices.csv --target price\n"
    "  matfit init multilogreg train.libsvm --name train\n",
    init_main};
