"""MultiLogReg on text-like rows, on one core, beside each of scikit-learn's solvers.

Both sides minimise the same objective from the same file, with their default tolerances.
"""

import multiprocessing
import os
import resource
import time
import warnings
from pathlib import Path
from typing import Any

import multilogreg_common as common
import numpy as np
from scipy import sparse, special

FEATURES, CLASSES, MEAN_WORDS, STOP_WORDS = 300_000, 12, 100, 50
# A peer counts if it ends within this share of the minimum.
NEAR = 1e-3


def documents(rows: int) -> tuple[Any, Any]:
    """Unit rows of tf-idf. Words follow Zipf's law, and 6% of them are drawn from the class's own."""
    random = np.random.default_rng(5)
    shares = 1 / np.arange(2, CLASSES + 2)
    labels = random.choice(CLASSES, rows, p=shares / shares.sum())
    lengths = np.maximum(5, random.lognormal(np.log(MEAN_WORDS) - 0.18, 0.6, rows).astype(int))
    row = np.repeat(np.arange(rows, dtype=np.int32), lengths)
    rank = (3 * (FEATURES / 3 + 1) ** random.random(len(row)) - 3).astype(np.int32)
    topical = random.random(len(row)) < 0.06
    topic = np.where(topical, labels[row], random.integers(CLASSES, size=len(row)))
    rank = np.where(rank < STOP_WORDS, rank, rank // CLASSES * CLASSES + topic) % FEATURES
    column = random.permutation(FEATURES).astype(np.int32)[rank]
    x = sparse.csr_matrix((np.ones(len(row)), (row, column)), shape=(rows, FEATURES))
    x.data *= (1 + np.log((1 + rows) / (1 + np.bincount(x.indices))))[x.indices]
    x.data /= np.repeat(np.sqrt(np.add.reduceat(x.data**2, x.indptr[:-1])), np.diff(x.indptr))
    return x, labels


def fit_peer(folder: Path, solver: str) -> dict[str, float]:
    from sklearn.linear_model import LogisticRegression

    warnings.simplefilter("ignore")
    began, cpu_began = time.perf_counter(), time.process_time()
    x, y = sparse.load_npz(folder / "X.npz"), np.load(folder / "Y.npy")
    model = LogisticRegression(solver=solver, random_state=0).fit(x, y)
    spent = {"seconds": time.perf_counter() - began, "cpu": time.process_time() - cpu_began}
    peak = 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    scores = model.decision_function(x)
    loss = (special.logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]).sum()
    return {**spent, "peak": peak, "objective": loss + (model.coef_**2).sum() / 2}


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare(folder: Path, scale: float) -> None:
    x, labels = documents(int(100_000 * scale))
    sparse.save_npz(folder / "X.npz", x, compressed=False)
    np.save(folder / "Y.npy", labels)
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cpus)})
    params, before = {"icpt": 1, "reg": 1, "baseline": "none"}, children_cpu()
    ours = common.run_matfit(folder, {"X": "X.npz", "Y": "Y.npy"}, params, "--device", "cpu")
    cpu, result = children_cpu() - before, ours["result"]
    assert result["converged"], result

    notes, best = [], None
    for solver in ("sag", "saga", "newton-cg", "lbfgs"):
        limit = best and best["seconds"] + 5
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            try:
                peer = pool.apply_async(fit_peer, (folder, solver)).get(limit)
            except multiprocessing.TimeoutError:
                notes.append(f"{solver}: stopped after {limit:.1f} s")
                continue
        excess = peer["objective"] / result["objective"] - 1
        notes.append(f"{solver}: {peer['cpu']:.1f} s of CPU, {excess:.0e} above matfit's objective")
        if excess < NEAR and (not best or peer["seconds"] < best["seconds"]):
            best = peer
    os.sched_setaffinity(0, cpus)
    assert best, notes
    common.show_heading("scikit-learn")
    work = f"text, {x.shape[0]} rows, one core, start to exit"
    common.show(work, ours["seconds"], best["seconds"], ours["peak"], best["peak"])
    print(
        f"  matfit: {cpu:.1f} s of CPU, {result['passes']} passes", *notes, sep="\n  ", flush=True
    )
