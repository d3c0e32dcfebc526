#include "cli/opened_inputs.h"

#include "base/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As a YAML string in quotes. In a path, % would begin a substitution. */
static void put_quoted(FILE *yaml, const char *text, size_t length, bool is_path)
{
    fputc('"', yaml);
    for (size_t i = 0; i < length; i++) {
        unsigned char letter = text[i];
        if (letter < ' ' || letter == '"' || letter == '\\' || letter == 0x7f)
            fprintf(yaml, "\\x%02x", letter);
        else
            fprintf(yaml, is_path && letter == '%' ? "%%%c" : "%c", letter);
    }
    fputc('"', yaml);
}

static void put_key(FILE *yaml, const char *word)
{
    const char *value = strchr(word, '=') + 1;
    bool is_list = !strncmp(word, "columns=", 8) || !strncmp(word, "ignore=", 7) ||
                   !strncmp(word, "offsets=", 8) || !strncmp(word, "categorical=", 12);
    put_quoted(yaml, word, value - 1 - word, false);
    fputs(is_list ? ": [" : ": ", yaml);
    for (size_t length;; value += length + 1) {
        length = strcspn(value, is_list ? "," : "");
        put_quoted(yaml, value, length, false);
        if (!value[length])
            break;
        fputs(", ", yaml);
    }
    fputs(is_list ? "], " : ", ", yaml);
}

bool is_key_and_value(const char *word)
{
    return word[strspn(word, "abcdefghijklmnopqrstuvwxyz_")] == '=';
}

static int check_words(char *const *words, int count)
{
    for (int i = 0; i < count; i++)
        if (!is_key_and_value(words[i]))
            return fail(STATUS_INPUT, "'%s' is not KEY=VALUE", words[i]);
    return STATUS_OK;
}

/* NULL when no word starts with `key`, which ends in '='. */
static const char *value_in(char *const *words, int count, const char *key)
{
    for (int i = 0; i < count; i++)
        if (!strncmp(words[i], key, strlen(key)))
            return words[i] + strlen(key);
    return NULL;
}

static void put_pair(FILE *yaml, const char *key, const char *value)
{
    fprintf(yaml, "%s: ", key);
    put_quoted(yaml, value, strlen(value), false);
    fputs(", ", yaml);
}

int spec_for_shape(struct spec *spec, struct spec_source source, enum job_name job,
                   char *const *words, int count)
{
    TRY(check_words(words, count));
    bool labelled = JOB_INPUTS[job].labelled, square = JOB_INPUTS[job].square;
    const char *target_key = labelled ? "classes=" : "rhs=";
    const char *rows = value_in(words, count, "rows="), *cols = value_in(words, count, "cols=");
    const char *target = value_in(words, count, target_key);
    if (!rows || (!cols && !square) || (!target && labelled))
        return fail(STATUS_INPUT, "a shape for %s needs rows=N%s%s", job_name_text(job),
                    square ? "" : " cols=N", labelled ? " classes=N" : "");
    char *text = NULL;
    size_t length;
    FILE *yaml = open_memstream(&text, &length);
    if (!yaml)
        return fail_errno(STATUS_SYSTEM, "cannot read the command line");
    fprintf(yaml, "{job: %s, inputs: {%s: {", job_name_text(job), labelled ? "X" : "A");
    for (int i = 0; i < count; i++)
        if (!value_in(words + i, 1, target_key))
            put_key(yaml, words[i]);
    if (!cols)
        put_pair(yaml, "cols", rows);
    if (!target || strcmp(target, "0")) {
        fprintf(yaml, "}, %s: {", labelled ? "Y" : "B");
        put_pair(yaml, "rows", rows);
        put_pair(yaml, labelled ? "classes" : "cols", target ? target : "1");
    }
    fputs("}}}", yaml);
    fclose(yaml);
    source.path = "command line";
    source.text = text;
    int status = spec_read(spec, &source);
    free(text);
    return status;
}

int spec_for_file(struct spec *spec, const char *path, char *const *words, int count)
{
    TRY(check_words(words, count));
    char *text = NULL;
    size_t length;
    FILE *yaml = open_memstream(&text, &length);
    if (!yaml)
        return fail_errno(STATUS_SYSTEM, "cannot read the command line");
    fputs("{job: qr, inputs: {A: {", yaml);
    for (int i = 0; i < count; i++)
        put_key(yaml, words[i]);
    if (path) {
        fputs("path: ", yaml);
        put_quoted(yaml, path, strlen(path), true);
    }
    fputs("}}}", yaml);
    fclose(yaml);
    int status = spec_parse(spec, "command line", text, NULL);
    free(text);
    spec->matrix.key = "input";
    spec->matrix.describing = true;
    spec->matrix.lacks_intercept = false;
    spec->matrix.place = "command line";
    return status;
}

static int probe(struct opened_inputs *opened)
{
    inputs_close(&opened->inputs);
    arena_release(&opened->arena);
    arena_init_real(&opened->arena, NULL, 0);
    return inputs_probe(&opened->inputs, &opened->spec);
}

int opened_inputs_open(struct opened_inputs *opened)
{
    TRY(probe(opened));
    int status = inputs_open(&opened->inputs, &opened->spec, opened->threads, opened->scratch.dir,
                             &opened->arena);
    arena_phase(&opened->arena, "use");
    return status;
}

enum role { AS_NUMBERS, WITH_LABELS, AS_LABELS };

static int open_as(struct opened_inputs *opened, struct input_spec input, enum role role)
{
    struct spec *spec = &opened->spec;
    failure_clear();
    input.guess_target = role != AS_NUMBERS && !input.target_column;
    spec->job = role == AS_NUMBERS ? JOB_QR : JOB_MULTILOGREG;
    spec->matrix = role == AS_LABELS ? (struct input_spec){0} : input;
    spec->target = role == AS_LABELS ? input : (struct input_spec){0};
    return opened_inputs_open(opened);
}

int opened_inputs_guess(struct opened_inputs *opened, bool count_classes)
{
    struct input_spec input = opened->spec.matrix;
    if (input.path && access(input.path, F_OK))
        return fail_errno(STATUS_INPUT, "%s: cannot open", input.path);
    int status = probe(opened);
    if (status == STATUS_INPUT && !input.target_column && !open_as(opened, input, AS_LABELS))
        return STATUS_OK;
    if (status == STATUS_INPUT)
        return open_as(opened, input, WITH_LABELS);
    TRY(status);
    const struct matrix_info *info = &opened->inputs.matrix.info;
    if (count_classes && (info->carries_target || (info->cols == 1 && !info->sparse)) &&
        !open_as(opened, input, info->carries_target ? WITH_LABELS : AS_LABELS))
        return STATUS_OK;
    return open_as(opened, input, AS_NUMBERS);
}

void opened_inputs_close(struct opened_inputs *opened)
{
    inputs_close(&opened->inputs);
    arena_release(&opened->arena);
    scratch_remove(&opened->scratch);
    spec_free(&opened->spec);
}
