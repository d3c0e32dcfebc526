/* Sizing a sparse job within a login node's limits: by its true analysis where that is light, else
 * by a survey of its structure, and by its shape and band where it cannot be read in time. */
#include "jobs/linear/sparse/analysis/compute.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/meter.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/shapes.h"
#include "matrix/offsets.h"

#include <linux/magic.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define LIGHT_NNZ 1200000
#define LIGHT_TEXT_BYTES (64 * MIB)
#define LIGHT_BYTES (116 * MIB)
#define LIGHT_CPU_SECONDS 4

#define SURVEY_NNZ 80000000
#define SURVEY_TEXT_BYTES (1024 * MIB)
#define SURVEY_BYTES (100 * MIB)
/* On the clock, with the light analysis: a submission has ten in all. */
#define ALL_SECONDS 8
/* Of the entries, that a band holds; the rest may be dense rows or a periodic boundary. */
#define BAND_SHARE 0.9
/* Of the ingested matrix and the survey's copy of its pattern. */
#define SCRATCH_ENTRY_BYTES 40

static int analyse_lightly(struct sparse_model *model, const struct job *job)
{
    return analysis_run(model, job,
                        (struct analysis_order){job->spec->job, job->spec->params.ordering,
                                                LIGHT_BYTES, 1, LIGHT_CPU_SECONDS});
}

/* With `offsets`, which ingest fills as it goes, it surveys the matrix; without, it analyses it. */
static int work_on_own_ingest(struct sparse_model *model, const struct job *job, const char *folder,
                              struct offsets *offsets)
{
    static struct arena arena;
    struct spec spec = *job->spec;
    struct inputs inputs = {0};
    struct job trial = *job;
    spec.target = (struct input_spec){0};
    trial.inputs = &inputs;
    arena_init_real(&arena, NULL, 0);
    int status = inputs_probe(&inputs, &spec);
    inputs.offsets = offsets;
    if (!status)
        status = inputs_open(&inputs, &spec, 1, folder, &arena);
    arena_phase(&arena, "analyse");
    trial.rows = inputs.matrix.info.rows;
    trial.cols = inputs.matrix.info.cols;
    if (!status)
        status = job_check_shapes(&trial);
    if (!status && !analysis_load_alike(model, &trial, false))
        status = offsets ? analysis_survey(model, &trial, folder, SURVEY_BYTES)
                         : analyse_lightly(model, &trial);
    inputs_close(&inputs);
    arena_release(&arena);
    return status;
}

/* What the survey's process leaves, wherever it is ended. */
struct findings_so_far {
    struct offsets offsets;
    struct sparse_model model;
};

/* In a process of its own, which an alarm can end anywhere. The run explains a bad input. */
static int survey_within(struct sparse_model *model, const struct job *job, const char *folder,
                         unsigned seconds)
{
    struct findings_so_far *found =
        mmap(NULL, sizeof *found, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (found == MAP_FAILED)
        return STATUS_NO_FIT;
    pid_t pid = fork();
    if (!pid) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGALRM, SIG_DFL);
        alarm(seconds);
        file_use_page_cache();
        if (work_on_own_ingest(model, job, folder, &found->offsets))
            _exit(EXIT_FAILURE);
        alarm(0);
        found->model = *model;
        _exit(EXIT_SUCCESS);
    }
    if (pid > 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    if (found->model.analysis.rows) {
        model->origin = found->model.origin;
        model->analysis = found->model.analysis;
    } else {
        analysis_guess(model, job, offsets_quantile(&found->offsets, BAND_SHARE));
    }
    munmap(found, sizeof *found);
    failure_clear();
    return STATUS_OK;
}

/* The first temporary folder with room, which for a heavy matrix must not be memory. */
static bool make_folder(char folder[PATH_MAX], int64_t nnz)
{
    const char *parents[] = {getenv("TMPDIR"), "/tmp", "/var/tmp"};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        struct statfs disk;
        uint64_t bytes = bytes_mul(nnz, SCRATCH_ENTRY_BYTES);
        if (parents[i] && !statfs(parents[i], &disk) && disk.f_bavail * disk.f_bsize > 2 * bytes &&
            (disk.f_type != TMPFS_MAGIC || bytes < LIGHT_BYTES) &&
            !path_join(folder, parents[i], "matfit-plan-XXXXXX") && mkdtemp(folder))
            return true;
    }
    return false;
}

int analysis_try(struct sparse_model *model, const struct job *job)
{
    const struct matrix_info *info = &job->inputs->matrix.info;
    const char *path = job->spec->matrix.path;
    int64_t size = max64(info->nnz, max64(info->rows, info->cols));
    double began = meter_now();
    char folder[PATH_MAX];
    int status = STATUS_NO_FIT;
    if (size <= SURVEY_NNZ && info->parse_bytes <= SURVEY_TEXT_BYTES &&
        !(path && access(path, F_OK)) && make_folder(folder, size)) {
        if (size <= LIGHT_NNZ && info->parse_bytes <= LIGHT_TEXT_BYTES)
            status = work_on_own_ingest(model, job, folder, NULL);
        unsigned seconds = (unsigned)fmax(1, round(ALL_SECONDS - (meter_now() - began)));
        if (status == STATUS_NO_FIT)
            status = survey_within(model, job, folder, seconds);
        folder_remove(folder);
    }
    if (status != STATUS_NO_FIT)
        return status;
    failure_clear();
    analysis_guess(model, job, 0);
    return STATUS_OK;
}
