"""parse.py BUILD FOLDER MEGABYTES: text ingest beside NumPy, scikit-learn, SciPy and the disk."""

import gzip
import io
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.io
from sklearn.datasets import load_svmlight_file

BUILD, FOLDER, SMALL_BYTES = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) * 10**6
CORES = len(os.sched_getaffinity(0))
RANDOM = np.random.default_rng(1)


@dataclass
class Case:
    name: str
    block: bytes  # repeated to make a file
    peer: Callable[[io.BytesIO], object]
    head: Callable[[int], bytes] = lambda lines: b""
    compressed: bool = False


def table(values: np.ndarray, spelling: str) -> bytes:
    text = io.BytesIO()
    np.savetxt(text, values, fmt=spelling, delimiter=",")
    return text.getvalue()


def libsvm_rows() -> bytes:
    columns = np.cumsum(RANDOM.integers(1, 100, (20_000, 20)), axis=1)
    return "".join(
        f"{row[0] % 9} " + " ".join(f"{column}:{RANDOM.random():.6g}" for column in row) + "\n"
        for row in columns.tolist()
    ).encode()


def cases() -> list[Case]:
    def load_table(text: io.BytesIO) -> object:
        return np.loadtxt(text, delimiter=",")

    def banner(lines: int) -> bytes:
        return b"%%%%MatrixMarket matrix coordinate real general\n1000000 1000000 %d\n" % lines

    reals = RANDOM.normal(size=(10_000, 50))
    entries = np.column_stack([RANDOM.integers(1, 10**6, (200_000, 2)), reals.ravel()[:200_000]])
    return [
        Case("CSV, 17 digits", table(reals, "%.17g"), load_table),
        Case("CSV, 6 digits", table(reals, "%.6g"), load_table),
        Case("CSV, 0 to 255", table(RANDOM.integers(0, 256, reals.shape), "%d"), load_table),
        Case("CSV, gzip", table(reals, "%.6g"), load_table, compressed=True),
        Case("LIBSVM", libsvm_rows(), load_svmlight_file),
        Case("mtx, unsorted", table(entries, "%d %d %.16g"), scipy.io.mmread, banner),
    ]


def write_file(case: Case, text_bytes: int) -> float:
    """Returns the megabytes of text."""
    repeats = max(1, round(text_bytes / len(case.block)))
    stored = gzip.compress(case.block, 1) if case.compressed else case.block
    with open(FOLDER / "input", "wb") as file:
        file.write(case.head(repeats * case.block.count(b"\n")))
        for _ in range(repeats):
            file.write(stored)
        file.flush()
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return repeats * len(case.block) / 1e6


def ingest(threads: int) -> list[float]:
    """Seconds of the probe, wall and CPU seconds of ingest, and the peak in MiB."""
    spec, peak = FOLDER / "job.yaml", FOLDER / "peak"
    spec.write_text(json.dumps({"job": "qr", "inputs": {"A": "input"}}))
    command = [
        BUILD / "test/peak_rss",
        peak,
        BUILD / "bench/time_ingest",
        spec,
        str(threads),
        FOLDER,
    ]
    times = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout
    return [*map(float, times.split()), int(peak.read_text()) / 2**20]


def disk_seconds() -> float:
    start = time.perf_counter()
    command = [
        "dd",
        f"if={FOLDER / 'input'}",
        "of=/dev/null",
        "bs=8M",
        "iflag=direct",
        "status=none",
    ]
    subprocess.run(command, check=True)
    return time.perf_counter() - start


def peer_rate(case: Case) -> float:
    text = case.head(case.block.count(b"\n")) + case.block
    packed = gzip.compress(text, 1)
    start = time.process_time()
    case.peer(io.BytesIO(gzip.decompress(packed) if case.compressed else text))
    return len(text) / 1e6 / (time.process_time() - start)


def main() -> None:
    print(
        f"Files of {SMALL_BYTES // 10**5} MB, from disk into scratch; 'growth' is from a tenth of that."
    )
    print(
        f"{'':15}{'MB/s a core':>12}{'vs peer':>9}{'MB/s, 1 thr':>13}{f'{CORES} threads':>11}"
        f"{'of the disk':>13}{'time growth':>13}{'peak MiB':>10}{'probe s':>9}{'MiB':>5}"
    )
    for case in cases():
        small_size = write_file(case, SMALL_BYTES)
        _, _, small_cpu, small_peak = ingest(1)
        size = write_file(case, 10 * SMALL_BYTES)
        _, wall, cpu, peak = ingest(1)
        parallel_wall = ingest(CORES)[1]
        probe, _, _, probe_peak = ingest(0)
        growth = 10 * (cpu / size) / (small_cpu / small_size)
        print(
            f"{case.name:15}{size / cpu:12.0f}{size / cpu / peer_rate(case):8.1f}x{size / wall:13.0f}"
            f"{wall / parallel_wall:10.2f}x{disk_seconds() / parallel_wall:13.2f}{growth:12.1f}x"
            f"{f'{small_peak:.0f}, {peak:.0f}':>10}{probe:9.2f}{probe_peak:5.0f}",
            flush=True,
        )


main()
