"""make_jobs.py FOLDER [NAME...]: writes the guest's jobs, each with over 4x its least memory."""

import sys
from pathlib import Path

import numpy as np

generator = np.random.default_rng(1)
SOLVED = ".result.backward_error | . != null and . < 1e-12"
TRAINED = ".result.iterations == 2"


def save(path, array):
    with path.open("wb") as file:
        np.save(file, array)


def tall(folder):
    save(folder / "A.data", generator.uniform(-1, 1, (1000000, 20)))
    save(folder / "B.data", generator.uniform(-1, 1, 1000000))
    return "job: qr\ninputs: {A: A.data, B: B.data}\noutput: out\n", SOLVED


def square(folder):
    """As text: a binary matrix of this many bytes takes an emulator an hour to factor."""
    np.savetxt(folder / "A.data", generator.uniform(-1, 1, (3100, 3100)), delimiter=",")
    save(folder / "B.data", generator.uniform(-1, 1, 3100))
    inputs = "{A: {path: A.data, format: csv}, B: B.data}"
    return f"job: lu\ninputs: {inputs}\noutput: out\n", f"({SOLVED}) and .plan.chunks > 1"


def banded(job, rows, band):
    spec = f"""job: {job}
inputs:
  A: {{generate: diagonals, rows: {rows}, offsets: [1, {band}], diagonal: 5}}
  B: {{generate: ones, rows: {rows}, cols: 1}}
params: {{ordering: natural}}
output: out
"""
    return lambda folder: (spec, SOLVED)


def training(inputs):
    return f"job: multilogreg\ninputs: {inputs}\nparams: {{moi: 2}}\noutput: out\n", TRAINED


def dense_training(folder):
    rows = generator.uniform(-1, 1, (230000, 100))
    save(folder / "X.data", rows)
    save(folder / "Y.data", np.argmax(rows[:, :3] + rows[:, 3:6] ** 3, axis=1))
    return training("{X: X.data, Y: Y.data}")


def text_training(folder):
    lines = []
    for label in generator.integers(1, 4, 1000):
        columns = np.sort(generator.choice(500, 50, replace=False)) + 1
        lines.append(f"{label} " + " ".join(f"{j}:{generator.random():.8f}" for j in columns))
    (folder / "X.data").write_text(("\n".join(lines) + "\n") * 350)
    return training("{X: {path: X.data, format: libsvm, rows: 350000, cols: 500, classes: 3}}")


JOBS = {
    "multilogreg": dense_training,
    "multilogreg-text": text_training,
    "lu": square,
    "qr-tall": tall,
    "sparse-lu": banded("lu", 100000, 50),
    "sparse-qr": banded("qr", 100000, 170),
}

for name in sys.argv[2:] or JOBS:
    folder = Path(sys.argv[1]) / name
    folder.mkdir()
    spec, check = JOBS[name](folder)
    (folder / "job.yaml").write_text(spec)
    (folder / "check.jq").write_text(check)
