#include "jobs/linear/sparse/inspect.h"
#include "base/sizes.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/opened_inputs.h"
#include "cli/options.h"
#include "matrix/ingest/facts.h"
#include "plan/allocation.h"
#include "plan/plan.h"
#include "plan/site.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

struct inspection {
    bool json, save;
    const char *analyse;
    struct options options;
    struct opened_inputs opened;
    struct analysis_room room;
    json_t *facts; /* of each input by its key, or of the one file */
};

static int make_room(struct inspection *self)
{
    const uint64_t for_ourselves = 64 * MIB;
    struct storage storage;
    struct allocation allocation;
    allocation_read(&allocation);
    TRY(storage_find(&storage, &self->opened.spec, self->options.site));
    /* A spec's resources are for the job, which may run elsewhere. */
    const struct givens *givens = &self->options.givens;
    uint64_t mem = givens->mem ? givens->mem : allocation.mem_bytes;
    self->opened.threads = givens->cpus ? givens->cpus : allocation.cpus;
    self->room = (struct analysis_room){self->opened.scratch.dir,
                                        max64((int64_t)(mem - for_ourselves), mem / 2),
                                        self->opened.threads, NULL};
    return scratch_make(&self->opened.scratch, storage.scratch);
}

static int add_analysis(struct inspection *self, json_t *facts)
{
    json_t *analysis = json_object();
    json_object_set_new(facts, "analysis", analysis);
    return sparse_inspect(&self->opened.spec, &self->opened.inputs, &self->room, self->save,
                          analysis);
}

static int inspect_spec(struct inspection *self, const char *path)
{
    const struct spec *spec = &self->opened.spec;
    const struct inputs *inputs = &self->opened.inputs;
    if (self->options.operand_count > 1 || self->analyse)
        return fail(STATUS_INPUT, "inspect: KEY=VALUE and --analyse are for a FILE, not a spec");
    TRY(spec_source_name(&self->options.spec, path));
    TRY(spec_read(&self->opened.spec, &self->options.spec));
    TRY(make_room(self));
    TRY(opened_inputs_open(&self->opened));
    const struct input_spec *each[] = EACH_INPUT(spec);
    const struct input *opened[] = {&inputs->given.matrix, &inputs->given.target,
                                    &inputs->coefficients, &inputs->weights};
    for (int i = 0; i < SPEC_INPUTS; i++) {
        if (!each[i]->present || !opened[i]->present)
            continue;
        json_t *facts = json_object();
        json_object_set_new(self->facts, strchr(each[i]->key, '.') + 1, facts);
        TRY(input_facts(facts, each[i], opened[i],
                        i || spec->target.present ? NULL : inputs->given.target.source,
                        &self->opened.arena));
    }
    if (inputs->matrix.info.sparse && spec->job != JOB_MULTILOGREG &&
        spec->params.method != METHOD_DENSE)
        return add_analysis(self, self->facts);
    return STATUS_OK;
}

static int inspect_file(struct inspection *self)
{
    struct opened_inputs *opened = &self->opened;
    struct spec *spec = &opened->spec;
    char **words = self->options.operands;
    bool has_path = !is_key_and_value(words[0]) || !access(words[0], F_OK);
    if (self->analyse && strcmp(self->analyse, "lu") && strcmp(self->analyse, "qr"))
        return fail(STATUS_INPUT, "--analyse takes lu or qr, not '%s'", self->analyse);
    TRY(spec_for_file(spec, has_path ? words[0] : NULL, words + has_path,
                      self->options.operand_count - has_path));
    TRY(make_room(self));
    TRY(opened_inputs_guess(opened, !self->analyse));
    const struct inputs *inputs = &opened->inputs;
    if (!inputs->matrix.present)
        return input_facts(self->facts, &spec->target, &inputs->target, NULL, &opened->arena);
    TRY(input_facts(self->facts, &spec->matrix, &inputs->matrix, inputs->target.source,
                    &opened->arena));
    if (self->save && inputs->matrix.format == FORMAT_CSV && inputs->target.present &&
        !spec->matrix.target_column)
        return fail(STATUS_INPUT, "inspect: a sidecar is for the keys that a spec gives; add "
                                  "target=COLUMN, or inspect the spec");
    if (!self->analyse)
        return STATUS_OK;
    if (!inputs->matrix.info.sparse)
        return fail(STATUS_INPUT, "inspect: --analyse is for a sparse matrix, and this is dense");
    spec->job = strcmp(self->analyse, "lu") ? JOB_QR : JOB_LU;
    return add_analysis(self, self->facts);
}

static int inspect(struct inspection *self)
{
    const char *first = self->options.operands[0];
    bool is_spec = !fnmatch("@(*.yaml|*.yml|-)", first, FNM_EXTMATCH | FNM_CASEFOLD);
    const struct spec_source *edits = &self->options.spec;
    if (!is_spec && (edits->setting_count || edits->output))
        return fail(STATUS_INPUT, "inspect: --set and --output are for a spec, not a FILE");
    TRY(is_spec ? inspect_spec(self, first) : inspect_file(self));
    if (self->json) {
        json_dumpf(self->facts, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        facts_print(self->facts, 0);
    }
    return self->save ? inputs_save_sidecars(&self->opened.inputs) : STATUS_OK;
}

static int inspect_main(int argc, char **argv)
{
    static struct inspection self;
    const struct own_option own[] = {{"json", &self.json, NULL},
                                     {"save", &self.save, NULL},
                                     {"analyse", NULL, &self.analyse},
                                     {0}};
    TRY(options_parse(&self.options, argc, argv,
                      (struct syntax){own, TAKES_RESOURCES | TAKES_SPEC, 1, INT_MAX}));
    self.facts = json_object();
    int status = inspect(&self);
    json_decref(self.facts);
    opened_inputs_close(&self.opened);
    return status;
}

const struct command inspect_command = {
    "read an input in full: its shape, type, nonzeros and classes",
    "Usage: matfit inspect FILE [KEY=VALUE]... [OPTION...]\n"
    "       matfit inspect SPEC.yaml [OPTION...]\n\n"
    "Reads and checks every value of FILE, or of each input of SPEC. It takes as much scratch as\n"
    "a job's ingest does.\n\n" INPUT_KEYS_HELP "\n"
    "Options:\n"
    "  --save           keep what it found in FILE.matfit.json, so that later plans are exact\n"
    "  --analyse JOB    order a sparse FILE for lu or qr, and give the fill; a SPEC implies it\n"
    "  --json           print JSON\n" SPEC_OPTIONS_HELP
    "  --mem SIZE       memory for the analysis\n"
    "  --cpus N         cores to use\n"
    "  --site FILE      the site file to read\n\n"
    "Examples:\n"
    "  matfit inspect train.libsvm --save\n"
    "  matfit inspect iris.csv target=Species ignore=ID\n"
    "  srun matfit inspect job.yaml --save\n",
    inspect_main};
