#include "spec/starter.h"

#include "base/json.h"
#include "base/status.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *purpose, *matrix, *target, *generated, *without_target;
} KINDS[] = {
    [JOB_MULTILOGREG] =
        {"Fits a multinomial logistic regression of the labels Y on X.", "X", "Y",
         "  X: {generate: classes, rows: 20000, cols: 100, classes: 5, density: 0.1}\n",
         "not needed when X carries its labels, as LIBSVM does"},
    [JOB_LU] = {"Solves A X = B by LU with partial pivoting.", "A", "B",
                "  A: {generate: random, rows: 2000, cols: 2000}\n"
                "  B: {generate: ones, rows: 2000, cols: 1}\n",
                "without B, the job only factors A and keeps the factors"},
    [JOB_QR] = {"Solves A X = B by QR: least squares, or least norm when A is wide.", "A", "B",
                "  A: {generate: random, rows: 100000, cols: 100}\n"
                "  B: {generate: ones, rows: 100000, cols: 1}\n",
                "without B, the job only factors A and keeps the factors"},
};

static const char MODEL_PARAMS[] =
    "params:\n"
    "  icpt: 1          # 0: no intercept; 1: an intercept; 2: also standardise the columns\n"
    "  baseline: none   # a column of coefficients for every class; or the label that has none\n"
    "  reg: 0           # the L2 penalty; or a list, to choose from by validation\n"
    "  tol: 1e-6        # stop when the Newton decrement has shrunk by this factor\n"
    "  moi: 100         # or after this many iterations\n"
    "  # validation: 0.2          # the share of the rows to hold out\n"
    "  # class_weight: balanced\n";

static const char RESOURCES[] =
    "\n# matfit derives what you leave out.\n"
    "# resources:\n"
    "#   mem: 2G                         # less makes it slower, down to a stated minimum\n"
    "#   cpus: 8\n"
    "#   device: auto                    # or cpu, gpu\n"
    "#   reserve: {mem: 1G, time: 10m}   # for the script's other commands\n";

static int write_entry(FILE *to, const char *indent, const char *key, const char *value)
{
    fprintf(to, "%s%s", indent, key);
    if (!json_put_quoted(to, ": ", value, "\n"))
        return fail(STATUS_INPUT, "init: '%s' is not UTF-8, so a spec cannot name it", value);
    return STATUS_OK;
}

/* In the name of a file that exists, % and ~ mean themselves. */
static int write_path(FILE *to, const char *indent, const char *key, const char *path)
{
    if (access(path, F_OK)) {
        if (!strstr(path, "%a") && !strstr(path, "%j"))
            warning("%s: %s; to submit the job before it exists, declare its rows and cols", path,
                    strerror(errno));
        return write_entry(to, indent, key, path);
    }
    char escaped[2 * PATH_MAX + 2], *end = stpcpy(escaped, *path == '~' ? "./" : "");
    for (; *path; path++) {
        if (*path == '%')
            *end++ = '%';
        *end++ = *path;
    }
    *end = '\0';
    return write_entry(to, indent, key, escaped);
}

static int write_inputs(const struct starter *starter, FILE *to)
{
    const char *target = KINDS[starter->job].target;
    fprintf(to, "  %s:\n", KINDS[starter->job].matrix);
    TRY(write_path(to, "    ", "path", starter->matrix));
    if (starter->target)
        return write_path(to, "  ", target, starter->target);
    if (starter->target_column)
        return write_entry(to, "    ", "target", starter->target_column);
    fprintf(to,
            "    # target: y   # when %s is a column of this file: its name, or its number\n"
            "  # %s: FILE       # %s\n",
            target, target, KINDS[starter->job].without_target);
    return STATUS_OK;
}

int starter_write(const struct starter *starter, FILE *to)
{
    fprintf(to, "# %s\njob: %s\n\ninputs:   # paths are relative to this file\n",
            KINDS[starter->job].purpose, job_name_text(starter->job));
    if (starter->matrix)
        TRY(write_inputs(starter, to));
    else
        fputs(KINDS[starter->job].generated, to);
    fprintf(to, "\n%sprecision: double   # or single\n\noutput:\n",
            starter->job == JOB_MULTILOGREG ? MODEL_PARAMS : "");
    TRY(write_entry(to, "  ", "dir", starter->output));
    fputs("  format: npy   # or mtx, csv\n", to);
    if (starter->job != JOB_MULTILOGREG)
        fputs("  # keep_factors: true   # for later right-hand sides\n", to);
    fputs(RESOURCES, to);
    return STATUS_OK;
}
