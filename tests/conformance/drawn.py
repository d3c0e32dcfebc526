"""Draws small rectangular problems that no scaling tames, and holds each answer to the exact one.
Runs the `matfit` on PATH, under the current folder, and prints what came of each kind.

A false claim of digits fails. So does a graded problem without half of its digits, unless --survey
is given. Those with dependent heavy lines may be refused: most are singular to working precision."""

import argparse
import sys
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("dense", "sparse")]
from harness import Job, distance, exact_solution  # noqa: E402
from matrices import SparseJob  # noqa: E402

STREAMED_SHAPE = (81000, 12)


def entries(draw, rows, cols, digits):
    """Of any size within so many digits of 1. Many are zero, but not all of any rank."""
    present = draw.random((rows, cols)) < draw.choice([0.2, 0.4, 0.7])
    side = min(rows, cols)
    present[draw.permutation(rows)[:side], draw.permutation(cols)[:side]] = True
    sizes = 10 ** draw.uniform(-digits, digits, (rows, cols))
    return draw.standard_normal((rows, cols)) * sizes * present


def graded(draw, rows, cols):
    return entries(draw, rows, cols, 30)


def dependent(draw, rows, cols):
    """Heavy rows, and copies of them: exact or nearly so, of like weights or not."""
    heavy = entries(draw, draw.integers(1, cols), cols, draw.choice([0, 4]))
    copies = heavy[draw.integers(len(heavy), size=2)]
    copies += entries(draw, 2, cols, 0) * draw.choice([0, 10 ** -draw.uniform(0, 32)])
    spread = draw.choice([0, 3, 30])
    weights = 2.0 ** (draw.integers(40, 100) + draw.integers(-spread, 1, (len(heavy) + 2, 1)))
    light = entries(draw, rows, cols, 0)
    return draw.permutation(np.vstack([np.vstack([heavy, copies]) * weights, light]))


def make_problem(kind, seed):
    """Tall for an even seed, and wide for an odd one."""
    draw = np.random.default_rng(seed)
    cols = draw.integers(3, 10)
    a = kind(draw, cols + draw.integers(1, cols), cols)
    a = a.T.copy() if seed % 2 else a
    noise = draw.standard_normal(len(a))
    return a, [noise, noise * np.abs(a).max(1), a.sum(1)][draw.integers(3)]


def spread_out(a, b):
    """The same fit among enough zeros to be streamed. The unknowns that it adds are 0."""
    rows, cols = STREAMED_SHAPE
    tall, rhs = np.zeros(STREAMED_SHAPE), np.zeros(rows)
    places = np.arange(len(a)) * (rows // len(a))
    tall[places, : a.shape[1]], rhs[places] = a, b
    tall[-cols:, a.shape[1] :] = np.eye(cols, cols - a.shape[1])
    return tall, rhs


def solve(path, device, nodes, a, b):
    """The job that ended last, and its solution unless it was refused."""
    room = "roomy"
    if path == "streamed":
        (a, b), room = spread_out(a, b), "least host"
    job = Job(device, "qr", a, None if path == "kept" else b, name="first")
    if path == "sparse":
        job = SparseJob(device, "qr", a, b)
    x = job.run(room, status=None)
    assert (path == "streamed") == ("streaming" in job.report["plan"]["method"])
    assert job.report["plan"]["nodes"] == nodes, job.report["plan"]["nodes_reason"]
    if path == "kept" and not job.report["exit_code"]:
        job = Job(device, "qr", None, b, factors=job.out)
        x = job.run(status=None)
    assert job.report["exit_code"] in (0, 4), job.said
    return job, x


def outcome_of(kind, seed, path, options):
    a, b = make_problem(kind, seed)
    device = ["--device", options.device, "--cpus", "1"]
    job, x = solve(path, device, options.nodes, a, b)
    if x is None:
        return "refused"
    claim = job.result["forward_error"]
    x = np.array(list(map(Fraction, x[: a.shape[1]])))
    if claim < 1 and distance(x, exact_solution(a, b, object)) > claim:
        return "false"
    return "solved" if claim < 1e-8 else "few digits"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for kind in "graded", "dependent":
        parser.add_argument(f"--{kind}", default="", help="seeds, as 3,8 or 0:1000")
    parser.add_argument("--path", default="dense,sparse,kept,streamed")
    parser.add_argument("--survey", action="store_true")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--nodes", type=int, default=1, help="of the allocation that it runs in")
    options = parser.parse_args()
    counts, failures = Counter(), 0
    for kind in graded, dependent:
        text = getattr(options, kind.__name__)
        seeds = range(*map(int, text.split(":"))) if ":" in text else text.split(",")
        for seed in (int(seed) for seed in seeds if seed != ""):
            for path in options.path.split(","):
                if path == "streamed" and seed % 2:
                    continue
                outcome = outcome_of(kind, seed, path, options)
                counts[kind.__name__, outcome] += 1
                is_due = kind is graded and not options.survey
                if outcome == "false" or (is_due and outcome != "solved"):
                    failures += 1
                    print(f"{outcome}: --{kind.__name__} {seed} --path {path}", flush=True)
    for (kind, outcome), count in sorted(counts.items()):
        print(kind, outcome, count)
    sys.exit(failures > 0 or not counts)


if __name__ == "__main__":
    main()
