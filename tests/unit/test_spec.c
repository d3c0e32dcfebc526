#include "base/duration.h"
#include "base/sizes.h"
#include "spec/document.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#undef fail
#include <cmocka.h>

#define LU "job: lu\ninputs: {A: a.npy}\n"

static struct spec spec;

static int parse(const char *text)
{
    spec_free(&spec);
    failure_clear();
    return spec_parse(&spec, "/jobs/job.yaml", text, &(struct spec_substitutions){"7", "1234"});
}

static void accept(const char *format, const char *value)
{
    char text[1024];
    snprintf(text, sizeof text, format, value);
    if (parse(text))
        fail_msg("%s\n%s", text, failure_message());
}

static void refuse(const char *text, const char *message)
{
    if (parse(text) != STATUS_INPUT || !strstr(failure_message(), message))
        fail_msg("%.200s\nno \"%s\" in \"%s\"", text, message, failure_message());
}

static void reads_every_section(void **state)
{
    (void)state;
    accept("%s",
           "job: multilogreg\n"
           "inputs:\n  X: train.libsvm\n  Y: {path: y.csv, rows: 1e6}\n"
           "params: {icpt: 2, reg: 0.01, tol: 1e-4, moi: 20, mii: 5, solver: tron}\n"
           "precision: single\n"
           "output: {dir: /out, format: csv, log: yes}\n"
           "resources: {mem: 2G, cpus: 4, gpus: 2, gpu_mem: 10G, reserve: {mem: 1G, time: 10m}}\n");
    assert_int_equal(spec.job, JOB_MULTILOGREG);
    assert_string_equal(spec.matrix.path, "/jobs/train.libsvm");
    assert_int_equal(spec.target.rows, 1000000);
    assert_true(spec.params.icpt == 2 && spec.params.reg == 0.01 && spec.params.tol == 1e-4);
    assert_true(spec.params.moi == 20 && spec.params.mii == 5 && spec.params.solver == SOLVER_TRON);
    assert_int_equal(spec.precision, PRECISION_SINGLE);
    assert_string_equal(spec.output.dir, "/out");
    assert_true(spec.output.format == RESULT_CSV && spec.output.log);
    assert_true(spec.resources.mem == 2 * GIB && spec.resources.gpu_mem == 10 * GIB);
    assert_true(spec.resources.cpus == 4 && spec.resources.gpus == 2);
    assert_int_equal(spec.resources.device, DEVICE_GPU);
    assert_true(spec.resources.reserve_mem == GIB && spec.resources.reserve_seconds == 600);
}

static void has_the_defaults_of_systemds(void **state)
{
    (void)state;
    accept("%s", "job: multilogreg\ninputs: {X: x}\n");
    assert_true(!spec.params.icpt && !spec.params.reg && !spec.params.mii);
    assert_true(spec.params.tol == 1e-6 && spec.params.moi == 100);
    assert_string_equal(spec.output.dir, "/jobs/results");
}

static void takes_files_as_editors_save_them(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "\xef\xbb\xbfjob: qr\ninputs:\n  A: a b.npy\n",
        "job: qr\r\ninputs:\r\n  A: a b.npy\r\n",
        "job: qr\rinputs:\r  A: a b.npy",
        "---\njob: QR   # least squares\n\ninputs:\n    A: 'a b.npy'  \nparams:\n...\n",
        "job: qr\ninputs: {A: ./a b.npy}\n---\n",
        "job: qr\ninputs: {A: a b.npy}\nparams: ~\nresources: {mem: ~, cpus: null}\n",
        "{\"job\": \"qr\", \"inputs\": {\"A\": \"a b.npy\"}}",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        accept("%s", texts[i]);
        assert_int_equal(spec.job, JOB_QR);
        assert_string_equal(spec.matrix.path, "/jobs/a b.npy");
    }
}

static void reads_sizes_numbers_and_times(void **state)
{
    (void)state;
    static const char *const sizes[] = {"2G",       "2g",   "2GB",     "2 GiB",
                                        "2097152K", "2048", "'2048M'", "2.0 gb"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        accept(LU "resources: {mem: %s}", sizes[i]);
        assert_int_equal(spec.resources.mem, 2 * GIB);
    }
    static const char *const counts[] = {"1000000",   "1e6",       "1E+06",
                                         "1_000_000", "1000000.0", "'1e6'"};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        accept("job: lu\ninputs: {A: {path: a, rows: %s}}", counts[i]);
        assert_int_equal(spec.matrix.rows, 1000000);
    }
    static const char *const times[] = {"90",    "90m",     "1h30m", "1.5 hours",
                                        "5400s", "1:30:00", "0-1:30"};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        accept(LU "resources:\n  reserve:\n    time: %s", times[i]);
        assert_int_equal(spec.resources.reserve_seconds, 5400);
    }
    assert_string_equal(duration_slurm(61).text, "0:02:00");
    assert_string_equal(duration_slurm(36 * 3600).text, "1-12:00:00");
}

static void expands_paths(void **state)
{
    (void)state;
    static const char *const paths[][2] = {
        {"~/a", "/home/user/a"},
        {"~", "/home/user"},
        {"~old.npy", "/jobs/~old.npy"},
        {"a_%a/%j", "/jobs/a_7/1234"},
        {"50%%a", "/jobs/50%a"},
        {"5% x", "/jobs/5% x"},
        {"$(id);x", "/jobs/$(id);x"},
        {"../a", "/jobs/../a"},
        {"d\xc3\xa9j\xc3\xa0", "/jobs/d\xc3\xa9j\xc3\xa0"},
    };
    setenv("HOME", "/home/user", 1);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        accept(LU "output: %s\n", paths[i][0]);
        assert_string_equal(spec.output.dir, paths[i][1]);
    }
}

static void says_where_what_and_what_to_do(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {LU "precison: single",
         "/jobs/job.yaml:3:1: unknown key 'precison' (did you mean 'precision'?)"},
        {LU "job: qr", ":3:1: repeated key 'job' (first on line 1)"},
        {LU "resources:\n  memory: 2G",
         ":4:3: unknown key 'memory' in resources (did you mean 'mem'?)"},
        {LU "resources:\n  mem: lots", ":4:8: resources.mem must be a size such as 512M or 2G"},
        {LU "resources:\n  mem: 1,5G", "decimal point and no commas"},
        {LU "resources:\n  mem: 0", "resources.mem is 0"},
        {LU "resources:\n  mem: 2000000000", "a bare number is megabytes"},
        {LU "resources: {cpus: 0}", ":3:19: resources.cpus is 0; it must be from 1 to 4096"},
        {LU "resources: {cpus: 1.5}", "must be a whole number"},
        {LU "resources: {cpus: [1]}", "must be a single value, not a list"},
        {LU "resources: {gpus: 1, device: cpu}", "contradicts"},
        {LU "resources: 2G", "resources must be a mapping"},
        {LU "resources:\n\tmem: 2G",
         ":4:1: found character that cannot start any token; indent with spaces"},
        {LU "resources:\n\xc2\xa0\xc2\xa0mem: 2G", "no-break space"},
        {LU "mem: 2G", "'mem' belongs under resources"},
        {LU "precision: duble", "(did you mean 'double'?)"},
        {LU "params: {icpt: 1}", "unknown key 'icpt' in params"},
        {LU "output: {keep_factors: maybe}", "must be true or false"},
        {LU "output: %j", "put this value in quotes"},
        {LU "output: \xe2\x80\x9cout\xe2\x80\x9d", "curly quotes"},
        {LU "output: caf\xe9\n#...", ":3:"},
        {LU "---\n" LU, "a second YAML document"},
        {"job: multilogreg\ninputs: {X: x}\nparams: {reg: -1}", "params.reg is -1"},
        {"job: multilogreg\ninputs: {X: x}\nparams: {reg: 0,5}", "decimal point"},
        {"job: multilogreg\ninputs: {X: x}\nparams: {tol: .nan}", "must be a number"},
        {"job: lu\ninputs: {a: x}", "(did you mean 'A'?)"},
        {"job: lu\ninputs: {A: x, B: }", "inputs.B is empty"},
        {"job: lu\ninputs: {factors: x}", "add inputs.B"},
        {"job: lu\n", "inputs.A is missing"},
        {"```yaml\n" LU "```", "remove the lines of backticks"},
        {"job:\xc2\xa0lu\ninputs: {A: a}", "no-break spaces"},
        {"job:lu", "with a space after ':'"},
        {"", "job is missing"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        refuse(cases[i][0], cases[i][1]);
}

static void refuses_past_its_limits(void **state)
{
    (void)state;
    static char text[DOCUMENT_MAX_BYTES + 2];
    memset(text, '#', sizeof text - 1);
    refuse(text, "larger than the limit of 64K");
    memset(text, '[', sizeof text - 1);
    text[DOCUMENT_MAX_BYTES] = '\0';
    refuse(text, "nested more than 8 levels");
    char *end = stpcpy(text, "a: &a [1]\nb: [");
    for (int i = 0; i <= DOCUMENT_MAX_ALIASES; i++)
        end = stpcpy(end, "*a, ");
    refuse(text, "more than 64 aliases");
    refuse("job: lu\ninputs: &a {A: *a}", "unknown key 'A'");
    refuse("job: lu\ninputs: {A: {generate: random, rows: 1e30, cols: 1}}", "it must be from 1 to");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_section),
        cmocka_unit_test(has_the_defaults_of_systemds),
        cmocka_unit_test(takes_files_as_editors_save_them),
        cmocka_unit_test(reads_sizes_numbers_and_times),
        cmocka_unit_test(expands_paths),
        cmocka_unit_test(says_where_what_and_what_to_do),
        cmocka_unit_test(refuses_past_its_limits),

    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    spec_free(&spec);
    return failures;
}
