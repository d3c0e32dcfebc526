#include "learn/script.h"

#include "accounting/submit_line.h"
#include "base/meter.h"
#include "base/sizes.h"
#include "base/slurm_text.h"
#include "base/status.h"
#include "learn/expansion.h"
#include "learn/matches.h"
#include "learn/references.h"

#include <ctype.h>
#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { MOST_REFERENCES = 1500, MOST_FOLDERS = 8, MOST_SECONDS = 5 };
static const uint64_t LARGEST_HASHED = 32 * MIB, LEAST_DATA = MIB;
/* Source files are also searched for the files that they name. */
#define SOURCE_SUFFIXES "py,R,r,jl,m,sh,bash,pl,rb,lua,js,do,sas,smk,nf"
#define SETTINGS_SUFFIXES "yaml,yml,toml,ini,cfg,conf,inp,in,nml,mdp,gjf"
static const char PROGRAM_SUFFIXES[] =
    SOURCE_SUFFIXES "," SETTINGS_SUFFIXES ",jar,ipynb,c,cpp,f90,cu";
/* These differ from one login to the next, or are the job's own. */
static const char PLAIN_VARIABLES[] =
    "HOME,USER,LOGNAME,PATH,LD_LIBRARY_PATH,PWD,OLDPWD,SHELL,TERM,"
    "TMPDIR,HOSTNAME,DISPLAY,SCRATCH,WORK,SHLVL,_";

/* How a file is named. */
enum role {
    ROLE_PLAIN,    /* the job may as well write it */
    ROLE_SETTINGS, /* as JSON, it counts by its contents */
    ROLE_READ,     /* and so it does if it is small, like a list of inputs */
};

/* The data that one name stands for. */
struct data {
    enum role role;
    double bytes, largest, last_change;
};

struct reader {
    struct script *script;
    const struct submission *submission;
    struct matcher matcher;
    struct data named; /* by the name that is being matched */
    int references_left;
    bool has_srun;    /* so far */
    json_t *programs; /* by inode, the paths of those found so far */
    json_t *variables;
    json_t *folders; /* the paths of those that the script enters */
};

/* FNV-1a, with the end of each text in it. */
static void add_text(struct script *script, const char *text)
{
    do
        script->digest = (script->digest ^ (unsigned char)*text) * 0x100000001b3;
    while (*text++);
}

static void add_contents(struct script *script, int fd, const struct stat *about)
{
    static unsigned char block[1 << 16];
    bool is_small = (uint64_t)about->st_size <= LARGEST_HASHED;
    long long mark = is_small ? 0 : about->st_mtime;
    for (ssize_t got; is_small && (got = read(fd, block, sizeof block)) > 0;)
        mark = (long long)crc32(mark, block, got);
    char text[48];
    snprintf(text, sizeof text, "%lld %lld", (long long)about->st_size, mark);
    add_text(script, text);
}

/* Some file systems mark every file executable. */
static bool is_executable(int fd)
{
    char start[2];
    return fd >= 0 && pread(fd, start, 2, 0) == 2 &&
           (!memcmp(start, "#!", 2) || !memcmp(start, "\177E", 2));
}

/* A script names JSON files that it writes too, so one counts only where it is called settings. */
static bool speaks_of_settings(const char *text, const char *end)
{
    static const char *const STEMS[] = {"conf", "cfg", "param", "setting", "input"};
    char words[PATH_MAX];
    snprintf(words, sizeof words, "%.*s", (int)(end - text), text);
    for (size_t i = 0; i < COUNT_OF(STEMS); i++)
        if (strcasestr(words, STEMS[i]))
            return true;
    return false;
}

static const char *suffix_of(const char *name)
{
    return strrchr(name, '.') ? strrchr(name, '.') + 1 : "";
}

static bool is_new_program(struct reader *reader, const char *name, const struct stat *about)
{
    char inode[48];
    snprintf(inode, sizeof inode, "%llx.%llx", (unsigned long long)about->st_dev,
             (unsigned long long)about->st_ino);
    return !json_object_get(reader->programs, inode) &&
           !json_object_set_new(reader->programs, inode, json_string_nocheck(name));
}

/* A file that the job writes cannot be told from one that it reads, so data counts only by size. */
static void add_path(void *context, const char *name)
{
    struct reader *reader = context;
    struct data *data = &reader->named;
    struct stat about;
    if (fstatat(reader->matcher.folder, name, &about, 0) || !S_ISREG(about.st_mode))
        return;
    const char *suffix = suffix_of(name);
    bool is_program = list_has(PROGRAM_SUFFIXES, suffix) ||
                      (data->role >= ROLE_SETTINGS && !strcmp(suffix, "json")) ||
                      (data->role == ROLE_READ && (uint64_t)about.st_size <= LEAST_DATA);
    int fd = is_program || about.st_mode & S_IXUSR
                 ? openat(reader->matcher.folder, name, O_RDONLY | O_CLOEXEC)
                 : -1;
    if (is_program || is_executable(fd)) {
        if (is_new_program(reader, name, &about))
            add_contents(reader->script, fd, &about);
        reader->script->last_change = fmax(reader->script->last_change, (double)about.st_ctime);
    } else {
        data->bytes += (double)about.st_size;
        data->largest = fmax(data->largest, (double)about.st_size);
        data->last_change = fmax(data->last_change, (double)about.st_ctime);
    }
    if (fd >= 0)
        close(fd);
}

/* A run takes all the matches of a wildcard, and one of those of a variable. */
static void add_matches(struct reader *reader, const char *name, enum role role)
{
    struct script *script = reader->script;
    struct data *data = &reader->named;
    bool is_pattern = name_is_pattern(name) && faccessat(reader->matcher.folder, name, F_OK, 0);
    *data = (struct data){.role = is_pattern && role == ROLE_READ ? ROLE_PLAIN : role};
    if (is_pattern)
        matches_find(&reader->matcher, name);
    else
        add_path(reader, name);
    script->data_bytes += strpbrk(name, "*?[") ? data->bytes : data->largest;
    script->largest_bytes += data->largest;
    if (data->bytes > (double)LEAST_DATA)
        script->last_change = fmax(script->last_change, data->last_change);
}

/* In the job's folder, and in any that the script has entered. A bare "*" or "$A/$B" is passed
 * over. */
static void add_file(struct reader *reader, const char *name, enum role role)
{
    if (!name[strspn(name, "*?./" UNKNOWN_MARK)])
        return;
    add_matches(reader, name, role);
    char path[PATH_MAX];
    for (size_t i = 0; *name != '/' && i < json_array_size(reader->folders); i++)
        if (snprintf(path, sizeof path, "%s/%s",
                     json_string_value(json_array_get(reader->folders, i)), name) < PATH_MAX)
            add_matches(reader, path, role);
}

/* From the last folder that has one of that name. */
static void enter_folder(struct reader *reader, const char *name)
{
    size_t count = json_array_size(reader->folders);
    for (size_t i = *name == '/' ? 1 : count + 1; count < MOST_FOLDERS && i-- > 0;) {
        const char *from = i ? json_string_value(json_array_get(reader->folders, i - 1)) : "";
        char path[PATH_MAX];
        struct stat about;
        if (snprintf(path, sizeof path, "%s%s%s", from, i ? "/" : "", name) < PATH_MAX &&
            (strstr(path, TASK_MARK) ||
             (!fstatat(reader->matcher.folder, path, &about, 0) && S_ISDIR(about.st_mode)))) {
            json_array_append_new(reader->folders, json_string_nocheck(path));
            return;
        }
    }
}

/* A name in a program is of a file beside it, or in the job's folder. */
static void add_reference(void *context, const char *name, const char *beside)
{
    struct reader *reader = context;
    const char *suffix = suffix_of(name), *end = beside ? strrchr(beside, '/') : NULL;
    bool is_settings =
        list_has(SETTINGS_SUFFIXES ",json", suffix) && speaks_of_settings(name, suffix);
    char path[PATH_MAX];
    if ((!is_settings && !list_has(SOURCE_SUFFIXES, suffix)) || reader->references_left-- <= 0)
        return;
    add_file(reader, name, ROLE_SETTINGS);
    if (end && *name != '/' &&
        snprintf(path, sizeof path, "%.*s/%s", (int)(end - beside), beside, name) < PATH_MAX)
        add_file(reader, path, ROLE_SETTINGS);
}

/* The list grows as it is read. */
static void add_references(struct reader *reader)
{
    for (void *next = json_object_iter(reader->programs); next && reader->references_left > 0;
         next = json_object_iter_next(reader->programs, next)) {
        const char *path = json_string_value(json_object_iter_value(next));
        if (!*suffix_of(basename(path)) || list_has(SOURCE_SUFFIXES, suffix_of(path)))
            references_in_file(reader->matcher.folder, path,
                               (struct references){add_reference, reader, path});
    }
}

static bool is_output_option(const char *word)
{
    return !strcmp(word, "-o") || !strncmp(word, "--out", 5);
}

static void add_named_files(struct reader *reader, const char *text, enum role least)
{
    bool is_written = false, is_read = false, is_entered = false;
    for (const char *previous = text; *text;) {
        size_t word = strcspn(text, BETWEEN_NAMES);
        if (!word) {
            is_written |= *text == '>';
            is_read |= *text++ == '<';
            continue;
        }
        char name[PATH_MAX];
        snprintf(name, sizeof name, "%.*s", (int)word, text);
        bool is_settings = least == ROLE_PLAIN && speaks_of_settings(previous, text + word);
        if (is_entered)
            enter_folder(reader, name);
        else if (!is_written)
            add_file(reader, name, is_read ? ROLE_READ : is_settings ? ROLE_SETTINGS : least);
        is_entered = least == ROLE_PLAIN && list_has("cd,pushd", name);
        is_written = is_output_option(name);
        is_read = false;
        previous = text;
        text += word;
    }
}

/* What a $(COMMAND) reads becomes arguments, unless it is only printed. */
static void add_command_line(struct reader *reader, const char *line)
{
    char *words = expansion_of(line, reader->variables), *commands = words;
    if (!words)
        return;
    references_in_line(words, (struct references){add_reference, reader, NULL});
    add_named_files(reader, strsep(&commands, "\n"), ROLE_PLAIN);
    if (commands)
        add_named_files(reader, commands, strncmp(line, "echo ", 5) ? ROLE_READ : ROLE_PLAIN);
    free(words);
}

static void add_variables(struct reader *reader, const char *line)
{
    for (const char *at = line; (at = strchr(at, '$'));) {
        at += 1 + (at[1] == '{');
        char name[128];
        snprintf(name, sizeof name, "%.*s", (int)strspn(at, NAME_LETTERS), at);
        const char *value = getenv(name);
        /* A script that shares its work among the tasks does more in each when there are fewer. */
        if (!strncmp(name, "SLURM_", 6))
            value = list_has("SLURM_ARRAY_TASK_COUNT,SLURM_ARRAY_TASK_MAX", name)
                        ? submission_get(reader->submission, "array")
                        : NULL;
        if (!value || list_has(PLAIN_VARIABLES, name))
            continue;
        add_text(reader->script, value);
        add_named_files(reader, value, ROLE_SETTINGS);
        reader->script->last_change = INFINITY;
    }
}

static void add_options(struct reader *reader, const char *line)
{
    char *options = submit_line_essence(line);
    if (options && *options) {
        add_text(reader->script, options);
        add_named_files(reader, options, ROLE_SETTINGS);
    }
    free(options);
}

/* "#" and a space, or more of them, is a comment. "#define" or "#!" may not be. */
static void add_lines(struct reader *reader, char *text)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        const char *start = line + strspn(line, " \t\r");
        reader->has_srun |= *start != '#' && strstr(line, "srun");
        if (!strncmp(line, "#SBATCH", 7)) {
            line[strcspn(line + 1, "#") + 1] = '\0';
            reader->script->is_heterogeneous |= strcasestr(line, " hetjob") != NULL;
            add_options(reader, line);
        } else if (*start && !(*start == '#' && (!start[1] || strchr(" \t#", start[1])))) {
            add_text(reader->script, line);
            reader->script->sizes_steps |= strstr(line, "--mem") && reader->has_srun;
            add_variables(reader, line);
            if (*start != '#')
                add_command_line(reader, start);
        }
    }
}

static int add_script(struct reader *reader)
{
    const struct submission *submission = reader->submission;
    const char *wrapped = submission_get(submission, "wrap");
    bool is_named = submission->script_at < submission->word_count;
    const char *path = is_named ? submission->words[submission->script_at] : "/dev/stdin";
    char *text = wrapped ? strdup(wrapped) : NULL;
    struct stat about = {0};
    if (!wrapped && (stat(path, &about) || !S_ISREG(about.st_mode)))
        return fail(STATUS_INPUT, "the script is not a file that can be read again");
    FILE *file = wrapped ? NULL : fopen(path, "re");
    bool was_read = wrapped ? text != NULL : file && getdelim(&text, &(size_t){0}, 0, file) > 0;
    if (file)
        fclose(file);
    reader->script->last_change = wrapped || is_named ? (double)about.st_ctime : INFINITY;
    if (was_read)
        add_lines(reader, text);
    free(text);
    return was_read ? STATUS_OK : fail_errno(STATUS_INPUT, "cannot read %s", path);
}

static void add_submission(struct reader *reader)
{
    const struct submission *submission = reader->submission;
    struct script *script = reader->script;
    for (int i = 1; i < submission->script_at; i++) {
        const char *option = submission->words[i];
        bool has_value = i + 1 < submission->script_at && submit_takes_next_word(option);
        const char *value = has_value ? submission->words[++i] : "";
        if (!submit_word_is_neutral(option) && !submit_is_option(option, "--wrap", 0)) {
            add_text(script, option);
            add_text(script, value);
            add_named_files(reader, has_value ? value : option, ROLE_SETTINGS);
        }
    }
    char folder[PATH_MAX];
    add_text(script, getcwd(folder, sizeof folder) ? folder : "");
    for (int i = 0; i < submission->setting_count; i++)
        if (!submit_option_is_neutral(submission->settings[i]) &&
            strncmp(submission->settings[i], "wrap=", 5))
            add_text(script, submission->settings[i]);
    for (int i = submission->script_at; i < submission->word_count; i++) {
        const char *word = submission->words[i];
        script->is_heterogeneous |= i == submission->script_at && !strcmp(word, ":");
        if (i > submission->script_at) {
            add_text(script, word);
            if (strchr(word, ' '))
                add_file(reader, word, ROLE_SETTINGS);
            add_named_files(reader, word, ROLE_SETTINGS);
        }
    }
}

int script_read(struct script *script, const struct submission *submission)
{
    const char *folder = submission_get(submission, "chdir");
    struct reader reader = {
        .script = script,
        .submission = submission,
        .matcher = {.folder = open(folder ? folder : ".", O_PATH | O_DIRECTORY | O_CLOEXEC),
                    .tasks = submission_get(submission, "array"),
                    .deadline = meter_now() + MOST_SECONDS,
                    .listings = json_object(),
                    .found = add_path,
                    .context = &reader},
        .references_left = MOST_REFERENCES,
        .programs = json_object(),
        .variables = expansion_variables(submission),
        .folders = json_array()};
    *script = (struct script){.digest = 0xcbf29ce484222325};
    int status = add_script(&reader);
    add_submission(&reader);
    add_references(&reader);
    json_decref(reader.programs);
    json_decref(reader.variables);
    json_decref(reader.folders);
    json_decref(reader.matcher.listings);
    if (reader.matcher.folder >= 0)
        close(reader.matcher.folder);
    if (!status && reader.matcher.was_late)
        status = fail(STATUS_INPUT, "the script names more files than can be checked in %d s",
                      MOST_SECONDS);
    if (script->is_heterogeneous) {
        failure_clear();
        return fail(STATUS_INPUT, "it does not size heterogeneous jobs");
    }
    return status;
}
