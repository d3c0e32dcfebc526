"""MultiLogReg on the CPU. Arguments choose among: sparse, text, dense."""

import contextlib
import multiprocessing
import os
import signal
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import multilogreg_common as common
import multilogreg_text
import numpy as np
from scipy import sparse, special

SCALE = float(os.environ.get("MATFIT_BENCH_SCALE", "1"))
CPUS = len(os.sched_getaffinity(0))
NEAR = 1.001
# scikit-learn is stopped after this many times matfit's time; the speed-up is then a lower bound.
PATIENCE = float(os.environ.get("MATFIT_BENCH_PATIENCE", "12"))


class Finished(Exception):
    """Ends a scikit-learn fit from inside its loss."""


def many_classes_matrix(rows: int) -> Any:
    """As SystemDS draws it: every cell is nonzero by its own chance."""
    random = np.random.default_rng(1)
    cells = (
        np.cumsum(
            random.geometric(common.DENSITY, int(1.05 * rows * common.FEATURES * common.DENSITY))
        )
        - 1
    )
    starts = np.searchsorted(cells, np.arange(rows + 1) * common.FEATURES)
    columns = (cells[: starts[-1]] % common.FEATURES).astype(np.int32)
    values = random.uniform(1, 5, len(columns))
    return sparse.csr_matrix((values, columns, starts), shape=(rows, common.FEATURES))


def save(folder: Path, matrix: Any, labels: Any) -> dict[str, str]:
    sparse.save_npz(folder / "X.npz", matrix, compressed=False)
    np.save(folder / "Y.npy", labels + 1)
    return {"X": "X.npz", "Y": "Y.npy"}


def draw_labels(matrix: Any) -> Any:
    random, weights = np.random.default_rng(3), common.true_weights()
    scores = (matrix[row : row + 50000] @ weights for row in range(0, matrix.shape[0], 50000))
    return np.concatenate([(part + random.gumbel(size=part.shape)).argmax(1) for part in scores])


def symmetric_objective(matrix: Any, labels: Any, model: Any) -> float:
    """scikit-learn's objective, for a model with a column for every class."""
    total = common.REG / 2 * (model[:-1] ** 2).sum()
    for row in range(0, matrix.shape[0], 50000):
        scores = matrix[row : row + 50000] @ model[:-1] + model[-1]
        own = scores[np.arange(len(scores)), labels[row : row + 50000]]
        total += (special.logsumexp(scores, axis=1) - own).sum()
    return float(total)


def finish(*_: object) -> None:
    raise Finished


def fit_peer(folder: Path, solver: str, goal: float, limit: float) -> dict[str, float]:
    """Fits until an evaluation is at `goal` or `limit` seconds are over, in a fresh process."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.linear_model._linear_loss import LinearModelLoss

    matrix, labels = sparse.load_npz(folder / "X.npz"), np.load(folder / "Y.npy")
    values: list[float] = []
    times: list[float] = []
    name = "loss_gradient" if solver == "lbfgs" else "loss"
    evaluate = getattr(LinearModelLoss, name)

    def excess() -> float:
        # Versions differ in summing or averaging; the first value, at zero, gives the scale.
        return float(min(values) / values[0] * len(labels) * np.log(common.CLASSES) / goal - 1)

    def watched(*arguments: Any, **keywords: Any) -> Any:
        called = time.perf_counter()
        result = evaluate(*arguments, **keywords)
        times.append(time.perf_counter() - called)
        values.append(result[0] if solver == "lbfgs" else result)
        if excess() <= 0:
            finish()
        return result

    setattr(LinearModelLoss, name, watched)
    warnings.simplefilter("ignore")
    model = LogisticRegression(C=1 / common.REG, solver=solver, tol=0, max_iter=9999)
    signal.signal(signal.SIGALRM, finish)
    signal.setitimer(signal.ITIMER_REAL, limit)
    began = time.perf_counter()
    with contextlib.suppress(Finished):
        model.fit(matrix, labels)
    signal.setitimer(signal.ITIMER_REAL, 0)
    status = Path("/proc/self/status").read_text()
    return {
        "excess": max(0, excess()),
        "seconds": time.perf_counter() - began,
        "evaluation": min(times),
        "evaluations": len(times),
        "peak": 1024 * int(status.split("VmHWM:")[1].split()[0]),
    }


def many_classes(folder: Path) -> None:
    rows = int(1e6 * SCALE)
    matrix = many_classes_matrix(rows)
    labels = draw_labels(matrix)
    inputs = save(folder, matrix, labels)
    params = {"icpt": 1, "reg": common.REG, "tol": 1e-4, "moi": 100}
    common.run_matfit(folder, inputs, params, "--device", "cpu", "--mem", "1G", log=True)
    lines = (line.split(",") for line in (folder / "logged/log.csv").read_text().splitlines())
    path = {int(step): float(value) for name, step, value in lines if name == "OBJECTIVE"}
    params["moi"] = min(step for step in path if path[step] <= NEAR * min(path.values()))
    ours = common.run_matfit(folder, inputs, params, "--device", "cpu", "--mem", "256M")

    # Our optimum, centred over the classes, is at or above scikit-learn's: an easier goal for it.
    model = np.pad(np.load(folder / "logged/coefficients.npy"), ((0, 0), (0, 1)))
    goal = NEAR * symmetric_objective(matrix, labels, model - model.mean(1, keepdims=True))
    peers: dict[str, dict[str, float]] = {}
    limit = PATIENCE * ours["seconds"]
    for solver in ("lbfgs", "newton-cg"):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            peers[solver] = peer = pool.apply(fit_peer, (folder, solver, goal, limit))
        limit = min(limit, peer["seconds"])
    solver = min(peers, key=lambda name: (peers[name]["excess"], peers[name]["seconds"]))
    best, result = peers[solver], ours["result"]

    common.show_heading("scikit-learn")
    common.show(f"a pass, {rows} rows", result["seconds_per_pass"], peers["lbfgs"]["evaluation"])
    work = f"to within 0.1%, start to exit, {result['passes']} passes"
    common.show(work, ours["seconds"], best["seconds"], ours["peak"], best["peak"])
    for name, peer in peers.items():
        state = f"stopped {peer['excess']:.1%} above the goal" if peer["excess"] else "there"
        print(f"  {name}: {state} after {peer['seconds']:.1f} s, {peer['evaluations']} evaluations")
    rate = 4 * matrix.nnz * common.CLASSES / result["seconds_per_pass"] / 1e9
    print(f"  {CPUS} cores, {result['kernels']}, {rate:.1f} GF/s; predicted to take", end=" ")
    print(f"{ours['plan']['seconds']:.1f} s", flush=True)


def text(folder: Path) -> None:
    multilogreg_text.compare(folder, SCALE)


def dense(folder: Path) -> None:
    rows = int(2e6 * SCALE * min(1, CPUS / 8))
    options = ("--device", "cpu", "--mem", f"{rows * common.DENSE_FEATURES // 2**17 + 1024}M")
    ours = common.run_matfit(folder, common.dense_inputs(rows), {"icpt": 1, "moi": 5}, *options)
    random = np.random.default_rng(4)
    matrix = random.random((rows, common.DENSE_FEATURES))
    weights = random.random((common.DENSE_FEATURES, common.DENSE_CLASSES))
    scores, times = np.ones((rows, common.DENSE_CLASSES)), []
    for _ in range(3):
        began = time.perf_counter()
        np.matmul(matrix.T, np.matmul(matrix, weights, out=scores))
        times.append(time.perf_counter() - began)
    common.show_heading("two gemms")
    seconds, peer_bytes = ours["result"]["seconds_per_pass"], matrix.nbytes + scores.nbytes
    common.show(f"a dense pass, {rows} rows", seconds, min(times), ours["peak"], peer_bytes)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ("sparse", "text", "dense"):
        with tempfile.TemporaryDirectory() as name:
            {"sparse": many_classes, "text": text, "dense": dense}[chosen](Path(name))
