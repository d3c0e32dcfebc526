#!/usr/bin/env bats
# MultiLogReg on two nodes.
load helpers

setup() {
    [ -e "$MATFIT_BUILD/lib/matfit/ranks-mpi.so" ] || skip "built without MPI"
    enter_job_folder
}

@test "MultiLogReg goes from one node to two and back, to the one-node model and log" {
    for case in "lbfgs 1" "tron 0.3 class_weight: balanced, baseline: none, validation: 0.2"; do
        read -r solver density more <<<"$case"
        cat >job.yaml <<YAML
job: multilogreg
inputs: {X: {generate: classes, rows: 3001, cols: 20, classes: 4, density: $density}}
params: {icpt: 2, reg: 1, moi: 4, solver: $solver, $more}
output: {dir: out, log: true}
YAML
        matfit run job.yaml --quiet --cpus 1
        rm -rf one && mv out one
        # One solver starts on two nodes, and the other ends on them.
        local one=(matfit run job.yaml --cpus 1)
        local two=(salloc --quiet --nodes=2 --cpus-per-task=1 --mem=1G matfit run job.yaml)
        local first=("${one[@]}") second=("${two[@]}")
        if [ "$solver" = tron ]; then first=("${two[@]}") second=("${one[@]}"); fi
        MATFIT_FAULT=stop:2 run "${first[@]}"
        expect_status 75
        run "${second[@]}"
        expect_status 0
        expect_output resuming
        expect_report out ".plan.nodes == $([ "$solver" = lbfgs ] && echo 2 || echo 1)"
        expect_close out/coefficients.npy one/coefficients.npy
        with_numpy <<'PY'
logs = [np.loadtxt(f"{folder}/log.csv", delimiter=",", usecols=2) for folder in ("out", "one")]
assert np.allclose(*logs, rtol=1e-8, atol=0)
PY
        rm -r out
    done
}

@test "on two nodes, Newton's method reaches the minimum and separable classes are named" {
    PYTHONPATH=$REPO/tests/cli PYTHONDONTWRITEBYTECODE=1 with_numpy <<'PY'
import json, subprocess, multilogreg_hard as h

def fit(x, y, **keywords):
    h.write(x, y, {"icpt": 1}, **keywords)
    subprocess.run("salloc --quiet --nodes=2 --cpus-per-task=1 --mem=1G matfit run job.yaml".split(), check=True)
    report = json.load(open("out/report.json"))
    assert report["plan"]["nodes"] == 2
    return report["result"]

x, y = h.make("codes in all columns")
assert fit(x, y, is_sparse=True)["newton_iterations"]
problem = h.Problem(x, y, 1, 0)
h.expect_minimum(problem, problem.least(), "two nodes")
x, y = h.make("plain")
copies = np.arange(300) // 60  # the nodes' totals differ
fit(x, y, weights=copies)
problem = h.Problem(x.repeat(copies, 0), y.repeat(copies), 1, 0)
h.expect_minimum(problem, problem.least(), "weighted")
for size in ({}, {"rows": 3000, "cols": 35, "classes": 31}):
    assert fit(*h.make("dummy of one class", **size))["stopped_by"] == "separable"
assert fit(*h.wide(0), is_sparse=True)["converged"]
assert not fit(*h.wide(1e-11), is_sparse=True)["converged"]
PY
}
