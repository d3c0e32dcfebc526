"""One small job of each kind, for the tests that kill jobs and inject faults into them."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np

DENSE = "inputs: {A: A.npy, B: B.npy}\n"
SPARSE = "inputs:\n  A: {generate: poisson, grid: 14}\n  B: {generate: ones, rows: 2744, cols: 1}\n"
TRAINING = "params: {icpt: 1, reg: 1, tol: 1e-9}\n"

# Each is a spec without its output, and the shape of the matrix that it reads from a file.
CASES = {
    "lu": ("job: lu\n" + DENSE, (900, 900)),
    "lu-kept": ("job: lu\n" + DENSE, (700, 700)),
    "lu-mixed": ("job: lu\nprecision: mixed\n" + DENSE, (900, 900)),
    "qr": ("job: qr\n" + DENSE, (800, 800)),
    "qr-tall": ("job: qr\n" + DENSE, (40000, 40)),
    "qr-wide": ("job: qr\n" + DENSE, (600, 900)),
    "multilogreg": ("job: multilogreg\ninputs: {X: A.npy, Y: Y.npy}\n" + TRAINING, (6000, 20)),
    "multilogreg-text": ("job: multilogreg\ninputs: {X: A.libsvm}\n" + TRAINING, (4000, 50)),
    "sparse-lu": ("job: lu\n" + SPARSE, None),
    "sparse-qr": ("job: qr\n" + SPARSE, None),
}

HANG_SECONDS = 120
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith("SLURM_")},
    "MATFIT_GPU_MODULE": "test/backend-stand-in.so",
}


def write_libsvm(path, matrix, labels):
    with path.open("w") as file:
        for label, row in zip(labels, matrix):
            entries = (f"{column + 1}:{row[column]:.4f}" for column in np.flatnonzero(row > 0.8))
            print(label, *entries, file=file)


def write_inputs(folder, spec, shape):
    generator = np.random.default_rng(1)
    matrix = generator.uniform(-1, 1, shape)
    labels = np.argmax(matrix[:, :5] + generator.gumbel(size=(shape[0], 5)), axis=1) + 1
    if "A.libsvm" in spec:
        write_libsvm(folder / "A.libsvm", matrix, labels)
        return
    np.save(folder / "A.npy", matrix)
    np.save(folder / "B.npy", generator.uniform(-1, 1, (shape[0], 2)))
    np.save(folder / "Y.npy", labels)


class Job:
    """A case in a folder of its own."""

    def __init__(self, name, parent, program="matfit"):
        self.name, self.program = name, program
        self.folder = Path(parent) / name
        self.out = self.folder / "out"
        self.scratch = self.folder / "scratch"
        self.scratch.mkdir(parents=True)
        spec, shape = CASES[name]
        output = "{dir: out, keep_factors: true}" if name.endswith("-kept") else "out"
        spec += f"output: {output}\nresources: {{scratch: scratch}}\n"
        (self.folder / "job.yaml").write_text(spec)
        if shape:
            write_inputs(self.folder, spec, shape)
        self.result = self.out / ("coefficients.npy" if "multilogreg" in name else "solution.npy")
        self.settings = self.find_settings()

    def plan(self, *options):
        command = ["matfit", "plan", self.folder / "job.yaml", "--json", *options]
        return json.loads(subprocess.check_output(command, env=ENVIRONMENT))

    def find_settings(self):
        cpu = ["--device", "cpu", "--cpus", "1"]
        least = self.plan(*cpu)["min_mem_bytes"]
        settings = {
            "tight": [*cpu, "--mem", f"{least >> 10}K"],
            "roomy": ["--device", "cpu", "--cpus", "2", "--mem", "1G"],
        }
        if not self.name.startswith("sparse"):
            settings["gpu"] = ["--device", "gpu", "--cpus", "1", "--mem", "2G"]
        return settings

    def start(self, setting, **variables):
        return subprocess.Popen(
            [self.program, "run", self.folder / "job.yaml", "--quiet", *self.settings[setting]],
            env={**ENVIRONMENT, **variables},
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def run(self, setting, **variables):
        """Returns the exit status and the messages."""
        with self.start(setting, **variables) as process:
            try:
                messages = process.communicate(timeout=HANG_SECONDS)[1]
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                messages = "it hung\n" + process.communicate()[1]
        return process.returncode, messages

    def answer(self, setting, **variables):
        status, messages = self.run(setting, **variables)
        assert (status, messages) == (0, ""), f"{self.name}, {setting}: exit {status}: {messages}"
        return np.load(self.result)

    def report(self):
        return json.loads((self.out / "report.json").read_text())

    def forget(self):
        shutil.rmtree(self.out, ignore_errors=True)

    def expect_answer(self, expected):
        error = np.abs(np.load(self.result) - expected).max() / np.abs(expected).max()
        # Training ends within its own tolerance of the optimum, by whatever path.
        assert error < (1e-6 if "multilogreg" in self.name else 1e-9), f"off by {error:.2g}"

    def expect_tidy(self):
        left = [*self.scratch.iterdir(), *self.out.glob(".*"), *self.out.glob("*.part")]
        assert not left, f"left behind: {left}"
