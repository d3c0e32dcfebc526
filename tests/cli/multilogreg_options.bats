# The baseline, weights, and choosing reg on held-out rows.
load helpers

setup() {
    enter_test_folder
    export PYTHONPATH=$BATS_TEST_DIRNAME PYTHONDONTWRITEBYTECODE=1 OMP_WAIT_POLICY=passive
}

@test "baseline: none is scikit-learn's softmax, with class weights too, however labels are spelled" {
    with_numpy <<'PY'
import json, subprocess, multilogreg_hard as h
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
x, y = (part[20:130] for part in load_iris(return_X_y=True))
for turn, (ours, theirs) in enumerate(((None, None), ("balanced", "balanced"), ({1: 30, 3: 0.5}, {0: 30, 2: 0.5}))):
    for icpt in (0, 1):
        peer = LogisticRegression(C=0.5, fit_intercept=bool(icpt), class_weight=theirs, solver="newton-cg", tol=1e-9).fit(x, y)
        expected = np.c_[peer.coef_, peer.intercept_].T[:4 + icpt]
        for solver in ("lbfgs", "tron"):
            params = {"icpt": icpt, "reg": 2, "tol": 1e-9, "baseline": "none", "class_weight": ours, "solver": solver}
            result = h.fit(x, y, params, is_sparse=(turn + icpt) % 2)
            assert result["converged"] and result["baseline"] is None, result
            assert np.abs(np.load("out/coefficients.npy") - expected).max() < 1e-5, params
loss = -np.log(peer.predict_proba(x)[np.arange(len(y)), y]) @ np.array([30, 1, 0.5])[y]
assert abs(result["objective"] / (loss + (peer.coef_**2).sum()) - 1) < 1e-9

np.save("X.npy", x)
np.save("bare.npy", expected)
for inputs, params in (({"coefficients": "out"}, {}), ({"coefficients": "bare.npy"}, {"baseline": "none"})):
    json.dump({"job": "multilogreg", "inputs": {"X": "X.npy", "Y": "Y.npy", **inputs}, "params": params,
               "output": {"dir": "predicted", "probabilities": True}}, open("predict.yaml", "w"))
    subprocess.run(["matfit", "run", "predict.yaml"], check=True)
    assert np.abs(np.load("predicted/probabilities.npy") - peer.predict_proba(x)).max() < 1e-6
    assert (np.load("predicted/predictions.npy") == peer.predict(x) + 1).all()

h.fit(x, 2 - y, {"icpt": 1, "reg": 2, "tol": 1e-9, "baseline": "none", "class_weight": {3: 30, 1: 0.5}})
assert np.abs(np.load("out/coefficients.npy")[:, ::-1] - expected).max() < 1e-5
PY
}

@test "a weight counts as so many rows, also in Newton's method and in standardising" {
    with_numpy <<'PY'
import multilogreg_hard as h
for number, kind in enumerate(("plain", "codes here and there", "nearly dependent")):
    x, y = h.make(kind)
    copies = np.array([3, 1, 2])[y]
    for icpt, reg, baseline in ((2, 5, "none"), (1, 0, None), (0, 1e-3, "none")):
        params = {"icpt": icpt, "reg": reg, "baseline": baseline}
        problem = h.Problem(x.repeat(copies, 0), y.repeat(copies), icpt, reg, symmetric=bool(baseline))
        h.fit(x, y, {**params, "class_weight": {1: 3, 3: 2}}, is_sparse=(number + icpt) % 2)
        h.expect_minimum(problem, problem.least(), (kind, params))
x, y = h.make("plain")
plain = h.fit(x, y, {"icpt": 1})["objective"]
for unit in (1e-30, 1e30):
    result = h.fit(x, y, {"icpt": 1, "class_weight": dict.fromkeys((1, 2, 3), unit)}, precision="single")
    assert result["converged"] and abs(result["objective"] / unit / plain - 1) < 1e-6, result
result = h.fit(x, y, {"icpt": 1, "reg": 1, "baseline": "none", "class_weight": {2: 0}})
assert "every row of class 2 has the weight 0" in result["warnings"], result
two = h.fit(x[y != 1], y[y != 1] // 2, {"icpt": 1, "reg": 1, "baseline": "none"})
assert abs(result["objective"] / two["objective"] - 1) < 1e-6, (result, two)
PY
}

@test "baseline names any class, by number or by word" {
    with_numpy <<'PY'
import multilogreg_hard as h
x, y = h.make("plain")
h.fit(x, np.array([0, 2, 1])[y], {"icpt": 1, "reg": 3})
np.save("expected.npy", np.load("out/coefficients.npy"))
assert h.fit(x, y, {"icpt": 1, "reg": 3, "baseline": 2.0})["baseline"] == 2
open("Y.csv", "w").write("kind\n" + "".join(["ant\n", "bee\n", "cow\n"][k] for k in y))
PY
    expect_close out/coefficients.npy expected.npy
    run_spec <<<"{job: multilogreg, inputs: {X: X.npy, Y: Y.csv}, params: {icpt: 1, reg: 3, baseline: bee}, output: words}"
    expect_close words/coefficients.npy expected.npy
    run_spec <<<"{job: multilogreg, inputs: {X: X.npy, Y: Y.csv, coefficients: words}, output: predicted}"
    expect_report predicted '.result.accuracy > 0.6'
    while IFS='|' read -r params message; do
        run_spec <<<"{job: multilogreg, inputs: {X: X.npy, Y: Y.csv}, params: {$params}}"
        expect_status 2
        expect_output "$message"
    done <<'CASES'
baseline: dog|has the label 'dog'; its labels run from 'ant' to 'cow'
class_weight: {dog: 2}|has the label 'dog'
class_weight: {ant: -2}|params.class_weight.ant
class_weight: {ant: 0, bee: 0}|two classes are needed
class_weight: even|must be 'balanced'
reg: [1, 2]|add 'validation: 0.2'
reg: [], validation: 0.1|lists 0 values
validation: 1|leaves no rows
validation: 1e-9|holds out none
CASES
}

@test "a list of reg keeps the model with the least held-out loss" {
    with_numpy <<'PY'
import multilogreg_hard as h
from sklearn.linear_model import LogisticRegression
x, y = h.make("plain", rows=300, cols=40)
held, weights, regs = h.held_out(y, 0.3), np.array([2, 1, 1])[y], [1000, 100, 10, 1, 0.1]
peers = [LogisticRegression(C=1 / reg, solver="newton-cg", tol=1e-9).fit(x[~held], y[~held], weights[~held]) for reg in regs]
losses = [np.average(-np.log(peer.predict_proba(x)[np.arange(300), y])[held], weights=weights[held]) for peer in peers]
best = np.argmin(losses)
assert 0 < best < 4 and 70 < held.sum() < 110
params = {"icpt": 1, "baseline": "none", "class_weight": {1: 2}, "validation": 0.3, "tol": 1e-8}
for solver in ("tron", "lbfgs"):
    result = h.fit(x, y, {**params, "reg": [1, 1000, 0.1, 10, 100, 1], "solver": solver}, is_sparse=solver == "tron")
    table = np.genfromtxt("out/validation.csv", delimiter=",", names=True, dtype=None)
    assert list(table["reg"]) == regs and table["converged"].all() and np.allclose(table["held_out_loss"], losses, 1e-6)
    assert result["reg"] == regs[best] and result["objective"] == result["validation"][best]["objective"]
    assert np.abs(np.load("out/coefficients.npy") - np.c_[peers[best].coef_, peers[best].intercept_].T).max() < 1e-5
cold, warm = (h.fit(x, y, {**params, "reg": reg})["validation"][-1] for reg in (1, [1.001, 1]))
assert warm["iterations"] < 0.8 * cold["iterations"] and abs(warm["held_out_loss"] - cold["held_out_loss"]) < 1e-6

x, y = h.make("codes here and there")
held = h.held_out(y, 0.2)
result = h.fit(x, y, {"icpt": 1, "reg": [30, 1, 0], "validation": 0.2})
for fit in result["validation"]:
    assert fit["converged"] and abs(fit["objective"] / h.Problem(x[~held], y[~held], 1, fit["reg"]).least() - 1) < 1e-6, result
PY
}

@test "a list of reg resumes from any point, on another device too" {
    export MATFIT_GPU_MODULE=test/backend-stand-in.so
    run_spec --device cpu <<<"{job: multilogreg, inputs: {X: {generate: classes, rows: 300, cols: 30, classes: 3}},
        params: {icpt: 2, reg: [1000, 30, 0.01], validation: 0.3, class_weight: balanced, moi: 3}, output: {dir: out, log: true}}"
    expect_report out '.result.reg == 30'
    mv out whole
    for device in cpu gpu cpu gpu; do
        MATFIT_FAULT=stop:2 run matfit run job.yaml --device $device
        expect_status 75
    done
    matfit run job.yaml --device gpu
    expect_close out/coefficients.npy whole/coefficients.npy
    diff <(cut -d, -f1,4,5 whole/validation.csv) <(cut -d, -f1,4,5 out/validation.csv)
    diff <(cut -d, -f1,2 whole/log.csv) <(cut -d, -f1,2 out/log.csv)
}

@test "row weights agree with scikit-learn's, and with repeated rows" {
    with_numpy <<'PY'
import multilogreg_hard as h
from sklearn.linear_model import LogisticRegression
x, y = h.make("plain")
w = np.random.default_rng(2).lognormal(0, 2, 300) * (np.arange(300) % 7 > 0)
peer = LogisticRegression(C=2, solver="newton-cg", tol=1e-9).fit(x, y, w)
x[0] = 1e30  # in a row of weight 0
for is_sparse, precision, solver in ((False, "double", "lbfgs"), (True, "double", "tron"), (True, "single", "lbfgs")):
    h.fit(x, y, {"icpt": 1, "reg": 0.5, "baseline": "none", "tol": 1e-9, "solver": solver}, is_sparse, precision, weights=w)
    assert np.abs(np.load("out/coefficients.npy") - np.c_[peer.coef_, peer.intercept_].T).max() < 1e-4, precision
copies = np.arange(300) % 4
for kind in ("timestamps", "codes in all columns"):
    x, y = h.make(kind)
    problem = h.Problem(x.repeat(copies, 0), y.repeat(copies), 2, 1)
    h.fit(x, y, {"icpt": 2, "reg": 1}, weights=copies)
    h.expect_minimum(problem, problem.least(), kind)
params = {"icpt": 1, "reg": 1, "class_weight": "balanced"}
repeated = h.fit(x.repeat(copies, 0), y.repeat(copies), params)["objective"]
assert abs(h.fit(x, y, params, weights=copies)["objective"] / repeated - 1) < 1e-6
x, y = h.make("all apart")
y[0] = (y[0] + 1) % 3
assert h.fit(x, y, {"icpt": 1}, weights=np.arange(300) > 0)["stopped_by"] == "separable"
x, y = h.make("plain")
faint = h.fit(x, y, {"icpt": 1}, weights=np.where(y == 1, 1e-5, 1))
assert faint["converged"], faint
h.write(x, y, {}, weights=np.arange(300) - 1.0)
PY
    run matfit run job.yaml
    expect_status 2
    expect_output "W.npy"
}

@test "a table's names and levels reach the labelled results, and prediction goes by them" {
    with_numpy <<'PY'
import csv, subprocess, multilogreg_hard as h
from sklearn.linear_model import LogisticRegression
def run(inputs, output, params=""):
    spec = "{job: multilogreg, inputs: {%s}, params: {%s}, output: {labels: true, %s}}" % (inputs, params, output)
    open("job.yaml", "w").write(spec)
    return subprocess.run(["matfit", "run", "job.yaml"], capture_output=True, text=True)
def write(name, columns):
    with open(name, "w") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values())])
def read(name):
    header, *rows = csv.reader(open(name))
    return header, [row[0] for row in rows], np.array([row[1:] for row in rows], float)
x, y = h.make("plain", cols=3)
region, w = np.digitize(x[:, 0], [-0.5, 0.5]), 1 + np.arange(300) % 3
kinds, shown = np.array(["=ant", "bee, big", "cow"]), ["'=ant", "bee, big", "cow"]
table = {"age": x[:, 1], "region": np.array(["east", "north", "west"])[region], "w": w, "kind": kinds[y], "@size": x[:, 2]}
write("train.csv", {**table, "age": ["", *x[1:, 1]]})
features = np.c_[x[:, 1], region == 1, region == 2, x[:, 2]]
peer = LogisticRegression(solver="newton-cg", tol=1e-9).fit(features[1:], y[1:], w[1:])
train = "X: {path: train.csv, target: kind, weights: w, categorical: region, missing: drop}"
assert not run(train, "dir: model", "icpt: 1, reg: 1, baseline: none, tol: 1e-9").returncode
header, names, values = read("model/labelled_coefficients.csv")
assert header == ["name", *shown] and names == ["age", "region=north", "region=west", "'@size", "intercept"]
assert np.abs(values - np.c_[peer.coef_, peer.intercept_].T).max() < 1e-6

new = region > 0
write("new.csv", {name: table[name][new] for name in ("@size", "kind", "region", "age")})
predict = "X: {path: new.csv, target: kind}, coefficients: model"
done = run(predict, "dir: new, probabilities: true")
assert not done.returncode and "warning" not in done.stderr, done
header, names, values = read("new/labelled_probabilities.csv")
assert header == ["predicted", *shown] and names == [shown[k] for k in peer.predict(features[new])]
assert np.abs(values - peer.predict_proba(features[new])).max() < 1e-6
header, names, values = read("new/labelled_confusion.csv")
assert header == ["true", *shown] and names == shown
assert (values == np.eye(3)[y[new]].T @ np.eye(3)[peer.predict(features[new])]).all()
write("new.csv", {**table, "region": ["south", *table["region"][1:]]})
done = run(predict, "dir: new")
assert done.returncode == 2 and "south" in done.stderr, done
assert not run(train, "dir: model", "baseline: 'bee, big'").returncode
assert read("model/labelled_coefficients.csv")[0] == ["name", shown[0], shown[2]]
PY
}
