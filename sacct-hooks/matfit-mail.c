/* A MailProg: Slurm's own mail, with the job's review as the body of those for its end. */
#include "base/file.h"
#include "base/paths.h"
#include "base/program.h"
#include "base/sizes.h"
#include "base/status.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char USAGE[] =
    "Usage: matfit-mail -s SUBJECT RECIPIENT\n"
    "Set it as MailProg in slurm.conf. It sends Slurm's mail through 'mail', or $MATFIT_MAILER,\n"
    "with matfit-seff's review in the mail for a job's end or failure.\n";

static const double REVIEW_SECONDS = 30;

/* slurmctld's pid if the parent is slurmscriptd, whose title overwrites its variables; else 0. */
static pid_t daemon_behind_helper(void)
{
    char text[128];
    kernel_text(text, sizeof text, "/proc/%d/stat", getppid());
    const char *name = strstr(text, "(slurmscriptd) ");
    return name ? (pid_t)strtol(name + strlen("(slurmscriptd) S"), NULL, 10) : 0;
}

/* slurmctld hands over the job's variables alone, but sacct needs the daemon's own. */
static void inherit_from(pid_t pid)
{
    static const char *const NAMES[] = {"PATH", "SLURM_CONF", "MATFIT_MAILER"};
    char path[64], *entry = NULL;
    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    FILE *file = fopen(path, "re");
    for (size_t size = 0; file && getdelim(&entry, &size, '\0', file) > 0;)
        for (size_t i = 0; i < COUNT_OF(NAMES); i++)
            if (!strncmp(entry, NAMES[i], strlen(NAMES[i])) && entry[strlen(NAMES[i])] == '=')
                setenv(NAMES[i], entry + strlen(NAMES[i]) + 1, 0);
    if (file)
        fclose(file);
    free(entry);
}

/* The subject is like "Slurm Job_id=12 Name=NAME Ended, Run time ...", and the name is anything. */
static bool is_ending(const char *subject)
{
    const char *type = getenv("SLURM_JOB_MAIL_TYPE");
    if (type)
        return !strcmp(type, "Ended") || !strcmp(type, "Failed");
    return strstr(subject, " Ended, ") || strstr(subject, " Failed, ");
}

/* 12, 12_3 for a task, or 12_* for a whole array. */
static bool find_job(char *job, size_t size, const char *subject)
{
    const char *id = strstr(subject, "Job_id=");
    id = id ? id + strlen("Job_id=") : "";
    size_t length = strspn(id, "0123456789_");
    snprintf(job, size, "%.*s", (int)length - (length && id[length - 1] == '_'), id);
    return isdigit((unsigned char)*job);
}

/* In a process of its own, so that no fault of the review can cost the mail. */
static void write_review(int fd, const char *job)
{
    char program[PATH_MAX], *text = NULL;
    if (path_installed(program, "bin/matfit-seff") ||
        program_text(&text, (const char *[]){program, "--mail", job, NULL}, REVIEW_SECONDS))
        fprintf(stderr, "matfit-mail: no review of job %s: %s\n", job, failure_message());
    else
        dprintf(fd, "%s", text);
    free(text);
}

int main(int argc, char **argv)
{
    if (argc != 4 || strcmp(argv[1], "-s")) {
        bool asked = argc == 2 && !strcmp(argv[1], "--help");
        fputs(USAGE, asked ? stdout : stderr);
        return asked ? STATUS_OK : STATUS_INPUT;
    }
    inherit_from(getppid());
    inherit_from(daemon_behind_helper());
    setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 0);
    char *subject = argv[2], *recipient = argv[3], job[48];
    for (char *at = subject; *at; at++)
        *at = iscntrl((unsigned char)*at) ? ' ' : *at;
    int body = memfd_create("body", 0);
    if (body >= 0 && is_ending(subject) && find_job(job, sizeof job, subject))
        write_review(body, job);
    if (body >= 0 && !lseek(body, 0, SEEK_SET))
        dup2(body, STDIN_FILENO);
    const char *chosen = getenv("MATFIT_MAILER"), *mailer = chosen ? chosen : "mail";
    bool is_like_option = *recipient == '-';
    execlp(mailer, mailer, "-s", subject, is_like_option ? "--" : recipient,
           is_like_option ? recipient : NULL, NULL);
    fprintf(stderr, "matfit-mail: cannot run %s: %s\n", mailer, strerror(errno));
    return STATUS_SYSTEM;
}
