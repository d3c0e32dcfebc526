/* The hook that puts the report on its standard input into the running job's Comment. */
#include "base/slurm_text.h"
#include "base/status.h"
#include "fields.h"
#include "record.h"
#include "report_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char USAGE[] =
    "Usage: matfit-record [--print] < report.json\n"
    "Writes a report's summary into the Comment of the Slurm job around it, after the user's own\n"
    "text. `matfit run` calls it. --print shows the record instead.\n";

/* A script may measure several commands, and the job needs what the largest of them did. */
static void keep_highest_peak(json_t *report, char *comment)
{
    struct record earlier;
    double own = fmax(json_number_at(report, "measured.joint_mem_peak_bytes"),
                      json_number_at(report, "measured.mem_peak_bytes"));
    if (!strcmp(json_text_at(report, "job"), "measure") && record_read(&earlier, comment) &&
        earlier.restart == json_number_at(report, "restart") && earlier.mem_peak > own)
        json_object_set_new(json_at(report, "measured"), "joint_mem_peak_bytes",
                            json_real(earlier.mem_peak));
}

/* Asked each time, since the user may change it while the job runs. */
static int read_user_text(char text[COMMENT_LIMIT + 1], struct learn_mark *mark, json_t *report,
                          const char *job, const char *id)
{
    char *answer, *row[QUEUE_FIELDS];
    int status = fields_of_queue(&answer, job, NULL);
    bool found = false;
    for (char *rest = answer;
         !status && !found && fields_next(&rest, row, QUEUE_FIELDS, fields_separator());)
        found = !strcmp(row[QUEUE_RAW_ID], id);
    if (found && strcmp(row[QUEUE_COMMENT], "(null)"))
        snprintf(text, COMMENT_LIMIT + 1, "%.*s", (int)record_user_length(row[QUEUE_COMMENT]),
                 row[QUEUE_COMMENT]);
    if (found) {
        *mark = record_learn_mark(row[QUEUE_COMMENT], NULL);
        keep_highest_peak(report, row[QUEUE_COMMENT]);
    }
    free(answer);
    return found ? STATUS_OK : fail(STATUS_SYSTEM, "squeue does not list job %s", job);
}

static int update_comment(json_t *report)
{
    char job[64], job_argument[80], argument[COMMENT_LIMIT + 16] = "Comment=";
    char *comment = argument + strlen(argument);
    const char *id = getenv("SLURM_JOB_ID"), *leader = getenv("SLURM_JOB_ID_HET_GROUP_0");
    if (!id)
        return fail(STATUS_INPUT, "not in a Slurm job: SLURM_JOB_ID is not set");
    /* The plain id of a het job's first component names all of them. */
    snprintf(job, sizeof job, "%.60s%s", slurm_own_job().text,
             leader && !strcmp(leader, id) ? "+0" : "");
    struct learn_mark mark;
    TRY(read_user_text(comment, &mark, report, job, id));
    size_t used = strlen(comment), room = COMMENT_LIMIT - (*mark.text ? strlen(mark.text) + 1 : 0);
    if (used)
        comment[used++] = ' ';
    if (used >= room || !record_write(comment + used, room - used, report))
        return fail(STATUS_INPUT, "the job's own comment leaves no room for the record");
    if (*mark.text)
        sprintf(comment + strlen(comment), " %s", mark.text);
    snprintf(job_argument, sizeof job_argument, "JobId=%s", job);
    /* In this process's place, which keeps the hooks within the memory planned for them. */
    execlp("scontrol", "scontrol", "update", job_argument, argument, NULL);
    return fail_errno(STATUS_SYSTEM, "cannot run scontrol");
}

static int print_record(const json_t *report)
{
    char line[COMMENT_LIMIT];
    if (!record_write(line, sizeof line, report))
        return fail(STATUS_INPUT, "the report's summary is longer than a comment");
    puts(line);
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    bool print = argc == 2 && !strcmp(argv[1], "--print");
    if (argc > 1 && !print) {
        bool asked = !strcmp(argv[1], "--help");
        fputs(USAGE, asked ? stdout : stderr);
        return asked ? STATUS_OK : STATUS_INPUT;
    }
    json_t *report;
    int status = report_load(&report, NULL);
    if (!status)
        status = print ? print_record(report) : update_comment(report);
    if (status)
        fprintf(stderr, "matfit-record: %s\n", failure_message());
    json_decref(report);
    return status;
}
