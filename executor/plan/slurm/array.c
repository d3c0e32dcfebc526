#include "plan/slurm/array.h"

#include "base/folder.h"
#include "base/sizes.h"
#include "base/slurm_text.h"
#include "base/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* How many tasks a submission has time to look at. */
enum { MAX_LISTED = 20000 };

/* A missing input counts as the largest, so that its task is planned first: either the spec
 * declares its shape, or that is an error. */
static uint64_t path_bytes(const char *path)
{
    struct stat file;
    if (!path)
        return 0;
    if (stat(path, &file))
        return BYTES_TOO_MANY;
    return S_ISDIR(file.st_mode) ? folder_bytes(path) : (uint64_t)file.st_size;
}

static uint64_t input_bytes(const struct spec *spec)
{
    const char *paths[] = {spec->matrix.path, spec->matrix.values, spec->target.path,
                           spec->coefficients.path, spec->factors};
    uint64_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        bytes = bytes_add(bytes, path_bytes(paths[i]));
    for (int i = 1; i < spec->matrix.path_count; i++)
        bytes = bytes_add(bytes, path_bytes(spec->matrix.paths[i]));
    return bytes;
}

static int larger_first(const void *a, const void *b)
{
    uint64_t of_a = ((const struct array_task *)a)->input_bytes;
    uint64_t of_b = ((const struct array_task *)b)->input_bytes;
    return (of_a < of_b) - (of_a > of_b);
}

static int weigh(struct array_task *task, const char *path, const char *text, char **first_output,
                 bool *shares_output)
{
    struct spec spec;
    TRY(spec_parse(&spec, path, text, &(struct spec_substitutions){task->id, task->id}));
    task->input_bytes = input_bytes(&spec);
    if (*first_output)
        *shares_output |= !strcmp(*first_output, spec.output.dir);
    else
        *first_output = strdup(spec.output.dir);
    spec_free(&spec);
    return STATUS_OK;
}

int array_list(struct array *array, const char *expression, const char *spec_path,
               const char *spec_text)
{
    *array = (struct array){calloc(MAX_LISTED, sizeof *array->tasks), 0};
    if (!array->tasks)
        return fail_errno(STATUS_SYSTEM, "cannot list the array's tasks");
    struct array_tasks each = {.list = expression};
    while (array_tasks_next(&each))
        if (array->count < MAX_LISTED)
            snprintf(array->tasks[array->count++].id, sizeof array->tasks->id, "%d",
                     (int)each.task);
    if (each.is_malformed)
        return fail(STATUS_INPUT, "--array: '%s' is not a list such as 0-15:4,20", expression);

    bool varies = strstr(spec_text, "%a"), shares_output = false;
    if (!varies)
        array->count = (int)min64(array->count, 2);
    if (array->count == MAX_LISTED)
        warning("sizing the array from its first %d tasks", MAX_LISTED);
    char *output = NULL;
    int status = STATUS_OK;
    for (int i = 0; !status && i < array->count; i++)
        status = weigh(&array->tasks[i], spec_path, spec_text, &output, &shares_output);
    if (!status && shares_output)
        status =
            fail(STATUS_INPUT, "%s: every task of the array would write to %s; put %%a in `output`",
                 spec_path, output);
    free(output);
    if (!varies)
        array->count = 1;
    qsort(array->tasks, array->count, sizeof *array->tasks, larger_first);
    return status;
}
