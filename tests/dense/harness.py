"""Runs dense jobs and checks them with NumPy. Needs nothing else, so it also runs on a GPU host."""

import json
import os
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np

RANDOM = np.random.default_rng(7)


def random(rows, cols=None, dtype="float64"):
    shape = rows if cols is None else (rows, cols)
    values = RANDOM.uniform(-1, 1, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * RANDOM.uniform(-1, 1, shape)
    return values.astype(dtype)


def matfit(*words, status=0, env=None, stdin=b""):
    done = subprocess.run(
        ["matfit", *map(str, words)],
        input=stdin,
        capture_output=True,
        env={**os.environ, **(env or {})},
        timeout=600,
        check=False,
    )
    assert status in (None, done.returncode), (words, done.returncode, done.stderr.decode())
    return done


class Job:
    """A spec in a folder of its own. `device` is a list of options."""

    def __init__(self, device, kind, a=None, b=None, name="job", **keys):
        self.device, self.a, self.b = device, a, b
        self.folder = Path(name)
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        self.spec, self.out = self.folder / "job.yaml", self.folder / "out"
        inputs = {"factors": str(keys.pop("factors").resolve())} if "factors" in keys else {}
        for key, values in {"A": a, "B": b}.items():
            if values is not None:
                np.save(self.folder / f"{key}.npy", values)
                inputs[key] = f"{key}.npy"
        output = {"dir": "out", "keep_factors": keys.pop("keep", False)}
        self.spec.write_text(json.dumps({"job": kind, "inputs": inputs, "output": output, **keys}))

    def plan(self, *options):
        done = matfit("plan", self.spec, "--json", *self.device, *options, status=None)
        return json.loads(done.stdout) if done.returncode == 0 else None

    def least_gpu_mib(self):
        low, high = 0, 8192
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if self.plan("--gpu-mem", f"{middle}M") else (middle, high)
        return high

    def caps(self, room):
        """Options for a "roomy" run, a "tight" one, or one at the "least" (or "least host") memory."""
        if room == "roomy":
            return ["--mem", "4G"]
        spare = 0 if "least" in room else self.a.nbytes // 2 if self.a is not None else 2**21
        on_card = "gpu" in self.device and room != "least host"
        card = ["--gpu-mem", f"{self.least_gpu_mib()}M"] if on_card else []
        mem = ["--mem", f"{(self.plan(*card)['min_mem_bytes'] + spare) // 2**20}M"]
        return [*mem, *card]

    def run(self, room="roomy", status=0, env=None):
        done = matfit("run", self.spec, *self.device, *self.caps(room), status=status, env=env)
        self.said = done.stderr.decode()
        self.report = json.loads((self.out / "report.json").read_text())
        self.result = self.report["result"]
        assert (self.report["plan"]["gpus"] > 0) == ("gpu" in self.device)
        return (
            np.load(self.out / "solution.npy")
            if not done.returncode and self.b is not None
            else None
        )


def distance(x, reference):
    assert x.shape == reference.shape, (x.shape, reference.shape)
    return np.abs(x - reference).max() / np.abs(reference).max()


def exact_solution(a, b, dtype=float):
    """Of a small real system, in fractions: the least-squares one, or the shortest."""
    a, b = (np.vectorize(Fraction, [object])(v.astype(float)) for v in (a, b))
    wide = a.shape[0] < a.shape[1]
    rows = np.column_stack([a @ a.T, b] if wide else [a.T @ a, a.T @ b])
    for i in range(len(rows)):
        pivot = rows[i] / rows[i, i]
        rows -= np.outer(rows[:, i], pivot)
        rows[i] = pivot
    return (a.T @ rows[:, -1] if wide else rows[:, -1]).astype(dtype)


def expect_true_digits(job, least):
    """The job's solution has the digits that it claims, and they are at least so many."""
    error = distance(job.run(), exact_solution(job.a, job.b))
    digits = job.result["correct_digits"]
    assert digits >= least and error <= 10.0**-digits, (error, job.result, job.a)


def backward_error(a, x, b):
    a, x, b = (np.asarray(v, np.result_type(v, float)).reshape(len(v), -1) for v in (a, x, b))
    r = b - a @ x
    if a.shape[0] > a.shape[1]:
        r = a.conj().T @ r / np.linalg.norm(a, 1)
    scale = np.linalg.norm(a, np.inf) * np.abs(x).max(0) + np.abs(b).max(0)
    return (np.abs(r).max(0) / scale).max()


def expect_solved(job, x, a=None):
    a = job.a if a is None else a
    epsilon = np.finfo(x.dtype).eps
    assert x.shape == (a.shape[1], *job.b.shape[1:]), x.shape
    error = backward_error(a, x, job.b)
    assert error <= 50 * epsilon, error
    if job.a is not None:
        reported = job.result["backward_error"]
        assert error / 8 - 1e-15 <= reported <= 8 * error + 1e-15, (reported, error)
    if a.shape[0] < a.shape[1]:
        assert distance(x, np.linalg.lstsq(a, job.b, rcond=None)[0]) <= 1e3 * epsilon
