#include "report/conclusion.h"

#include "base/paths.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const double SECONDS = 10;

static char lines[4096];

/* Not from report.json, which a run may have been unable to write. */
void conclusion_find(struct hooks *hooks, const char *report)
{
    char program[PATH_MAX], path[64];
    int fd = memfd_create("report.json", MFD_CLOEXEC);
    if (fd < 0)
        return;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), fd);
    ssize_t length = (ssize_t)strlen(report);
    if (write(fd, report, length) == length && !path_installed(program, "bin/matfit-seff")) {
        static struct answer answer;
        hooks_ask(hooks, &answer, (const char *[]){program, "--brief", path, NULL}, SECONDS);
        snprintf(lines, sizeof lines, "%.4095s", answer.exit_code ? "" : answer.text);
    }
    close(fd);
}

void conclusion_print(FILE *to)
{
    fputs(lines, to);
    lines[0] = '\0';
}
