#include "base/folder.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/options.h"
#include "run/kept_factors.h"
#include "spec/suggest.h"

#include <stdio.h>

/* Q is formed this many columns at a time. */
enum { Q_COLUMNS = 64 };

static int move_file(void *to_folder, const char *from_folder, const char *name)
{
    if (*name == '.')
        return STATUS_OK;
    if (folder_has(to_folder, name))
        TRY(folder_set_aside(to_folder, name));
    TRY(folder_move(from_folder, name, to_folder, name));
    printf("%s/%s\n", (const char *)to_folder, name);
    return STATUS_OK;
}

/* The files appear only once all are whole. */
static int export_whole(struct kept_factors *factors, const char *folder, enum result_format format)
{
    struct scratch stage;
    int status = scratch_make(&stage, folder);
    if (!status)
        status = factors->kind->export_to(factors->solver, stage.dir, format);
    if (!status)
        status = folder_each(stage.dir, move_file, (void *)folder);
    scratch_remove(&stage);
    return status;
}

static int export_main(int argc, char **argv)
{
    static struct kept_factors factors;
    const char *format_name = "npy", *mem = NULL, *site = NULL;
    const struct own_option own[] = {
        {"format", NULL, &format_name}, {"mem", NULL, &mem}, {"site", NULL, &site}, {0}};
    struct givens givens = {.device = DEVICE_CPU};
    struct options options;
    TRY(options_parse(&options, argc, argv, (struct syntax){own, 0, 1, 2}));
    int format = name_index(format_name, RESULT_FORMAT_NAMES);
    if (format < 0)
        return fail(STATUS_INPUT, "--format: '%s' is not npy, mtx or csv", format_name);
    if (mem)
        TRY(option_size("--mem", mem, &givens.mem));
    int status = kept_factors_open(&factors, options.operands[0], Q_COLUMNS, &givens, site);
    if (!status)
        status = export_whole(&factors, options.operands[options.operand_count - 1], format);
    kept_factors_close(&factors);
    return status;
}

const struct command export_command = {
    "write kept factors as ordinary files",
    "Usage: matfit export DIR [FOLDER] [OPTION...]\n\n"
    "Writes the factors kept in DIR, an earlier job's output folder, into FOLDER or else DIR:\n"
    "L, U and P with A[P, :] = L U, or Q and R with A = Q R. It prints the files' names.\n\n"
    "Options:\n"
    "  --format F       npy (the default), mtx or csv; sparse factors are always mtx\n"
    "  --mem SIZE       memory to fit in: K, M, G or T, in powers of 1024\n"
    "  --site FILE      the site file to read\n\n"
    "Examples:\n"
    "  matfit export results\n"
    "  matfit export results factors-as-text --format csv\n",
    export_main};
