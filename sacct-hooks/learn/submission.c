#include "learn/submission.h"

#include "base/sizes.h"
#include "base/slurm_text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool submission_read(struct submission *submission, int argc, char **argv)
{
    int end = 1;
    while (end < argc && strcmp(argv[end], "--"))
        end++;
    if (end + 1 >= argc)
        return false;
    *submission = (struct submission){argv + 1, end - 1, argv + end + 1, argc - end - 1,
                                      (int)strtol(argv[0], NULL, 10)};
    return submission->script_at > 0 && submission->script_at <= submission->word_count;
}

const char *submission_get(const struct submission *submission, const char *name)
{
    size_t length = strlen(name);
    for (int i = 0; i < submission->setting_count; i++)
        if (!strncmp(submission->settings[i], name, length) &&
            submission->settings[i][length] == '=')
            return submission->settings[i] + length + 1;
    return NULL;
}

const char *submission_job_name(const struct submission *submission)
{
    const char *name = submission_get(submission, "job-name");
    if (name)
        return name;
    if (submission->script_at < submission->word_count)
        return basename(submission->words[submission->script_at]);
    return submission_get(submission, "wrap") ? "wrap" : "sbatch";
}

double submission_mem(const struct submission *submission, bool *per_cpu)
{
    const char *text = submission_get(submission, "mem-per-cpu");
    if (!(*per_cpu = text))
        text = submission_get(submission, "mem");
    uint64_t bytes = 0;
    if (text)
        size_parse(text, &bytes);
    return text ? (double)bytes : NAN;
}

double submission_seconds(const struct submission *submission)
{
    const char *text = submission_get(submission, "time");
    double seconds = text ? slurm_seconds(text) : NAN;
    return !text || seconds > 0 ? seconds : INFINITY;
}
