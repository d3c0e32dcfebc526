/* --brief: a run in three lines, with which `matfit run` and `matfit measure` end their logs. */
#include "judge/judge.h"
#include "page/page.h"
#include "text/escape.h"

#include <math.h>

static void put_line(const char *label, const char *text)
{
    printf("%-12s", label);
    put_plain(stdout, text);
    putchar('\n');
}

static struct sentence efficiency_of(const struct job_run *run)
{
    struct sentence line = {""};
    say(&line, "CPU %s; memory ", use_of(run, RESOURCE_CPU).text);
    if (!isnan(run->efficiency[RESOURCE_MEM]))
        say(&line, "%s, ", use_of(run, RESOURCE_MEM).text);
    say(&line, "peak %s", word_size(run->mem_peak.value).text);
    if (run->gpus > 0)
        say(&line, "; GPU %s", use_of(run, RESOURCE_GPU).text);
    if (run->time_limit > 0)
        say(&line, "; time %s of %s", word_percent(run->elapsed / run->time_limit).text,
            word_time(run->time_limit).text);
    return line;
}

void show_brief(const struct job_run *run, bool with_id)
{
    struct advice advice;
    advice_for(&advice, run);
    if (with_id)
        put_line("Job:", run->names_cluster ? word_job(run, run->id).text : run->id);
    put_line("Efficiency:", efficiency_of(run).text);
    put_line("Verdict:", verdict_of(run, false).text);
    fputs("Advice:    ", stdout);
    for (int i = 0; i < advice.count; i++) {
        putchar(' ');
        put_plain(stdout, advice.items[i].text);
    }
    bool is_one_command = !run->in_slurm && run->mem > 0 && !*run->record.partial &&
                          json_is_object(json_object_get(run->report, "slurm"));
    puts(!advice.count    ? " None."
         : is_one_command ? " This counts none of the script's other commands."
                          : "");
}
