# `converged` means near the minimum, and default params get there.
load helpers

setup() {
    enter_test_folder
    export PYTHONPATH=$BATS_TEST_DIRNAME PYTHONDONTWRITEBYTECODE=1 OMP_WAIT_POLICY=passive
    export MATFIT_GPU_MODULE=test/backend-stand-in.so
}

@test "ill-scaled features reach the minimum with each icpt, solver, storage and precision" {
    with_numpy <<'PY'
import multilogreg_hard as h
kinds = ("timestamps", "start, end and duration", "nearly dependent", "codes in all columns",
         "codes here and there", "one code that fits its label", "wild units", "full set of dummies",
         "fill values")
for number, kind in enumerate(kinds):
    for icpt, reg, precision in [(i, 0, "double") for i in range(3)] + [
        (number % 3, 0.1, "double"), ((number + 1) % 3, number % 2, "single")]:
        x, y = h.make(kind, classes=2 + (number + icpt) % 3)
        x = x if icpt else np.c_[x, np.ones(len(x))]
        x = x if precision == "double" else x.astype(np.float32).astype(float)
        problem = h.Problem(x, y, icpt, reg)
        least = problem.least()
        for turn, solver in enumerate(("lbfgs", "tron")):
            params = {"icpt": icpt, "reg": reg, "solver": solver}
            h.fit(x, y, params, is_sparse=(turn + icpt) % 2, precision=precision)
            h.expect_minimum(problem, least, (kind, params, precision))
PY
}

@test "the units of the features change neither the iterations nor the answer" {
    with_numpy <<'PY'
import multilogreg_hard as h
for icpt in (0, 1):
    plain, scaled = (h.fit(*h.make(kind), {"icpt": icpt, "tol": 1e-3}) for kind in ("plain", "wild units"))
    assert plain["converged"] and scaled["converged"] and plain["iterations"] == scaled["iterations"]
    assert abs(plain["relative_decrement"] / scaled["relative_decrement"] - 1) < 1e-6
PY
}

@test "coefficients that single precision cannot hold are written in double" {
    with_numpy <<'PY'
import multilogreg_hard as h
result = h.fit(*h.make("timestamps"), {"icpt": 1}, precision="single")
assert result["converged"] and "predict with precision: double" in result["warnings"], result
assert np.load("out/coefficients.npy").dtype == np.float64
result = h.fit(*h.make("wild units"), {"icpt": 1, "solver": "tron"}, precision="single")
assert result["newton_iterations"] and np.load("out/coefficients.npy").dtype == np.float32, result
PY
}

@test "blank records beside timestamps in nanoseconds hide no feature" {
    with_numpy <<'PY'
import multilogreg_hard as h
x, y = h.make("plain")
x[:, 0] = 1.7e18 + 1e14 * x[:, 0]
x[:, 1] = x[:, 2] + 1e-7 * x[:, 1]
x[:30] = -1
problem = h.Problem(x, y, 1, 0)
for solver in ("lbfgs", "tron"):
    h.fit(x, y, {"icpt": 1, "solver": solver})
    h.expect_minimum(problem, problem.least(), solver)
PY
}

@test "rounding in single precision passes for neither a minimum nor a model" {
    with_numpy <<'PY'
import multilogreg_hard as h
for seed in range(6):
    x, y = h.make("plain", cols=3 + seed)
    x[: 3 if seed % 2 else 90] = 1e12 if seed % 2 else -1e9
    x = x.astype(np.float32).astype(float)
    problem = h.Problem(x, y, 1, 1)
    h.fit(x, y, {"icpt": 1, "reg": 1}, is_sparse=seed % 2, precision="single")
    h.expect_minimum(problem, problem.least(), seed)
x, y = h.make("plain", classes=2)
for count in range(1, 7):
    others = ~np.isin(np.arange(len(y)), np.flatnonzero(y == 0)[:count])
    assert h.fit(np.c_[x, others], y, {"icpt": 1}, precision="single")["stopped_by"] == "separable", count
PY
}

@test "a rare category whose rows are nearly certain, of both classes, is not separable" {
    with_numpy <<'PY'
import multilogreg_hard as h
x, y = h.make("plain", classes=2)
x[:2], y[:2] = 0, (0, 1)
x[:2, 0] = 9, -12
x = np.c_[x, np.arange(len(y)) < 2]
problem = h.Problem(x, y, 1, 0)
for solver in ("lbfgs", "tron"):
    h.fit(x, y, {"icpt": 1, "solver": solver})
    h.expect_minimum(problem, problem.least(), solver)
PY
}

@test "separable classes are named, and converge with a penalty" {
    with_numpy <<'PY'
import multilogreg_hard as h
for kind in ("all apart", "first class apart", "last class apart", "dummy of one class"):
    x, y = h.make(kind)
    x[:, 2] = 1.7e9 + 600 * x[:, 2]
    for icpt, solver, precision in ((1, "lbfgs", "double"), (2, "tron", "double"), (1, "lbfgs", "single")):
        features = x if precision == "double" else h.make(kind)[0]
        result = h.fit(features, y, {"icpt": icpt, "solver": solver}, is_sparse=icpt == 2, precision=precision)
        assert not result["converged"] and result["stopped_by"] == "separable", (kind, result)
        assert "classes are separable" in result["warnings"]
    h.fit(x, y, {"icpt": 1, "reg": 1e-3})
    problem = h.Problem(x, y, 1, 1e-3)
    h.expect_minimum(problem, problem.least(), kind)
PY
}

@test "scikit-learn's digits converge with a penalty, and without one they and iris are separable" {
    with_numpy <<'PY'
import multilogreg_hard as h
from sklearn.datasets import load_digits, load_iris
x, y = load_digits(return_X_y=True)
assert h.fit(x, y, {"icpt": 1, "reg": 1})["converged"]
problem, b = h.Problem(x, y, 1, 1), np.load("out/coefficients.npy")
gradient = problem.x.T @ (np.exp(problem.log_probabilities(b)) - problem.y)[:, :-1] + problem.penalty * b
assert np.abs(gradient).max() < 1e-2 and abs(problem.value(b) - 22.767846) < 1e-5
assert "classifies every row correctly" in h.fit(x, y, {})["warnings"]
assert h.fit(*load_iris(return_X_y=True), {"icpt": 1})["stopped_by"] == "separable"
PY
}

@test "a sample of many rows proves convergence, but not while it misses the rows that matter" {
    with_numpy <<'PY'
import multilogreg_hard as h
x, y = h.make("plain", rows=100000)
plain = h.fit(x, y, {"icpt": 1})
assert plain["converged"] and plain["newton_iterations"] == 0, plain
row = np.flatnonzero(y == 0)[10003]
assert h.fit(np.c_[x, np.arange(len(y)) == row], y, {"icpt": 1})["stopped_by"] == "separable"
x[row, 0] = h.CODE
coded = h.fit(x, y, {"icpt": 1})
assert coded["converged"] and plain["objective"] - 10 < coded["objective"] < plain["objective"], coded
PY
}

@test "a model too large for Newton's method converges, or says why not" {
    with_numpy <<'PY'
import multilogreg_hard as h
size = {"rows": 3000, "cols": 35, "classes": 31}
least = h.fit(*h.make("plain", **size), {"icpt": 1, "tol": 1e-9})["objective"]
for kind in ("timestamps", "wild units", "nearly dependent"):
    x, y = h.make(kind, **size)
    result = h.fit(np.c_[x, np.ones(len(x))], y, {})
    assert result["converged"] and abs(result["objective"] / least - 1) < 1e-6, (kind, result)
for kind, words in (("codes in all columns", "missing-value codes"),
                    ("one code that fits its label", "feature 1 has values"),
                    ("dummy of one class", "where feature 36 is not zero"), ("first class apart", "separable")):
    result = h.fit(*h.make(kind, **size), {"icpt": 1})
    assert not result["converged"] and words in result["warnings"], (kind, result)
x, y = h.make("reference level of one class", **size)
assert "where features 36 to 38 are all zero" in h.fit(x, y, {"icpt": 1})["warnings"]
assert "where features 36 to 38 are all zero" in h.fit(np.c_[x, np.ones(len(x))], y, {}, True)["warnings"]
assert h.fit(x, y, {})["converged"]
for kind in "reference level of all", "full set of dummies":
    assert h.fit(*h.make(kind, **size), {"icpt": 1})["converged"], kind
PY
}

@test "nearly equal features are not called converged, whatever the size of the model" {
    with_numpy <<'PY'
import multilogreg_hard as h
from scipy import sparse
random = np.random.default_rng(4)
x = sparse.csr_matrix(random.normal(size=(5000, 260)) * (random.random((5000, 260)) < 0.03))
shared, hidden = random.normal(size=(2, 5000, 1))
y = (hidden * np.linspace(-1, 1, 5) + random.gumbel(size=(5000, 5))).argmax(1)
apart, close = (h.fit(sparse.hstack([x, shared, last]), y, {"reg": 1e-30}, is_sparse=True)
                for last in (hidden, -2.54 * (shared + 1e-10 * hidden)))
assert close["converged"] and abs(close["objective"] / apart["objective"] - 1) < 1e-6, close

# Too many features for a factor. Exact dependences, also among timestamps, hide no near one.
start, duration = np.round(random.normal([[[1.7e9]], [[500]]], 100, (2, 5000, 1)))
exact = np.c_[np.eye(20)[random.integers(20, size=5000)], start, duration, start + duration]
least = h.fit(*h.wide(None), {}, True)["objective"]
for gap, more, params, precision, device in (
    (1e-13, 0, {"reg": 1e-30}, "double", "gpu"), (1e-10, 23, {"icpt": 2}, "double", "cpu"),
    (3e-6, 20, {"icpt": 1}, "single", "cpu"),
):
    same, close = (h.fit(sparse.hstack([x, exact[:, :more]]), y, params, True, precision, device=device)
                   for x, y in map(h.wide, (0, gap)))
    assert same["converged"] and not close["converged"], (gap, same, close)
    assert more or close["objective"] > 1.001 * least, close
    assert "nearly dependent" in close["warnings"] and (more or "1031, 1032, 1033" in close["warnings"]), close
assert h.fit(*h.wide(1e-10), {"reg": 1}, True)["converged"]
PY
}

@test "a large model with codes in the same rows of two features reaches the minimum, or names them" {
    with_numpy <<'PY'
import multilogreg_hard as h
for share in (0.2, 0.8):
    x, y = h.make("plain", rows=3000, cols=35, classes=31)
    x[:int(3000 * share), :2] = -h.CODE
    least = h.fit(np.c_[x[:, 0] - x[:, 1], x[:, 1:]], y, {"icpt": 1})["objective"]
    result = h.fit(x, y, {"icpt": 1})
    assert result["converged"] and abs(result["objective"] / least - 1) < 1e-6, (share, result)
# One more row, which becomes certain, hides the features' difference from X'X.
x[np.flatnonzero(y == 30)[-1], 0] = -h.CODE
result = h.fit(x, y, {"icpt": 1})
assert not result["converged"] and "missing-value codes" in result["warnings"], result
PY
}

@test "hundreds of correlated features converge by default, and resume to the same bits" {
    with_numpy <<'PY'
import multilogreg_hard as h
x, y = h.make("plain", rows=2000, cols=260, classes=5)
x = x / np.arange(1, 261) @ np.linalg.qr(x[:260])[0]
result = h.fit(x, y, {"icpt": 1, "reg": [1e-3, 1e-4], "validation": 0.1})
assert all(fit["converged"] and fit["iterations"] < 50 for fit in result["validation"]), result
kept = ~h.held_out(y, 0.1)
problem, b = h.Problem(x[kept], y[kept], 1, result["reg"]), np.load("out/coefficients.npy")
gradient = problem.x.T @ (np.exp(problem.log_probabilities(b)) - problem.y)[:, :-1] + problem.penalty * b
assert (gradient**2).sum() / (2 * result["reg"]) < 1e-6 * problem.value(b)
PY
    mv out whole
    MATFIT_FAULT=stop:20 run matfit run job.yaml --device cpu --cpus 2
    expect_status 75
    matfit run job.yaml --device cpu --cpus 2
    cmp out/coefficients.npy whole/coefficients.npy
}

@test "a feature too small to square is refused, unless the penalty leaves it no effect" {
    with_numpy <<'PY'
import subprocess, multilogreg_hard as h
x, y = h.make("plain")
without = h.fit(x[:, 1:], y, {"icpt": 1, "reg": 1})["objective"]
x[:, 0] *= 1e-200
assert abs(h.fit(x, y, {"icpt": 1, "reg": 1})["objective"] / without - 1) < 1e-9
for params in ({"icpt": 1}, {"icpt": 2, "reg": 1}):
    h.write(x, y, params, is_sparse="reg" in params)
    done = subprocess.run(["matfit", "run", "job.yaml"], capture_output=True, text=True)
    assert done.returncode == 4 and "column 1 is too small" in done.stderr, done
PY
}

@test "Newton's method resumes on a GPU and in the least memory, within the plan" {
    with_numpy <<<'import multilogreg_hard as h; h.write(*h.make("codes here and there", rows=400, cols=20), {"icpt": 2})'
    matfit run job.yaml --quiet --device cpu --cpus 2
    mv out whole
    local before=$(($(report_field whole '.result | .iterations - .newton_iterations') + 2))
    MATFIT_FAULT=stop:$before run matfit run job.yaml --device cpu --cpus 2
    expect_status 75
    MATFIT_FAULT=stop:1 run matfit run job.yaml --device gpu
    expect_status 75
    local least=$(($(report_field whole .plan.min_mem_bytes) / 1048576))
    "$MATFIT_BUILD/test/peak_rss" peak matfit run job.yaml --device cpu --cpus 2 --mem ${least}M
    expect_report out ".result.checkpoints.resumed_at == $before + 1 and $(cat peak) <= .plan.mem_bytes"
    with_numpy <<'PY'
import multilogreg_hard as h
problem = h.Problem(*h.make("codes here and there", rows=400, cols=20), 2, 0)
h.expect_minimum(problem, problem.least(), "resumed")
PY
}

@test "a large sparse model reaches the minimum of its used features, in a few models' memory" {
    with_numpy <<'PY'
import multilogreg_hard as h
from scipy import sparse
def widened(x):
    return sparse.hstack([sparse.csr_matrix((len(x), 55000)), x])
for kind, params, precision, device in (
    ("plain", {"icpt": 0, "reg": 1}, "double", "gpu"), ("plain", {"icpt": 2}, "double", "cpu"),
    ("plain", {"icpt": 1, "reg": 1, "baseline": "none"}, "single", "cpu"), ("timestamps", {"icpt": 1, "reg": 1}, "double", "cpu"),
):
    x, y = h.make(kind, rows=600, classes=10)
    least = h.fit(x, y, params)["objective"]
    result = h.fit(widened(x), y, params, True, precision, device=device)
    assert result["converged"] and abs(result["objective"] / least - 1) < 1e-6, (params, result, least)
h.write(widened(h.make("plain", rows=600, classes=10)[0]), y, {"icpt": 1, "reg": 1, "moi": 4}, True)
PY
    "$MATFIT_BUILD/test/peak_rss" peak matfit run job.yaml --device cpu --cpus 2
    expect_report out ".plan.mem_bytes | $(cat peak) <= . and . < 100e6"
    mv out whole
    MATFIT_FAULT=stop:2 run matfit run job.yaml --device gpu
    expect_status 75
    matfit run job.yaml --device cpu --cpus 1
    expect_close out/coefficients.npy whole/coefficients.npy
}
