load helpers

setup() {
    enter_test_folder
    export PYTHONPATH=$BATS_TEST_DIRNAME PYTHONDONTWRITEBYTECODE=1 OMP_WAIT_POLICY=passive
}

# fit OUT INPUTS PARAMS [OPTION...]; MORE holds other keys of the spec.
fit() {
    run_spec --cpus 2 "${@:4}" <<<"{job: multilogreg, inputs: {$2}, params: {$3}, ${MORE:-}
        output: {dir: $1, log: true}}"
}

write_problem() {
    with_numpy <<<"import multilogreg_reference as r; r.write_problem($1)"
}

use_stand_in() {
    export MATFIT_GPU_MODULE=test/backend-stand-in.so
}

GENERATED='X: {generate: classes, rows: 8000, cols: 300, classes: 9, density: 0.05}'

@test "ANES96 is within 1e-5 of Stata's coefficients" {
    needs_reference_data
    local data=$MATFIT_REFERENCE_DATA/classify number=0
    for params in "icpt: "{1,2}", solver: "{lbfgs,tron}; do
        fit out$((number++)) "X: $data/anes96_X.csv, Y: $data/anes96_Y.csv" "$params, tol: 1e-10"
        expect_status 0
    done
    expect_report out0 '.result | .converged and .baseline == 0 and (.objective - 1461.922747 | fabs) < 1e-5'
    with_numpy "$data/anes96_B_stata.csv" out?/coefficients.npy <<'PY'
for path in sys.argv[2:]:
    assert np.abs(np.load(path) - np.loadtxt(sys.argv[1], delimiter=",")).max() < 1e-5, path
PY
}

# bats test_tags=sanitized
@test "each solver, icpt and precision reaches the minimum, from dense and from sparse rows" {
    write_problem "400, 6, [1, 2, 3, 4]"
    for icpt in 0 1 2; do
        for solver in lbfgs tron; do
            fit "$icpt-double-dense-$solver" "X: X.npy, Y: Y.npy" "icpt: $icpt, reg: 2, tol: 1e-8, solver: $solver"
            fit "$icpt-double-sparse-$solver" "X: X.libsvm" "icpt: $icpt, reg: 2, tol: 1e-8, solver: $solver"
        done
        MORE="precision: single," fit "$icpt-single-dense" "X: X.npy, Y: Y.npy" "icpt: $icpt, reg: 2"
        MORE="precision: single," fit "$icpt-single-sparse" "X: X.libsvm" "icpt: $icpt, reg: 2"
    done
    with_numpy [012]-* <<'PY'
import json, multilogreg_reference as r
assert len(sys.argv) == 19
for folder in sys.argv[1:]:
    single, problem = "single" in folder, r.Problem(int(folder[0]), 2, [1, 2, 3, 4])
    b, result = np.load(folder + "/coefficients.npy"), json.load(open(folder + "/report.json"))["result"]
    assert b.dtype == (np.float32 if single else np.float64) and b.shape == problem.zero.shape
    assert result["converged"] and problem.gradient_left(b) < (1e-5 if single else 1e-7), folder
    value = problem.value(np.linalg.solve(problem.transform, b))
    assert abs(result["objective"] / value - 1) < (1e-6 if single else 1e-12), folder
PY
}

@test "solver: tron follows SystemDS's iteration, and logs it" {
    write_problem "300, 5, [0, 1, 2]"
    for icpt in 0 1 2; do
        fit "out$icpt" "X: X.libsvm" "icpt: $icpt, reg: 0.5, moi: 4, mii: 3, solver: tron"
        expect_status 0
    done
    expect_output "warning: not converged after moi = 4 iterations"
    expect_report out2 '.result | .converged == false and .iterations == 4'
    with_numpy <<'PY'
import multilogreg_reference as r
for icpt in range(3):
    lines = [line.split(",") for line in open(f"out{icpt}/log.csv")]
    log = {(name, int(iteration)): float(value) for name, iteration, value in lines}
    assert len(lines) == len(log) == 3 + 4 * 12
    for key, value in r.Problem(icpt, 0.5, [1, 2, 0]).trust_region_log(4, 3).items():
        assert abs(log[key] - value) <= 1e-7 * abs(value), (icpt, key, log[key], value)
PY
}

@test "the baseline is the only label up to 0, or else the largest" {
    with_numpy <<'PY'
import subprocess, multilogreg_reference as r
open("job.yaml", "w").write("{job: multilogreg, inputs: {X: X.npy, Y: Y.npy}, params: {reg: 1}, output: out}")
for order in ([1, -1], [2.5, 70, 0], [-3, 0, 4]):
    r.write_problem(100, 3, order)
    subprocess.run(["matfit", "run", "job.yaml"], check=True)
    assert r.Problem(0, 1, order).gradient_left(np.load("out/coefficients.npy")) < 1e-6, order
PY
    expect_report out '.result | .classes == [-3, 0, 4] and .baseline == 4'
}

@test "the default solver needs a third of the passes of SystemDS's" {
    for solver in lbfgs tron; do
        fit $solver "$GENERATED" "icpt: 1, reg: 0.01, tol: 1e-4, solver: $solver"
        expect_report $solver '.result.converged'
    done
    expect_below lbfgs .result.passes "$(report_field tron .result.passes) / 3"
}

@test "repeated, empty and huge features do not stop convergence" {
    with_numpy <<'PY'
random = np.random.default_rng(2)
x, groups = random.normal(size=(500, 2)), np.eye(3)[random.integers(3, size=500)]
np.save("X.npy", np.c_[x[:, 0] * 1e3 + 1e9, x[:, 1] * 1e-6, x[:, 1], groups, np.zeros(500)])
np.save("Y.npy", (np.c_[x, groups[:, 0]] + random.gumbel(size=(500, 3))).argmax(1))
PY
    fit scaled "X: X.npy, Y: Y.npy" "icpt: 2, tol: 1e-9, solver: tron"
    fit unscaled "X: X.npy, Y: Y.npy" "icpt: 1, solver: tron"
    fit raw "X: X.npy, Y: Y.npy" "icpt: 1, tol: 1e-9"
    for folder in raw unscaled; do
        expect_report $folder ".result | .converged and (.objective - $(report_field scaled .result.objective) | fabs) < 1e-4"
    done
}

@test "rows that are read again give the same bits as rows that stay, within the plan" {
    with_numpy <<'PY'
from scipy import sparse
random = np.random.default_rng(3)
x = random.normal(size=(30000, 100))
np.save("X.npy", x)
np.save("Y.npy", (x[:, :3] + random.gumbel(size=(30000, 3))).argmax(1))
x[5000:, 40:] = 0  # the first rows overflow their blocks
sparse.save_npz("X.npz", sparse.csr_matrix(x), compressed=False)
PY
    for matrix in X.npy X.npz; do
        fit whole "X: $matrix, Y: Y.npy" "icpt: 2, moi: 3" --mem 1G
        expect_report whole '.plan.chunks == 1'
        local cap=$(($(report_field whole .plan.mem_bytes) / 1048576 - 3))
        sed -i 's/whole/part/' job.yaml
        "$MATFIT_BUILD/test/peak_rss" peak matfit run job.yaml --cpus 2 --mem ${cap}M
        expect_report part ".plan | .chunks > 1 and $(cat peak) <= .mem_bytes"
        cmp whole/coefficients.npy part/coefficients.npy
        fit least "X: $matrix, Y: Y.npy" "icpt: 2, moi: 3" --mem "$(($(report_field part .plan.min_mem_bytes) / 1048576))M"
        expect_close least/coefficients.npy whole/coefficients.npy
    done
}

@test "ten million rows of 150 classes plan within 256M, and more rows need no more" {
    for rows in 1e7 1e10; do
        sed "s/rows: 10000000/rows: $rows/" "$BATS_TEST_DIRNAME/../../specs/many-classes.yaml" >job.yaml
        matfit plan job.yaml --json | jq -en 'input | .mem_bytes / 1048576 <= 256 and .min_mem_bytes / 1048576 < 100'
    done
}

@test "a stopped run resumes on another device, and on fewer cores, to the same model and log" {
    use_stand_in
    for solver in lbfgs tron; do
        local params="icpt: 2, reg: 1, moi: 6, mii: 2, solver: $solver"
        fit whole "$GENERATED" "$params" --device cpu
        MATFIT_FAULT=stop:2 fit parts "$GENERATED" "$params" --device cpu
        expect_status 75
        MATFIT_FAULT=stop:2 run matfit run job.yaml --device gpu
        expect_status 75
        run matfit run job.yaml --device cpu --cpus 1
        expect_status 0
        expect_output "resuming"
        expect_close parts/coefficients.npy whole/coefficients.npy
        expect_report parts ".result.passes == $(report_field whole .result.passes)"
        diff <(cut -d, -f1,2 whole/log.csv) <(cut -d, -f1,2 parts/log.csv)
    done
}

@test "a damaged log makes the run start over" {
    MATFIT_FAULT=stop:2 fit out "$GENERATED" "moi: 3"
    expect_status 75
    sed -i s/OBJECTIVE/OBJECTION/ "$(find out -name log.csv)"
    run matfit run job.yaml
    expect_status 0
    expect_output "starting over: the checkpoint's iteration log is damaged"
    [ "$(grep -c '^OBJECTIVE' out/log.csv)" = 4 ]
}

@test "one to four GPUs match the CPU, with X on the cards or copied in each pass" {
    use_stand_in
    "$PYTHON" "$BATS_TEST_DIRNAME/../gpu/multilogreg_cases.py" dense "many features" streamed registers
}

@test "unusable inputs are refused, with the cause" {
    with_numpy <<'PY'
np.save("X.npy", np.arange(8.0).reshape(4, 2))
np.save("huge.npy", np.arange(8.0).reshape(4, 2) * 1e200)
np.save("complex.npy", np.ones((4, 2), complex))
np.save("Y.npy", [1, 2, 1, 2])
np.save("same.npy", [1, 1, 1, 1])
PY
    while IFS='|' read -r code inputs message; do
        fit out "$inputs" ""
        expect_status "$code"
        expect_output "$message"
    done <<'CASES'
2|X: X.npy|labels
2|X: X.npy, Y: same.npy|two classes
2|X: X.npy, Y: X.npy|column
2|X: complex.npy, Y: Y.npy|complex
2|X: {generate: classes, rows: 9, cols: 2}|inputs.X.classes
4|X: huge.npy, Y: Y.npy|column 1 is too large
CASES
}
