"""Usage: sparse_plans.py [MILLIONS_OF_ENTRIES[:FAMILY,...]]...
What a login node asks for, on each family of sparse matrices, beside the peak of a run in just that.
A job that is too long to run here is set beside the plan of its exact analysis, marked *."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "sparse"))
from families import FAMILIES, save

MIB = 2**20
MOST_FLOPS = float(os.environ.get("MATFIT_BENCH_FLOPS", "5e11"))
MOST_BYTES = 3072 * MIB
PEAK_RSS = [str(Path(os.environ["MATFIT_BUILD"], "test/peak_rss")), "peak"]


def plan(*options: str) -> Any:
    """None when no node holds the job."""
    command = ["matfit", "plan", "job.yaml", "--large", "--device", "cpu", "--cpus", "1", "--json"]
    done = subprocess.run([*PEAK_RSS, *command, *options], capture_output=True, check=False)
    return json.loads(done.stdout) if done.returncode == 0 else None


def peak_in(asked: Any) -> tuple[int | None, str]:
    """None when the request does not hold the job."""
    mem = f"{asked['mem_bytes'] // MIB}M"
    if asked["flops"] > MOST_FLOPS or asked["mem_bytes"] > MOST_BYTES:
        subprocess.run(["matfit", "inspect", "--save", "job.yaml"], check=True, capture_output=True)
        exact = plan("--mem", mem)
        return (exact["mem_bytes"], f"* {exact['method']}") if exact else (None, "*")
    command = ["matfit", "run", "job.yaml", "--quiet", "--cpus", "1", "--mem", mem]
    done = subprocess.run([*PEAK_RSS, *command], capture_output=True, text=True, check=False)
    assert done.returncode in (0, 3), done.stderr
    if done.returncode:
        return None, done.stderr.splitlines()[0]
    method = json.loads(Path("out/report.json").read_text())["plan"]["method"]
    return int(Path("peak").read_text()), f"  {method}"


def measure(name: str, job: str, a: Any) -> tuple[int, int | None] | None:
    np.save("b.npy", np.ones(a.shape[0]))
    spec = {"job": job, "inputs": {"A": "A.npz", "B": "b.npy"}, "output": "out"}
    Path("job.yaml").write_text(json.dumps(spec))
    before = sum(os.times()[2:4])
    asked = plan()
    cost = f"{sum(os.times()[2:4]) - before:4.1f}s {int(Path('peak').read_text()) // MIB:4}M"
    print(f"{name:14} {job} {a.nnz / 1e6:5.1f}M {cost}", end=" ", flush=True)
    if not asked:
        print("refused: no node holds it")
        return None
    peak, how = peak_in(asked)
    outcome = f"{peak // MIB:7}M {asked['mem_bytes'] / peak:5.2f}" if peak else f"{'exit 3':14}"
    print(f"{asked['mem_bytes'] // MIB:7}M {outcome} {how}", flush=True)
    return asked["mem_bytes"], peak


print(f"{'Family':14} {'Entries':>9} {'Planning':>11} {'Request':>8} {'Peak':>8} Ratio")
ROWS = []
for word in sys.argv[1:] or ["2", "10", "50"]:
    millions, _, names = word.partition(":")
    for family, kind in FAMILIES:
        if not names or family.__name__ in names.split(","):
            shutil.rmtree("out", ignore_errors=True)
            for old in Path().glob("A.npz*"):
                old.unlink()
            matrix = save("A.npz", family(int(float(millions) * 1e6)))
            ROWS.append(measure(family.__name__, kind, matrix))
HELD = [(row[0], row[1]) for row in ROWS if row and row[1]]
print(
    f"{len(ROWS)} matrices; {ROWS.count(None)} refused, {len(ROWS) - ROWS.count(None) - len(HELD)}"
    f" end in exit 3; median ratio {np.median([asked / peak for asked, peak in HELD]):.2f};"
    f" {sum(asked > 2 * peak + 64 * MIB for asked, peak in HELD)} over twice the peak and 64M"
)
