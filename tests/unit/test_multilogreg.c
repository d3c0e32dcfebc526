/* MultiLogReg's derivatives against finite differences, and its checkpoint format. */
#include "base/folder.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/multilogreg/data/blocking.h"
#include "jobs/multilogreg/objective/vectors.h"
#include "jobs/multilogreg/train.h"
#include "store/checkpoint_control.h"

#include <limits.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#undef fail
#include <cmocka.h>

enum { MOST_WEIGHTS = 1 << 17 };

static struct spec spec;
static struct inputs inputs;
static struct job job;
static struct fit fit;
static struct arena ingest, arena;
static struct run run;
static struct training training;
static bool never_lean;
static double point[MOST_WEIGHTS], direction[MOST_WEIGHTS], moved[MOST_WEIGHTS];
static double gradient[MOST_WEIGHTS], ahead[MOST_WEIGHTS], behind[MOST_WEIGHTS];

static void begin(const char *matrix, const char *params, const char *precision)
{
    char text[512];
    snprintf(
        text, sizeof text,
        "{job: multilogreg, inputs: {X: {generate: classes, %s}}, params: {%s}, precision: %s}",
        matrix, params, precision);
    struct budget budget = {2,   0, 1,
                            GIB, 0, {1e10, 1e10, 1e10, 1e8, 1e9, 1e9, 1e9, 1, 1, 1, 1, 1, 1}};
    arena_init_real(&ingest, NULL, 0);
    arena_init_real(&arena, NULL, 0);
    run = (struct run){.arena = &arena};
    assert_int_equal(spec_parse(&spec, "/job.yaml", text, NULL), STATUS_OK);
    assert_int_equal(inputs_probe(&inputs, &spec), STATUS_OK);
    assert_int_equal(inputs_open(&inputs, &spec, 1, "/tmp", &ingest), STATUS_OK);
    assert_int_equal(job_prepare(&job, &spec, &inputs, NULL), STATUS_OK);
    if (never_lean) {
        struct shape *shape = job.model;
        shape->lean = false;
        shape->stride = shape_stride(shape->classes, shape->type, false);
    }
    assert_int_equal(backend_open_cpu(1, &run.cpu), STATUS_OK);
    job.kind->fit(&job, &budget, &fit);
    assert_int_equal(training_begin(&training, &job, &fit, &run), STATUS_OK);
}

static void end(void)
{
    training_end(&training);
    arena_release(&arena);
    job_release(&job);
    inputs_close(&inputs);
    arena_release(&ingest);
    spec_free(&spec);
}

static void draw_model(double *model, uint64_t key, double size)
{
    struct shape shape = shape_of(&job);
    assert_true(training.objective.length <= MOST_WEIGHTS);
    memset(model, 0, sizeof point);
    for (int64_t i = 0; i < shape.features + (spec.params.icpt > 0); i++)
        for (int64_t k = 0; k < shape.classes - 1; k++)
            model[i * shape.stride + k] = size * (2 * random_unit(key, i * shape.classes + k) - 1);
}

static double value_at(double distance, double *its_gradient)
{
    double value;
    vector_combine(training.objective.length, moved, 1, point, distance, direction);
    assert_int_equal(objective_value(&training.objective, moved, &value, its_gradient), STATUS_OK);
    return value;
}

static double relative_gap(const double *x, const double *y)
{
    int64_t length = training.objective.length;
    vector_combine(length, moved, 1, x, -1, y);
    return vector_norm(length, moved) / vector_norm(length, y);
}

static const char *const MATRICES[] = {
    "rows: 301, cols: 7, classes: 2",
    "rows: 700, cols: 600, classes: 5",
    "rows: 901, cols: 30, classes: 3, density: 0.05",
    "rows: 1500, cols: 700, classes: 150, density: 0.01",
};

static void derivatives_match_finite_differences(void **state)
{
    (void)state;
    const double step = 1e-5;
    for (size_t each = 0; each < 3 * COUNT_OF(MATRICES); each++) {
        char params[64];
        snprintf(params, sizeof params, "icpt: %zu, reg: 0.7, solver: tron", each % 3);
        begin(MATRICES[each / 3], params, "double");
        int64_t length = training.objective.length;
        draw_model(point, 1, 0.1);
        draw_model(direction, 2, 0.1);
        value_at(0, gradient);
        double slope = (value_at(step, ahead) - value_at(-step, behind)) / (2 * step);
        assert_true(fabs(slope / vector_dot(length, gradient, direction) - 1) < 1e-6);
        vector_combine(length, ahead, 0.5 / step, ahead, -0.5 / step, behind);
        assert_int_equal(objective_curvature(&training.objective, point, direction, behind), 0);
        assert_true(relative_gap(behind, ahead) < 1e-6);
        end();
    }
}

static double evaluate_with(const char *instructions, const char *matrix, const char *precision,
                            double size, double *its_gradient)
{
    setenv("MATFIT_INSTRUCTIONS", instructions, 1);
    begin(matrix, "icpt: 1, solver: tron", precision);
    draw_model(point, 3, size);
    double value = value_at(0, its_gradient);
    unsetenv("MATFIT_INSTRUCTIONS");
    return value;
}

/* With libm, a row at a time. */
static double plain_loss(void)
{
    struct shape shape = shape_of(&job);
    double loss = 0, row[700];
    for (int64_t i = 0; i < shape.rows; i++) {
        int32_t label;
        double scores[150], top = 0, sum = 0;
        source_read_block(inputs.matrix.source, i, 0, view_of(row, REAL64, shape.features, 1), true,
                          NULL);
        source_read_labels(inputs.target.source, i, 1, &label, NULL);
        memcpy(scores, point + shape.features * shape.stride, shape.classes * sizeof *scores);
        for (int64_t j = 0; j < shape.features; j++)
            for (int64_t k = 0; row[j] != 0 && k < shape.classes; k++)
                scores[k] += row[j] * point[j * shape.stride + k];
        for (int64_t k = 0; k < shape.classes; k++)
            top = fmax(top, scores[k]);
        for (int64_t k = 0; k < shape.classes; k++)
            sum += exp(scores[k] - top);
        loss += top + log(sum) - scores[label]; // NOLINT(clang-analyzer-core.*)
    }
    return loss;
}

/* The larger weights give scores whose exponentials would overflow. */
static void every_instruction_set_matches_libm(void **state)
{
    (void)state;
    static const char *const sets[] = {"portable", "avx2", "avx512"};
    for (size_t each = 0; each < 2 * COUNT_OF(MATRICES); each++) {
        const char *matrix = MATRICES[each / 2];
        double size = each % 2 ? 300 : 0.3;
        evaluate_with(sets[0], matrix, "double", size, gradient);
        double expected = plain_loss();
        end();
        for (size_t set = 0; set < COUNT_OF(sets); set++) {
            assert_true(fabs(evaluate_with(sets[set], matrix, "double", size, ahead) / expected -
                             1) < 1e-13);
            assert_true(relative_gap(ahead, gradient) < 1e-12);
            end();
            assert_true(fabs(evaluate_with(sets[set], matrix, "single", size, ahead) / expected -
                             1) < 1e-6);
            end();
        }
    }
}

static void resumes_a_version_1_checkpoint(void **state)
{
    (void)state;
    char folder[] = "/tmp/matfit-multilogreg-XXXXXX", link[PATH_MAX], fixture[PATH_MAX];
    const char *matrix = "rows: 200, cols: 2, classes: 3", *params = "icpt: 1, moi: 4";
    begin(matrix, params, "double");
    assert_int_equal(solver_run(&training.solver, &run, false), STATUS_OK);
    double expected = training.solver.progress.value;
    int64_t passes = training.pass.count;
    end();

    assert_non_null(mkdtemp(folder));
    assert_non_null(realpath("tests/fixtures/multilogreg-1/state", fixture));
    snprintf(link, sizeof link, "%s/state", folder);
    assert_int_equal(symlink(fixture, link), 0);
    begin(matrix, params, "double");
    assert_int_equal(
        checkpoint_open(&run.checkpoint, folder, (struct checkpoint_identity){1, 2}, NULL), 0);
    assert_int_equal(solver_run(&training.solver, &run, false), STATUS_OK);
    assert_int_equal(checkpoint_history(run.checkpoint).resumed_at, 2);
    assert_int_equal(training.pass.count, passes);
    assert_true(fabs(training.solver.progress.value / expected - 1) < 1e-10);
    checkpoint_close(run.checkpoint);
    end();
    folder_remove(folder);
}

/* Such a state is too large for a fixture. */
static void a_lean_solver_resumes_from_version_1(void **state)
{
    (void)state;
    char folder[] = "/tmp/matfit-multilogreg-XXXXXX";
    assert_non_null(mkdtemp(folder));
    double value = 0, norm = 0;
    for (int turn = 0; turn < 2; turn++) {
        never_lean = !turn;
        begin("rows: 300, cols: 55000, classes: 10, density: 0.001", "icpt: 1, reg: 1, moi: 1",
              "double");
        struct optimizer *solver = &training.solver;
        assert_int_equal(shape_of(&job).stride, turn ? 12 : 16);
        assert_int_equal(
            checkpoint_open(&run.checkpoint, folder, (struct checkpoint_identity){1, 2}, NULL), 0);
        assert_int_equal(solver_run(solver, &run, false), STATUS_OK);
        if (!turn) {
            assert_int_equal(saved_state_save(solver, run.checkpoint), STATUS_OK);
            value = solver->progress.value;
            norm = solver->progress.gradient_norm;
        } else {
            double found;
            assert_int_equal(checkpoint_history(run.checkpoint).resumed_at, 1);
            assert_true(fabs(vector_norm(solver->length, solver->gradient) / norm - 1) < 1e-12);
            assert_int_equal(
                objective_value(&training.objective, solver->point, &found, solver->work), 0);
            assert_true(fabs(found / value - 1) < 1e-12);
        }
        checkpoint_close(run.checkpoint);
        end();
    }
    folder_remove(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(derivatives_match_finite_differences),
        cmocka_unit_test(every_instruction_set_matches_libm),
        cmocka_unit_test(resumes_a_version_1_checkpoint),
        cmocka_unit_test(a_lean_solver_resumes_from_version_1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
