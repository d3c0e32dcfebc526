"""Holds every path of LU and QR to one standard: the forward error against a reference in higher
precision, and a true claim of correct digits. Runs the `matfit` on PATH, under the current folder.

Without filters or --sample it runs the whole cross product, which takes hours. A filter is a list
of names or patterns, as in --matrix 'heavy-*,penalty'. A failure prints the filters of its case."""

import argparse
import json
import re
import shutil
import sys
import zlib
from collections import namedtuple
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from fnmatch import fnmatch
from functools import partial
from itertools import product
from pathlib import Path
from random import Random
from tempfile import mkdtemp

import numpy as np
import problems
from checks import expect_right

# isort: split
from harness import RANDOM, Job, matfit
from matrices import SparseJob

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures" / "dense-1-unstable"
# LU factors in format version 1, each beside its A, and whether refinement with them converges:
# Wilkinson's matrix of two orders, and matrices with one row in other units, which took a pivot.
VERSION_1 = {"grew-40": True, "grew-56": True, "rows-1e12": True, "rows-1e20": False,
             "rows-2x2": False}  # fmt: skip

# path: (job, shape)
PATHS = {
    "lu": ("lu", "square"),
    "qr-square": ("qr", "square"),
    "qr-tall": ("qr", "tall"),
    "qr-wide": ("qr", "wide"),
    "tsqr": ("qr", "tall"),
    "sparse-lu": ("lu", "square"),
    "sparse-qr-square": ("qr", "square"),
    "sparse-qr-tall": ("qr", "tall"),
    "sparse-qr-wide": ("qr", "wide"),
}
# size: (order if square, long side, short side). Small matrices are always refined against A, and
# the others may pass on a sketch. "least" runs in the least memory: out of core, or for a sparse
# path on a full matrix of the large size, which has large fronts.
SIZES = {"small": (48, 90, 40), "large": (380, 520, 260), "least": (760, 1100, 520)}
TSQR_SHAPE = (81000, 12)

AXES = {
    "path": list(PATHS),
    "matrix": list(problems.FAMILIES),
    "mode": ["fresh", "one-read", "kept", "kept-A", "wrong-A", "served"],
    "type": ["real", "complex"],
    "precision": ["double", "single", "mixed"],
    "size": list(SIZES),
    "order": ["C", "F"],
    "rhs": ["consistent", "noisy"],
}
Case = namedtuple("Case", AXES)
# The sample has every combination of values on each of these sets of axes.
COVERED = [("path", "matrix"), ("path", "mode"), ("path", "type", "precision"),
           ("path", "size", "order")]  # fmt: skip


def exists(case, options):
    sparse, shape = case.path.startswith("sparse"), PATHS[case.path][1]
    far, single = case.matrix.endswith("-far"), case.precision == "single"
    ruled_out = (
        shape not in problems.FAMILIES[case.matrix][0],
        sparse and case.order == "F",
        case.path == "tsqr" and case.size == "small",
        case.path == "sparse-lu" and options.gpus,
        case.matrix.startswith("singular") and case.mode not in ("fresh", "kept"),
        # The residual's norm would overflow.
        case.matrix.startswith("overflow") and case.rhs == "noisy",
        # Single precision must hold x, and for `matfit solve` b too.
        far and case.precision == "double",
        far and single and (case.mode == "served" or case.matrix == "both-far"),
        case.mode == "wrong-A" and case.matrix not in ("plain", "both"),
        case.mode == "one-read" and (case.matrix, case.size) != ("plain", "large"),
        case.mode == "one-read" and (sparse or case.precision == "mixed" or options.nodes > 1),
    )
    return not any(ruled_out)


def select(options):
    def chosen(axis, values):
        patterns = getattr(options, axis).split(",")
        return [value for value in values if any(fnmatch(value, each) for each in patterns)]

    def cross(axes):
        return map(Case._make, product(*(chosen(*axis) for axis in axes.items())))

    stored = [["version-1"], VERSION_1, ["kept", "kept-A", "served"], ["real"], ["double"],
              ["small"], ["C"], ["consistent"]]  # fmt: skip
    cases = [case for case in cross(AXES) if exists(case, options)]
    if options.sample is not None:
        cases = sample(cases, options.sample, options.cover)
    return cases + list(cross(dict(zip(AXES, stored))))


def sample(cases, seed, covered):
    """Greedy: first the cases that add most, and seldom the costly ones of size "least"."""

    def combinations_of(case):
        # Only a fresh job streams, and a wrong A solves nothing: the others cover just their mode.
        aside = case.mode == "wrong-A" or (case.path == "tsqr" and case.mode != "fresh")
        return {
            tuple((axis, getattr(case, axis)) for axis in axes)
            for axes in covered
            if "mode" in axes or not aside
        }

    draw = Random(seed).random
    cases = sorted(cases, key=lambda case: draw() * (4 if case.size == "least" else 1))
    wanted, seen, taken = list(map(combinations_of, cases)), set(), []
    for gain in range(len(covered), 0, -1):
        for case, combinations in zip(cases, wanted):
            if len(combinations - seen) >= gain:
                seen |= combinations
                taken.append(case)
    return taken


class Trial:
    """One case, run in the current folder. A method for each mode."""

    def __init__(self, case, options):
        self.case, self.options, self.sparse = case, options, case.path.startswith("sparse")
        self.kind, self.shape = PATHS.get(case.path, PATHS["lu"])
        self.room = "least" if case.size == "least" else "roomy"
        if case.path == "tsqr" and case.size == "least":
            self.room = "least host"
        # The matrix does not depend on the mode or the order, so that those can be compared.
        seed = zlib.crc32(repr(case._replace(mode="", order="")).encode())
        RANDOM.bit_generator.state = np.random.PCG64(seed).state
        self.problem = self.make_problem()
        self.dtype = np.dtype(np.float32 if case.precision == "single" else np.float64)
        if case.type == "complex":
            self.dtype = np.result_type(self.dtype, np.complex64)

    def make_problem(self):
        case = self.case
        if case.path == "version-1":
            return problems.load(FIXTURES / case.matrix / "A.npy")
        full = self.sparse and case.size == "least"
        order, long, short = SIZES["large" if full else case.size]
        shapes = {"square": (order, order), "tall": (long, short), "wide": (short, long)}
        return problems.make(
            case.matrix,
            *(TSQR_SHAPE if case.path == "tsqr" else shapes[self.shape]),
            is_complex=case.type == "complex",
            sparse=self.sparse and not full,
            precision=case.precision,
            consistent=case.rhs == "consistent",
        )

    def device(self, reusing):
        """Kept factors serve on one GPU, and sparse ones on the CPU."""
        gpus = min(self.options.gpus, not self.sparse) if reusing else self.options.gpus
        device = ["--device", "gpu", "--gpus", int(gpus)] if gpus else ["--device", "cpu"]
        return [*device, "--cpus", self.options.cpus]

    def job(self, a, b, **keys):
        device = self.device("factors" in keys)
        if a is None or not self.sparse:
            a = a if a is None else np.asarray(a, order=self.case.order)
            return Job(device, self.kind, a, b, **keys)
        job = SparseJob(device, self.kind, "A.npz", b, **keys)
        rows, cols = np.nonzero(a)
        starts = np.searchsorted(rows, np.arange(len(a) + 1))
        arrays = {"data": a[rows, cols], "indices": cols, "indptr": starts}
        np.savez(job.folder / "A.npz", format=b"csr", shape=a.shape, **arrays)
        return job

    def factor(self, b):
        """Runs the job that factors A, and checks that it took the path under test."""
        job = self.job(self.problem.a, b, name="first", precision=self.case.precision)
        room, fresh, nodes = self.room, b is not None, self.options.nodes
        if self.case.path == "tsqr" and fresh and room == "roomy":
            room = room if "streaming" in job.plan(*job.caps(room))["method"] else "least host"
        x = job.run(room, status=4 if self.problem.exact is None else 0)
        if self.problem.exact is None:
            left = [name for name in ("solution.npy", "factors") if (job.out / name).exists()]
            assert not left, f"exit 4 left {left}"
        plan = job.report["plan"]
        if self.sparse:
            method, nodes = "multifrontal", nodes if fresh and self.kind == "lu" else 1
        elif self.case.path == "tsqr":
            method = "streaming" if fresh else "QR"
        elif nodes > 1 or self.options.gpus > 1:
            spread = fresh and self.shape == "square" and self.case.precision != "mixed"
            spread = spread and self.room == "roomy" and not self.options.gpus
            method = "ScaLAPACK" if spread else self.kind.upper()
        elif self.room == "least" and self.case.precision in (
            ("single", "mixed") if self.options.gpus else ("mixed",)
        ):
            # A card's least memory, or the room to go on in double, may hold it all in single.
            method = self.kind.upper()
        else:
            method = "whole matrix" if self.room == "roomy" else "left-looking"
        assert method in plan["method"], f"planned {plan['method']}, not {method}"
        assert plan["nodes"] == nodes, f"planned {plan['nodes']} nodes"
        return job, x

    def factors(self):
        return self.factor(None)[0].out

    def fresh(self):
        job, x = self.factor(self.problem.b)
        if x is not None:
            self.judge(job, x)

    def one_read(self):
        job, x = self.factor(self.problem.b)
        reads = job.report["measured"]["disk_read_bytes"] / (job.a.nbytes + job.b.nbytes)
        # The fingerprint samples a fixed amount besides.
        assert 0.9 < reads < 1.9, f"read its inputs {reads:.2f} times"
        self.judge(job, x)

    def kept(self, a=None):
        factors = self.factors()
        if self.problem.exact is not None:
            job = self.job(a, self.problem.b, factors=factors)
            self.judge(job, job.run(self.room))

    def kept_a(self):
        self.kept(self.problem.a)

    def wrong_a(self):
        factors = self.factors()
        for a in (3 * self.problem.a, np.roll(self.problem.a, 1, 0)):
            self.job(a, self.problem.b, factors=factors).run(self.room, status=4)

    def serve(self, factors, status=0):
        dtype = json.loads((factors / "factors/manifest.json").read_text())["dtype"]
        vectors = self.problem.b.T.astype(dtype).tobytes()
        command, mem = ["solve", factors, *self.device(True), "--mem"], "4G"
        if self.room != "roomy":
            refusal = matfit(*command, "1M", status=3).stderr.decode()
            mem = re.search(r"at least \D*([\d.]+[MG])", refusal)[1]
        done = matfit(*command, mem, stdin=vectors, status=status)
        return done, np.frombuffer(done.stdout, dtype).reshape(-1, len(self.problem.exact)).T

    def served(self):
        expect_right(self.problem, self.serve(self.factors())[1], self.dtype)

    def version_1(self):
        """Refused or right; and right, if A is named and refinement can converge."""
        case, factors = self.case, FIXTURES / self.case.matrix
        if case.mode == "served":
            done, x = self.serve(factors, status=None)
            if x.size or not done.returncode:
                count = x.shape[1] if done.returncode else None
                answered = self.problem._replace(exact=self.problem.exact[:, :count])
                expect_right(answered, x, self.dtype)
        else:
            a = self.problem.a if case.mode == "kept-A" else None
            job = self.job(a, self.problem.b, factors=factors)
            status = 0 if a is not None and VERSION_1[case.matrix] else None
            done = matfit("run", job.spec, *job.device, status=status)
            if not done.returncode:
                result = json.loads((job.out / "report.json").read_text())["result"]
                expect_right(self.problem, np.load(job.out / "solution.npy"), self.dtype, result)
        assert done.returncode in (0, 2, 4), f"exit {done.returncode}: {done.stderr.decode()}"

    def judge(self, job, x):
        expect_right(self.problem, x, self.dtype, job.result)
        a, b = self.problem.a, self.problem.b
        assert self.kind == "lu" or job.result["factorization"] == "qr", job.result
        if self.case.size == "small" and self.case.mode != "kept":
            assert job.result["checked_against"] == "matrix", job.result
        if (self.case.matrix, self.shape, self.case.rhs) == ("plain", "tall", "noisy"):
            ratio = job.result["residual_norm"] / np.linalg.norm(b - a @ x, axis=0).max()
            assert abs(ratio - 1) < 0.01, f"residual_norm is {ratio:.3f} of the truth"


def attempt(case, options):
    """A line about the failure, or None."""
    folder, failure = mkdtemp(dir=Path.cwd(), prefix=f"{case.path}-{case.matrix}-"), None
    step = case.path if case.path == "version-1" else case.mode
    try:
        with chdir(folder):
            getattr(Trial(case, options), step.replace("-", "_").lower())()
    except Exception as error:  # one case must not stop the rest
        cause = error.args[0] if isinstance(error, AssertionError) and error.args else repr(error)
        if isinstance(cause, tuple):  # from harness.matfit: arguments, status, stderr
            (command, operand, *_), status, said = cause
            said = " ".join(said.replace(f"{folder}/", "").split())
            cause = f"{command} {operand} exits {status}: {said[-250:]}"
        filters = " ".join(f"--{axis} {value}" for axis, value in case._asdict().items())
        failure = f"FAILED {filters}: {cause}" + f" [{folder}]" * options.keep
    if not (failure and options.keep):
        shutil.rmtree(folder)
    return failure


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    for axis, values in AXES.items():
        add(f"--{axis}", default="*", help=" ".join(values) + " version-1" * (axis == "path"))
    add("--sample", type=int, nargs="?", const=0, metavar="SEED", help="run a covering sample")
    add("--cover", nargs="+", type=lambda text: text.split(","), default=COVERED,
        metavar="AXIS,AXIS", help="the sets of axes that the sample covers")  # fmt: skip
    add("--jobs", type=int, default=1, help="cases at a time")
    add("--cpus", type=int, default=1, help="cores for each case")
    add("--gpus", type=int, default=0)
    add("--nodes", type=int, default=1, help="of the Slurm allocation that this runs in")
    add("--keep", action="store_true", help="keep the folders of failures")
    add("--list", action="store_true", help="print the cases, and run none")
    options = parser.parse_args()
    cases = select(options)
    if options.list:
        return print("\n".join(" ".join(case) for case in cases))
    failures = 0
    with ProcessPoolExecutor(options.jobs) as pool:
        for failure in filter(None, pool.map(partial(attempt, options=options), cases)):
            print(failure, flush=True)
            failures += 1
    print(f"{failures} of {len(cases)} cases failed")
    return int(failures > 0 or not cases)


if __name__ == "__main__":
    sys.exit(main())
