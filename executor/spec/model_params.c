#include "spec/model_params.h"

#include "spec/document.h"

#include <float.h>
#include <string.h>

enum { MAX_ITERATIONS = 1000000000 };

const char *const MODEL_KEYS[] = {"icpt",   "reg",      "tol",          "moi",        "mii",
                                  "solver", "baseline", "class_weight", "validation", NULL};

/* Sorts them, and drops repeats. */
static void read_penalties(struct spec_params *params, struct field field)
{
    int count = field_is_list(field) ? field_count(field) : 1;
    if (count < 1 || count > MAX_REGS) {
        field_fail(field, "%s lists %d values; give 1 to %d", field.name, count, MAX_REGS);
        return;
    }
    for (int i = 0; i < count; i++) {
        double reg = 0, *regs = params->regs;
        int place = 0;
        field_real(field_is_list(field) ? field_at(field, i) : field, 0, DBL_MAX, &reg);
        while (place < params->reg_count && regs[place] > reg)
            place++;
        if (place < params->reg_count && regs[place] == reg)
            continue;
        memmove(regs + place + 1, regs + place, (params->reg_count++ - place) * sizeof reg);
        regs[place] = reg;
    }
    params->reg = params->regs[params->reg_count - 1];
}

static void read_class_weights(struct spec_params *params, struct field field)
{
    const char *text;
    if (!field_is_mapping(field)) {
        params->balanced = field_text(field, &text);
        if (params->balanced && strcasecmp(text, "balanced"))
            field_fail(field, "%s must be 'balanced', or labels with weights, as in {yes: 5}",
                       field.name);
        return;
    }
    if (!field_keys(field, NULL))
        return;
    int count = field_count(field);
    struct class_weight *weights = document_keep(field.document, count * sizeof *weights);
    for (int i = 0; i < count; i++) {
        struct field entry = field_at(field, i);
        weights[i].label = (struct named_label){field_key_at(field, i), field_place(entry)};
        if (!field_real(entry, 0, DBL_MAX, &weights[i].weight))
            field_fail(entry, "%s needs a weight", entry.name);
    }
    params->class_weights = weights;
    params->class_weight_count = count;
}

static void read_baseline(struct spec_params *params, struct field field)
{
    const char *text;
    if (!field_text(field, &text))
        return;
    params->symmetric = !strcasecmp(text, "none");
    if (!params->symmetric)
        params->baseline = (struct named_label){text, field_place(field)};
}

void model_params_read(struct spec_params *params, struct field field)
{
    static const char *const solvers[] = {"auto", "tron", "lbfgs", NULL};
    struct field reg = field_get(field, "reg"), validation = field_get(field, "validation");
    int64_t icpt = 0;
    field_keys(field, MODEL_KEYS);
    field_integer(field_get(field, "icpt"), 0, 2, &icpt);
    params->icpt = (int)icpt;
    read_penalties(params, reg);
    field_real(field_get(field, "tol"), 0, 1, &params->tol);
    field_integer(field_get(field, "moi"), 1, MAX_ITERATIONS, &params->moi);
    field_integer(field_get(field, "mii"), 0, MAX_ITERATIONS, &params->mii);
    params->solver = field_choice(field_get(field, "solver"), solvers, 0);
    read_baseline(params, field_get(field, "baseline"));
    read_class_weights(params, field_get(field, "class_weight"));
    if (field_real(validation, 0, 1, &params->validation) && params->validation == 1)
        field_fail(validation, "%s is 1, which leaves no rows to train on; try 0.2",
                   validation.name);
    if (params->reg_count > 1 && params->validation == 0)
        field_fail(reg, "a list of reg is judged on held-out rows; add 'validation: 0.2'");
}
