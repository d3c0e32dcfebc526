#include "base/status.h"
#include "page/page.h"
#include "seff/digest.h"
#include "seff/export.h"
#include "seff/moment.h"
#include "seff/own_job.h"

#include <getopt.h>
#include <locale.h>
#include <math.h>
#include <stdint.h>
#include <stdio_ext.h>
#include <stdlib.h>

static const char USAGE[] =
    "Usage: matfit-seff [FORMAT] JOBID|REPORT...\n"
    "       matfit-seff [FORMAT] SELECTION...\n"
    "Says where a Slurm job's allocation went, why it died, and what to change.\n"
    "A REPORT is a report.json or its folder, and needs no Slurm.\n"
    "\n"
    "Format, to standard output:\n"
    "      --json, --csv, --html\n"
    "      --brief           three lines for each job: efficiency, verdict and advice\n"
    "      --mail            as matfit-mail sends it: short, and with no file opened\n"
    "\n"
    "Selection, for scripts and users sorted by waste; a LIST is joined by commas:\n"
    "  -u, --user=LIST       default: all whose jobs you may see\n"
    "  -A, --account=LIST\n"
    "  -r, --partition=LIST\n"
    "  -j, --jobs=LIST       of any age, unless --since is given\n"
    "      --name=LIST       job names\n"
    "  -M, --clusters=LIST   also for a JOBID\n"
    "  -s, --state=LIST      sacct's states, such as FAILED,TIMEOUT,OOM\n"
    "  -S, --since=TIME      2026-03-01, 2026-03-01T14:30, today, 12h, now-2weeks\n"
    "                        default: 7 days before --until\n"
    "  -E, --until=TIME      default: now\n"
    "      --top=N           rows in each table, 0 for all; default: 20\n"
    "      --digest=FOLDER   write each user's own review there instead\n"
    "\n"
    "Examples: matfit-seff 4711\n"
    "          matfit-seff --html results/report.json > review.html\n"
    "          matfit-seff --account=physics --since=30d\n";

enum { DEFAULT_TOP = 20, DEFAULT_WINDOW = 7 * 86400 };
enum { TEXT = 256, JSON, CSV, HTML, BRIEF, MAIL, TOP, DIGEST };

struct request {
    int format;
    bool selects, answered;
    struct selection selection;
    const char *since, *until, *digest_folder;
    size_t top;
};

static int read_top(size_t *top, const char *text)
{
    char *rest;
    long rows = strtol(text, &rest, 10);
    if (rest == text || *rest || rows < 0)
        return fail(STATUS_INPUT, "--top: '%s' is not a number of rows", text);
    *top = rows ? (size_t)rows : SIZE_MAX;
    return STATUS_OK;
}

static int read_option(struct request *request, int option, const char *word)
{
    const char **values[] = {['u'] = &request->selection.users,
                             ['A'] = &request->selection.accounts,
                             ['r'] = &request->selection.partitions,
                             ['j'] = &request->selection.jobs,
                             ['n'] = &request->selection.names,
                             ['M'] = &request->selection.clusters,
                             ['s'] = &request->selection.states,
                             ['S'] = &request->since,
                             ['E'] = &request->until};
    switch (option) {
    case JSON:
    case CSV:
    case HTML:
    case BRIEF:
    case MAIL:
        if (request->format != TEXT && request->format != option)
            return fail(STATUS_INPUT, "give only one of --json, --csv, --html, --brief and --mail");
        request->format = option;
        return STATUS_OK;
    case TOP:
        return read_top(&request->top, optarg);
    case DIGEST:
        request->digest_folder = optarg;
        request->selects = true;
        return STATUS_OK;
    case 'h':
    case 'V':
        fputs(option == 'h' ? USAGE : "matfit-seff " MATFIT_VERSION "\n", stdout);
        request->answered = true;
        return STATUS_OK;
    case ':':
        return fail(STATUS_INPUT, "%s needs a value", word);
    case '?':
        return fail(STATUS_INPUT, "unknown option '%s'; see matfit-seff --help", word);
    default:
        *values[option] = optarg;
        request->selects |= option != 'M';
        return *optarg ? STATUS_OK : fail(STATUS_INPUT, "a selection cannot be empty");
    }
}

static int read_moment(double *moment, const char *option, const char *text, time_t now)
{
    if (text && !moment_parse(text, now, moment))
        return fail(STATUS_INPUT,
                    "%s: '%s' is not a time like 2026-03-01, 2026-03-01T14:30, today "
                    "or 12h",
                    option, text);
    return STATUS_OK;
}

static int read_window(struct period *window, const struct request *request)
{
    time_t now = time(NULL);
    window->until = (double)now + 1;
    if (request->selection.jobs && !request->since && !request->until) {
        *window = (struct period){-INFINITY, INFINITY};
        return STATUS_OK;
    }
    TRY(read_moment(&window->until, "--until", request->until, now));
    window->since = window->until - DEFAULT_WINDOW;
    TRY(read_moment(&window->since, "--since", request->since, now));
    if (window->since >= window->until)
        return fail(STATUS_INPUT, "--since is not before --until");
    return STATUS_OK;
}

static int read_request(struct request *request, int argc, char **argv)
{
    static const struct option OPTIONS[] = {{"json", no_argument, NULL, JSON},
                                            {"csv", no_argument, NULL, CSV},
                                            {"html", no_argument, NULL, HTML},
                                            {"brief", no_argument, NULL, BRIEF},
                                            {"mail", no_argument, NULL, MAIL},
                                            {"digest", required_argument, NULL, DIGEST},
                                            {"jobs", required_argument, NULL, 'j'},
                                            {"name", required_argument, NULL, 'n'},
                                            {"clusters", required_argument, NULL, 'M'},
                                            {"top", required_argument, NULL, TOP},
                                            {"user", required_argument, NULL, 'u'},
                                            {"account", required_argument, NULL, 'A'},
                                            {"partition", required_argument, NULL, 'r'},
                                            {"state", required_argument, NULL, 's'},
                                            {"since", required_argument, NULL, 'S'},
                                            {"until", required_argument, NULL, 'E'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'V'},
                                            {0}};
    for (int option;
         (option = getopt_long(argc, argv, ":u:A:r:j:M:s:S:E:hV", OPTIONS, NULL)) != -1;)
        TRY(read_option(request, option, argv[optind - 1]));
    if (request->answered)
        return STATUS_OK;
    request->selects |= request->selection.clusters && optind == argc;
    if (!request->top)
        request->top = request->selects || request->format == MAIL ? DEFAULT_TOP : SIZE_MAX;
    if (request->selects && optind < argc)
        return fail(STATUS_INPUT, "name jobs or select them, not both; see matfit-seff --help");
    if (!request->selects && optind == argc)
        return fail(STATUS_INPUT, "name a job or a report, or select jobs as with --since=7d; see "
                                  "matfit-seff --help");
    return read_window(&request->selection.window, request);
}

static int write_review(const void *context, struct review *review)
{
    const struct request *request = context;
    struct review_totals totals;
    int status = totals_find(&totals, &review->runs);
    if (!status && request->format == JSON)
        write_json(review, &totals);
    else if (!status && request->format == CSV)
        write_csv(review);
    else if (!status && request->format == BRIEF)
        for (size_t i = 0; i < review->runs.count; i++) {
            own_job_describe(review, &review->runs.items[i]);
            show_brief(&review->runs.items[i], review->runs.count > 1);
        }
    else if (!status)
        show_review(request->format == HTML ? &HTML_PAGE : &TEXT_PAGE, review, &totals,
                    request->top);
    totals_free(&totals);
    if (request->format == CSV && review->comments_unkept)
        fputs("matfit-seff: " COMMENTS_UNKEPT_NOTE "\n", stderr);
    if ((fflush(stdout) || ferror(stdout)) && !status)
        status = fail_errno(STATUS_SYSTEM, "cannot write the review");
    return status;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    static char buffer[1 << 16];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    __fsetlocking(stdout, FSETLOCKING_BYCALLER);
    struct request request = {.format = TEXT};
    struct review review = {0};
    int status = read_request(&request, argc, argv);
    if (!status && !request.answered) {
        status = request.selects ? review_survey(&review, &request.selection)
                                 : review_named(&review, argv + optind, argc - optind,
                                                &request.selection, request.format != MAIL);
        if (request.format == MAIL && !request.selects)
            review_keep_latest(&review);
        /* One job that is not found does not hide the others. */
        if (!status || (!request.selects && review.runs.count)) {
            const char *suffix = request.format == JSON   ? "json"
                                 : request.format == CSV  ? "csv"
                                 : request.format == HTML ? "html"
                                                          : "txt";
            int written = request.digest_folder ? digests_write(&review, request.digest_folder,
                                                                suffix, write_review, &request)
                                                : write_review(&request, &review);
            status = status ? status : written;
        }
    }
    if (status)
        fprintf(stderr, "matfit-seff: %s\n", failure_message());
    review_free(&review);
    return status;
}
