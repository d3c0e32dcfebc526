#include "run/resubmit.h"

#include "base/shell.h"
#include "base/sizes.h"
#include "base/submission.h"

#include <stdlib.h>
#include <string.h>

/* A new --mem goes first, ahead of any script, and the old one is dropped. */
static void add_arguments(FILE *line, char *const *words, int count, uint64_t mem_bytes)
{
    if (mem_bytes)
        fprintf(line, " --mem=%s", size_text(mem_bytes).text);
    for (int i = 0; i < count; i++)
        if (mem_bytes && !strcmp(words[i], "--mem"))
            i++;
        else if (!mem_bytes || strncmp(words[i], "--mem=", 6))
            shell_put_word(line, words[i]);
}

static bool ends_with_this_run(const char *text, const struct session_request *request)
{
    size_t length = strlen(text);
    for (int i = request->argc - 1; i >= 0; i--) {
        size_t word = strlen(request->argv[i]);
        if (length <= word || text[length - word - 1] != ' ' ||
            strncmp(text + length - word, request->argv[i], word))
            return false;
        length -= word + 1;
    }
    return true;
}

/* Slurm keeps the words without their quotes. So the text of a --wrap is known only when it comes
 * last and ends in this command. */
static bool add_submission(FILE *line, const struct session_request *request,
                           struct command_text submitted, uint64_t mem_bytes)
{
    char *wrap = strstr(submitted.text, " --wrap");
    if (wrap && (getenv(SUBMISSION_PROGRAM) || !ends_with_this_run(wrap + 1, request)))
        return false;
    if (wrap)
        *wrap = '\0';
    char *words[sizeof submitted.text / 2], *rest = submitted.text;
    int count = 0;
    while ((words[count] = strtok_r(rest, " ", &rest)))
        count++;
    if (!count)
        return false;
    shell_put_word(line, words[0]);
    const char *task = getenv("SLURM_ARRAY_TASK_ID");
    if (task)
        fprintf(line, " --array=%ld", strtol(task, NULL, 10));
    int kept = 1;
    for (int i = 1; i < count; i++)
        if (task && (!strcmp(words[i], "--array") || !strcmp(words[i], "-a")))
            i++;
        else if (!task || (strncmp(words[i], "--array=", 8) && strncmp(words[i], "-a", 2)))
            words[kept++] = words[i];
    add_arguments(line, words + 1, kept - 1, mem_bytes);
    if (wrap)
        add_arguments(line, (char *[]){"--wrap", wrap + strlen(" --wrap=")}, 2, 0);
    return true;
}

/* Adds the account, partition, QOS and reservation that the submission named. Without its text,
 * adds all of the job's, though the site may have chosen them. */
static void add_placement(FILE *line, struct command_text submitted)
{
    static const char *const options[][3] = {{"--account=", "-A", "SLURM_JOB_ACCOUNT"},
                                             {"--partition=", "-p", "SLURM_JOB_PARTITION"},
                                             {"--qos=", "-q", "SLURM_JOB_QOS"},
                                             {"--reservation=", NULL, "SLURM_JOB_RESERVATION"}};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        char name[32], letter[8], word[256];
        snprintf(name, sizeof name, " %.*s", (int)strlen(options[i][0]) - 1, options[i][0]);
        snprintf(letter, sizeof letter, " %s", options[i][1] ? options[i][1] : "\n");
        const char *value = getenv(options[i][2]);
        if (!value ||
            (*submitted.text && !strstr(submitted.text, name) && !strstr(submitted.text, letter)))
            continue;
        snprintf(word, sizeof word, "%s%s", options[i][0], value);
        shell_put_word(line, word);
    }
    const char *task = getenv("SLURM_ARRAY_TASK_ID");
    if (task)
        fprintf(line, " --array=%ld", strtol(task, NULL, 10));
}

static void add_command(FILE *line, const struct session *session, uint64_t mem_bytes)
{
    const struct session_request *request = &session->request;
    bool as_submitted = session->allocation.in_slurm && !request->givens.mem;
    struct command_text submitted =
        as_submitted ? slurm_job_submit_line() : (struct command_text){""};
    if (add_submission(line, request, submitted, mem_bytes))
        return;
    if (request->spec.path) {
        fputs(" matfit run", line);
        add_arguments(line, request->argv + 1, request->argc - 1, mem_bytes);
        return;
    }
    if (getenv(SUBMISSION_PROGRAM)) {
        fputs(" matfit sbatch", line);
        if (getenv(SUBMISSION_WORDS))
            fputs(getenv(SUBMISSION_WORDS), line);
        else
            shell_put_word(line, session->spec.path);
        add_placement(line, submitted);
        add_arguments(line, NULL, 0, mem_bytes);
        return;
    }
    fputs(" sbatch", line);
    add_placement(line, submitted);
    add_arguments(line,
                  (char *[]){"--matfit", (char *)session->spec.path, "--wrap", "exec matfit run"},
                  4, mem_bytes);
}

struct command_text resubmit_line(const struct session *session, uint64_t mem_bytes)
{
    struct command_text spaced = {""}, trimmed;
    FILE *line = fmemopen(spaced.text, sizeof spaced.text - 1, "w");
    if (line) {
        add_command(line, session, mem_bytes);
        fclose(line);
    }
    snprintf(trimmed.text, sizeof trimmed.text, "%s", spaced.text + 1);
    return trimmed;
}
