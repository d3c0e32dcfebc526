"""20 numeric and 3 categorical columns to named estimates with standard errors, start to exit."""

import json
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

BUILD = Path(os.environ["MATFIT_BUILD"])
LEVELS = {"region": 8, "season": 4, "channel": 3}
GROUP_ROWS = 1 << 20  # pandas's row group
PEER_BYTES_PER_ROW = 2000

PEER = f"""
import sys, pandas as pd, statsmodels.api as sm
table = (pd.read_csv if sys.argv[1].endswith("csv") else pd.read_parquet)(sys.argv[1])
y = table.pop("y")
x = pd.get_dummies(table, columns={list(LEVELS)}, prefix_sep="=", drop_first=True, dtype=float)
fit = sm.OLS(y, x.assign(intercept=1.0)).fit()
pd.DataFrame({{"estimate": fit.params, "std_error": fit.bse, "p": fit.pvalues}}).to_csv("peer.csv")
"""


def default_rows() -> int:
    """20M, or as many as the peer has memory for."""
    available = int(re.findall(r"MemAvailable: +(\d+)", Path("/proc/meminfo").read_text())[0])
    return min(20_000_000, available * 1024 // PEER_BYTES_PER_ROW)


def make_group(random: np.random.Generator, rows: int) -> pa.Table:
    x = random.standard_normal((20, rows)).round(6)
    columns = {f"x{i}": column for i, column in enumerate(x)}
    y = np.linspace(1, 2, 20) @ x + random.standard_normal(rows) + 5
    for name, count in LEVELS.items():
        codes = random.integers(0, count, rows)
        columns[name] = pa.array([f"{name}{level}" for level in range(count)]).take(codes)
        y += codes
    return pa.table(columns | {"y": y.round(6)})


def write_tables(rows: int) -> None:
    random = np.random.default_rng(1)
    schema = make_group(random, 1).schema
    with (
        pyarrow.csv.CSVWriter("table.csv", schema) as text,
        pyarrow.parquet.ParquetWriter("table.parquet", schema) as binary,
    ):
        for first in range(0, rows, GROUP_ROWS):
            group = make_group(random, min(GROUP_ROWS, rows - first))
            text.write_table(group)
            binary.write_table(group)


def measure(path: str, *command: str) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak MiB, with the input out of the page cache."""
    with open(path, "rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    began, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([BUILD / "test/peak_rss", "peak", *command], check=True)
    seconds = time.perf_counter() - began
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
    return seconds, used, int(Path("peak").read_text()) / 2**20


def compare(path: str) -> None:
    table = {"path": path, "target": "y", "categorical": list(LEVELS)}
    output = {"dir": f"from-{path}", "statistics": True}
    spec = {"job": "qr", "inputs": {"A": table}, "params": {"icpt": 1}, "output": output}
    Path("job.yaml").write_text(json.dumps(spec))
    own = measure(path, "matfit", "run", "job.yaml", "--mem", "128M", "--device", "cpu", "--quiet")
    peer = measure(path, sys.executable, "-c", PEER, path)
    columns = ["estimate", "std_error"]
    found = pd.read_csv(f"from-{path}/statistics.csv", index_col=0)[columns]
    difference = (found / pd.read_csv("peer.csv", index_col=0)[columns] - 1).abs().to_numpy().max()
    figures = "".join(f"{s:9.2f}{cpu:8.2f}{peak:8.0f}" for s, cpu, peak in (own, peer))
    print(f"{path:14}{figures}{peer[0] / own[0]:9.1f}x{difference:12.1e}", flush=True)
    assert difference < 1e-9


def main() -> None:
    rows = int(float(os.environ.get("REGRESSION_ROWS", default_rows())))
    write_tables(rows)
    sides = "".join(f"{name:>9}{'CPU s':>8}{'MiB':>8}" for name in ("matfit s", "peer s"))
    print(f"{f'{rows} rows':14}{sides}{'speed-up':>10}{'difference':>12}", flush=True)
    compare("table.csv")
    if (BUILD / "lib/matfit/matfit-parquet").exists():
        compare("table.parquet")
    else:
        print("table.parquet: skipped, since matfit was built without Parquet")


main()
