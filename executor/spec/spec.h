/* A job spec, validated. Strings belong to the spec; paths are absolute. */
#ifndef MATFIT_SPEC_SPEC_H
#define MATFIT_SPEC_SPEC_H

#include "spec/input_spec.h"

#include <stdbool.h>
#include <stdint.h>

enum { MAX_CPUS = 4096, MAX_NODES = 65536, MAX_REGS = 100 };

enum job_name { JOB_MULTILOGREG, JOB_LU, JOB_QR };
enum precision { PRECISION_DOUBLE, PRECISION_SINGLE, PRECISION_MIXED };
enum device_choice { DEVICE_AUTO, DEVICE_CPU, DEVICE_GPU };
enum result_format { RESULT_NPY, RESULT_MTX, RESULT_CSV };
extern const char *const RESULT_FORMAT_NAMES[]; /* also the extensions; ends with NULL */
enum solver_name { SOLVER_AUTO, SOLVER_TRON, SOLVER_LBFGS };
enum method { METHOD_AUTO, METHOD_DENSE, METHOD_SPARSE };
enum ordering { ORDERING_AUTO, ORDERING_METIS, ORDERING_AMD, ORDERING_NATURAL };
enum structure {
    STRUCTURE_AUTO,
    STRUCTURE_GENERAL,
    STRUCTURE_SYMMETRIC,
    STRUCTURE_POSITIVE_DEFINITE
};
enum requeue_choice { REQUEUE_AUTO, REQUEUE_ALWAYS, REQUEUE_NEVER };

/* A class, as the spec writes it. */
struct named_label {
    const char *text, *place;
};

struct class_weight {
    struct named_label label;
    double weight;
};

struct spec_params {
    /* multilogreg and qr */
    int icpt;
    double reg;
    /* qr */
    bool has_rcond;
    double rcond; /* negative for NumPy's default */
    /* multilogreg */
    double tol;
    int64_t moi, mii;
    enum solver_name solver;
    double regs[MAX_REGS]; /* descending; `reg` is the last */
    int reg_count;
    double validation;
    struct named_label baseline; /* no text for the default */
    bool symmetric;              /* baseline: none */
    bool balanced;
    const struct class_weight *class_weights;
    int class_weight_count;
    /* lu and qr on a sparse input */
    enum method method;
    enum ordering ordering;
    enum structure structure; /* lu */
};

static inline bool is_symmetric(enum structure structure)
{
    return structure >= STRUCTURE_SYMMETRIC;
}

struct spec_output {
    const char *dir;
    enum result_format format;
    bool keep_factors; /* the job also keeps them when there is no B */
    bool statistics, fitted, residuals;
    bool probabilities, labels;
    bool log;
};

/* Zero, or NULL, where the spec is silent. */
struct spec_resources {
    uint64_t mem, gpu_mem;
    int cpus, gpus, nodes;
    enum device_choice device;
    const char *scratch; /* a folder */
    uint64_t reserve_mem;
    double reserve_seconds;
    enum requeue_choice requeue;
};

struct spec {
    const char *path; /* for messages */
    const char *text; /* as written */
    enum job_name job;
    struct input_spec matrix;       /* A or X */
    struct input_spec target;       /* B or Y */
    struct input_spec coefficients; /* the job predicts when it is present */
    struct input_spec weights;      /* W */
    const char *model;              /* the model.json of those, or NULL */
    const char *factors;            /* an earlier job's output folder, or NULL */
    struct spec_params params;
    enum precision precision;
    struct spec_output output;
    struct spec_resources resources;
    struct document *document;
};

enum { SPEC_INPUTS = 4 };
/* Initializes an array with the inputs of a spec, or of a struct with the same names. */
#define EACH_INPUT(of)                                                                             \
    {                                                                                              \
        &(of)->matrix, &(of)->target, &(of)->coefficients, &(of)->weights                          \
    }

/* What %a and %j in paths stand for; NULL leaves them as written. */
struct spec_substitutions {
    const char *array_task, *job_id;
};

enum { MAX_SETTINGS = 64 };

/* A spec, and what the command line changes in it. */
struct spec_source {
    const char *path;
    const char *text; /* NULL: read `path` */
    struct spec_substitutions substitutions;
    const char *settings[MAX_SETTINGS]; /* "params.reg=0.1" */
    int setting_count;
    const char *output;
    bool is_for_plan; /* then an input may have a shape and no path */
};

/* With settings or an output, spec->text has them written in. */
int spec_read(struct spec *spec, const struct spec_source *source);

/* Without changes. `text` is what `path` held at submission, or NULL to read it. */
int spec_parse(struct spec *spec, const char *path, const char *text,
               const struct spec_substitutions *substitutions);
void spec_free(struct spec *spec);

static inline bool spec_has_weights(const struct spec *spec)
{
    return spec->weights.present || spec->matrix.weights_column;
}

/* What a job takes its inputs to be. matrix/ lies below the jobs' own tables, so it asks this. */
struct job_inputs {
    bool labelled;  /* the target holds class labels */
    bool square;    /* the matrix is square */
    bool has_terms; /* an intercept, weights and a ridge become columns and rows of the inputs */
};
extern const struct job_inputs JOB_INPUTS[];

/* As in the spec: "lu". NULL ends the list. */
extern const char *const JOB_NAME_TEXTS[];
const char *job_name_text(enum job_name job);

#endif
