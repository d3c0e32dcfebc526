#include "record_keys.h"

#include "base/json.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define AT(member) offsetof(struct record, member)
#define PEAK "measured.joint_mem_peak_bytes|measured.mem_peak_bytes"

const struct record_key RECORD_KEYS[] = {
    {"job", KIND_WORD, AT(job), "job"},
    {"state", KIND_WORD, AT(state), "status"},
    {"mem_plan", KIND_SIZE, AT(mem_plan), "plan.mem_bytes"},
    {"mem_peak", KIND_SIZE, AT(mem_peak), PEAK},
    {"partial", KIND_WORD, AT(partial), "partial"},
    {"time_plan", KIND_NUMBER, AT(planned_seconds), "plan.seconds"},
    {"time", KIND_NUMBER, AT(seconds), "measured.seconds"},
    {"started", KIND_NUMBER, AT(started), "started"},
    {"restart", KIND_NUMBER, AT(restart), "restart"},
    {"resumed_at", KIND_NUMBER, AT(resumed_at), "result.checkpoints.resumed_at"},
    {"exit", KIND_NUMBER, AT(exit_code), "exit_code"},
    {"phase", KIND_WORD, AT(phase), "progress.phase"},
    {"chunk", KIND_NUMBER, AT(chunk), "progress.chunk"},
    {"chunks", KIND_NUMBER, AT(chunks), "progress.chunks"},
    {"phase_pct", KIND_PERCENT, AT(fraction), "progress.fraction"},
    {"rows", KIND_NUMBER, AT(rows), "problem.rows"},
    {"cols", KIND_NUMBER, AT(cols), "problem.cols"},
    {"type", KIND_WORD, AT(type), "problem.type"},
    {"device", KIND_WORD, AT(device), "plan.device"},
    {"cpus", KIND_NUMBER, AT(cpus), "plan.cpus|allocation.cpus"},
    {"gpus", KIND_NUMBER, AT(gpus), "plan.gpus|allocation.gpus"},
    {"nodes", KIND_NUMBER, AT(nodes), "plan.nodes|allocation.nodes"},
    {"threads", KIND_NUMBER, AT(threads), "plan.threads_per_core"},
    {"task_cpus", KIND_NUMBER, AT(cpus_per_task), "plan.cpus_per_task"},
    {"user_set", KIND_WORD, AT(user_set), "user_set"},
    {"advice", KIND_ADVICE, AT(advice), "advice"},
    {"mem_min", KIND_SIZE, AT(mem_min), "plan.min_mem_bytes"},
    {"reserve", KIND_AMOUNT, AT(reserve), "plan.reserve_bytes"},
    {"reserve_time", KIND_NUMBER, AT(reserve_seconds), "plan.reserve_seconds"},
    {"cpu_time", KIND_NUMBER, AT(cpu_seconds), "measured.cpu_seconds"},
    {"gpu_pct", KIND_PERCENT, AT(gpu_utilization), "measured.gpu_utilization"},
    {"gpu_now_pct", KIND_PERCENT, AT(gpu_recent_utilization), "measured.gpu_recent_utilization"},
    {"gpu_source", KIND_WORD, AT(gpu_source), "measured.gpu_source"},
    {"gpu_mem_plan", KIND_AMOUNT, AT(gpu_mem_plan), "plan.gpu_mem_bytes"},
    {"gpu_mem_peak", KIND_SIZE, AT(gpu_mem_peak), "measured.gpu_mem_peak_bytes"},
    {"gpu_mem_total", KIND_SIZE, AT(gpu_mem_total), "measured.gpu_mem_total_bytes"},
    {"t_parse", KIND_NUMBER, AT(time[TIME_PARSE]), "measured.time.parse"},
    {"t_compute", KIND_NUMBER, AT(time[TIME_COMPUTE]), "measured.time.compute"},
    {"t_disk", KIND_NUMBER, AT(time[TIME_DISK]), "measured.time.disk_wait"},
    {"t_copy", KIND_NUMBER, AT(time[TIME_COPY]), "measured.time.copy_wait"},
    {"t_comm", KIND_NUMBER, AT(time[TIME_COMMUNICATION]), "measured.time.communication"},
    {"t_other", KIND_NUMBER, AT(time[TIME_OTHER]), "measured.time.other"},
    {"imbalance_pct", KIND_PERCENT, AT(imbalance), "measured.imbalance"},
    {"cache", KIND_SIZE, AT(page_cache), "measured.page_cache_peak_bytes"},
    {"gflops", KIND_GIGA, AT(flop_rate), "measured.flop_rate"},
    {"gflops_peak", KIND_GIGA, AT(peak_flop_rate), "measured.peak_flop_rate"},
    {"read", KIND_AMOUNT, AT(disk_read), "measured.disk_read_bytes"},
    {"written", KIND_AMOUNT, AT(disk_written), "measured.disk_written_bytes"},
    {"io_read", KIND_AMOUNT, AT(io_read), "measured.read_bytes"},
    {"io_written", KIND_AMOUNT, AT(io_written), "measured.written_bytes"},
    {"to_gpu", KIND_AMOUNT, AT(to_gpu), "measured.to_gpu_bytes"},
    {"from_gpu", KIND_AMOUNT, AT(from_gpu), "measured.from_gpu_bytes"},
    {"scratch", KIND_AMOUNT, AT(scratch), "measured.scratch_peak_bytes"},
    {"cpu_joules", KIND_NUMBER, AT(cpu_joules), "measured.cpu_energy_joules"},
    {"gpu_joules", KIND_NUMBER, AT(gpu_joules), "measured.gpu_energy_joules"},
    {"output", KIND_PATH, AT(output), "output"},
    {"node_each", KIND_NODES, AT(node_each), "measured.nodes"},
    {"gpu_each", KIND_GPUS, AT(gpu_each), "measured.gpus"},
};
const size_t RECORD_KEY_COUNT = COUNT_OF(RECORD_KEYS);

static void put_number(FILE *to, double value)
{
    if (value >= 100)
        fprintf(to, "%.0f", value);
    else if (value >= 0)
        fprintf(to, "%.3g", value < 0.001 ? 0 : value);
}

static void put_size(FILE *to, double bytes)
{
    bool small = bytes < 10 * MIB;
    if (bytes >= 0)
        fprintf(to, "%.0f%c", ceil(bytes / (double)(small ? KIB : MIB)), small ? 'k' : 'm');
}

/* Capitals are escaped too, since sacctmgr lower-cases a comment that it edits. */
static void put_text(FILE *to, const char *text)
{
    for (; *text; text++)
        fprintf(to, strchr(WORD_CHARACTERS, *text) ? "%c" : "%%%02x", (unsigned char)*text);
}

static void put_advice(FILE *to, const json_t *advice)
{
    const char *kind = json_text_at(advice, "kind");
    put_text(to, kind);
    fputc(':', to);
    (strstr(kind, "_mem") ? put_size : put_number)(to, json_number_at(advice, "value"));
    fputc(':', to);
    put_number(to, json_number_at(advice, "seconds"));
    fputc(':', to);
    put_number(to, json_number_at(advice, "instead_of_seconds"));
}

static void put_gpu(FILE *to, const json_t *gpu)
{
    put_number(to, 100 * json_number_at(gpu, "utilization"));
    fputc(':', to);
    put_size(to, json_number_at(gpu, "mem_peak_bytes"));
}

static void put_node(FILE *to, const json_t *node)
{
    put_number(to, 100 * json_number_at(node, "cpu_utilization"));
    fputc(':', to);
    put_size(to, json_number_at(node, "mem_peak_bytes"));
    fputc(':', to);
    put_number(to,
               100 * json_number_at(node, "time.communication") / json_number_at(node, "seconds"));
}

static void put_list(FILE *to, const json_t *list, void (*put_item)(FILE *, const json_t *))
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        fputs(i ? "," : "", to);
        put_item(to, json_array_get(list, i));
    }
}

static double first_number(const json_t *report, const char *sources)
{
    char first[64];
    size_t length = strcspn(sources, "|");
    snprintf(first, sizeof first, "%.*s", (int)length, sources);
    double number = json_number_at(report, first);
    return isnan(number) && sources[length] ? first_number(report, sources + length + 1) : number;
}

static void put_value(FILE *to, const struct record_key *key, const json_t *report)
{
    double number = first_number(report, key->source);
    switch (key->kind) {
    case KIND_NUMBER:
    case KIND_PERCENT:
    case KIND_GIGA:
        put_number(to, number * record_scale(key->kind));
        break;
    case KIND_SIZE:
    case KIND_AMOUNT:
        if (number > 0 || key->kind == KIND_SIZE)
            put_size(to, number);
        break;
    case KIND_WORD:
    case KIND_PATH:
        put_text(to, json_text_at(report, key->source));
        break;
    case KIND_ADVICE:
        put_list(to, json_at(report, key->source), put_advice);
        break;
    case KIND_GPUS:
        put_list(to, json_at(report, key->source), put_gpu);
        break;
    case KIND_NODES:
        put_list(to, json_at(report, key->source), put_node);
        break;
    }
}

static int put_share(char *lead, const char *name, double share)
{
    return share >= 0 ? sprintf(lead, "%s=%.0f%% ", name, 100 * fmin(share, 9.99))
                      : sprintf(lead, "%s=? ", name);
}

/* Shares of the allocation, for a person who reads sacct. */
static void write_lead(char *lead, const json_t *report)
{
    double whole = *json_text_at(report, "partial") ? NAN : 1;
    bool adds_up = !strcmp(json_text_at(report, "partial"), "commands");
    double peak = first_number(report, PEAK) * (adds_up ? 1 : whole);
    double cpus = first_number(report, "allocation.cpus|plan.cpus") *
                  first_number(report, "allocation.nodes|plan.nodes");
    double gpus = first_number(report, "allocation.gpus|plan.gpus");
    double gpus_used = first_number(report, "plan.gpus|allocation.gpus");
    lead += put_share(lead, "cpu",
                      whole * json_number_at(report, "measured.cpu_seconds") /
                          json_number_at(report, "measured.seconds") / cpus);
    lead += put_share(lead, "mem", peak / json_number_at(report, "measured.mem_limit_bytes"));
    if (gpus > 0)
        put_share(lead, "gpu",
                  gpus_used ? json_number_at(report, "measured.gpu_utilization") * gpus_used / gpus
                            : 0);
}

bool record_write(char *line, size_t size, const json_t *report)
{
    char lead[sizeof "cpu=999% mem=999% gpu=999% "];
    write_lead(lead, report);
    size_t length = (size_t)snprintf(line, size, "%s" RECORD_MARK "%d", lead, RECORD_VERSION);
    for (size_t i = 0; i < RECORD_KEY_COUNT; i++) {
        char *value = NULL;
        size_t value_length = 0;
        FILE *to = open_memstream(&value, &value_length);
        if (!to)
            return false;
        put_value(to, &RECORD_KEYS[i], report);
        if (i < LEADING_KEYS && !ftell(to))
            fputs("unknown", to);
        bool fits = !fclose(to) && length + strlen(RECORD_KEYS[i].name) + value_length + 2 < size;
        if (fits && value_length)
            length += (size_t)sprintf(line + length, " %s=%s", RECORD_KEYS[i].name, value);
        free(value);
        if (!fits && value_length && i < ESSENTIAL_KEYS)
            return false;
    }
    return true;
}
