#include "matrix/staging/reader_program.h"

#include "base/paths.h"
#include "base/program.h"
#include "matrix/staging/files/byte_sum.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct handle_path handle_path_of(const struct file *file)
{
    struct handle_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", getpid(), file->cached_fd);
    return path;
}

int reader_program_ask(json_t **answer, const struct input_spec *spec, const char *name,
                       const char *library, const char **argv, double seconds)
{
    char relative[PATH_MAX], program[PATH_MAX];
    *answer = NULL;
    TRY(path_join(relative, "lib/matfit", name));
    TRY(path_installed(program, relative));
    if (access(program, X_OK))
        return fail(
            STATUS_INPUT,
            "%s: is %s, and this matfit was built without it; save the matrix as .npy or CSV",
            spec->path, library);
    struct program_output output;
    argv[0] = program;
    int status = program_run(&output, argv, seconds);
    argv[0] = NULL;
    if (!status && output.exit_code)
        status = fail(output.exit_code == STATUS_INPUT ? STATUS_INPUT : STATUS_SYSTEM, "%s",
                      output.errors);
    if (!status && !(*answer = json_loads(output.text, 0, NULL)))
        status = fail(STATUS_SYSTEM, "%s: cannot understand what %s says of it", spec->path, name);
    free(output.text);
    return status;
}

int reader_program_adopt(const struct data_file *file, uint64_t bytes, uint64_t sum,
                         const struct ingest_workspace *workspace)
{
    uint64_t padded = round_up(bytes, FILE_ALIGN);
    if (ftruncate(file->file.cached_fd, (off_t)padded))
        return fail_errno(STATUS_SYSTEM, "%s: cannot write", file->file.path);
    for (uint64_t done = 0; done < padded; done += SOURCE_BUFFER_BYTES) {
        uint64_t count = min64(SOURCE_BUFFER_BYTES, padded - done);
        TRY(file_read(&file->file, workspace->windows, count, done));
        TRY(data_file_vouch(file, workspace->windows, count, done));
        sum -= byte_sum(workspace->windows, count);
    }
    return sum ? fail(STATUS_SYSTEM, "%s: the scratch file is damaged", file->file.path)
               : STATUS_OK;
}
