"""A MultiLogReg pass on the GPU, with X on the card. Arguments choose among: sparse, dense."""

import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import multilogreg_common as common
import numpy as np
import torch

SCALE = float(os.environ.get("MATFIT_BENCH_SCALE", "1"))


def median_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(6):
        torch.cuda.synchronize()
        began = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    return float(np.median(times[1:]))


def copy_rate() -> float:
    data = torch.rand(1 << 28, device="cuda")
    other = torch.empty_like(data)
    return float(2 * data.nbytes / median_seconds(lambda: other.copy_(data)))


def loss_and_gradient(matrix: Any, transposed: Any, weights: Any, labels: Any) -> Any:
    logs = torch.log_softmax(matrix @ weights, dim=1)
    loss = -logs.gather(1, labels).sum()
    residuals = logs.exp_().scatter_add_(1, labels, torch.full_like(labels, -1, dtype=logs.dtype))
    return loss, transposed @ residuals


def random_rows(rows: int) -> tuple[Any, Any]:
    """A matrix of the generator's shape and distribution, and its transpose."""
    gaps = torch.empty(int(1.05 * rows * common.FEATURES * common.DENSITY), device="cuda")
    cells = gaps.geometric_(common.DENSITY).long().cumsum(0) - 1
    cells = cells[cells < rows * common.FEATURES]
    values = torch.rand(len(cells), dtype=torch.float64, device="cuda") * 4 + 1

    def compress(lines: Any, places: Any, entries: Any, size: tuple[int, int]) -> Any:
        starts = torch.searchsorted(lines, torch.arange(size[0] + 1, device="cuda"))
        return torch.sparse_csr_tensor(starts.int(), places.int(), entries, size=size)

    row, col = cells // common.FEATURES, cells % common.FEATURES
    order = col.argsort(stable=True)
    return (
        compress(row, col, values, (rows, common.FEATURES)),
        compress(col[order], row[order], values[order], (common.FEATURES, rows)),
    )


def many_classes(folder: Path) -> None:
    rows = int(1e7 * SCALE)
    matrix, transposed = random_rows(rows)
    weights = torch.from_numpy(common.true_weights()).cuda()
    labels = torch.randint(common.CLASSES, (rows, 1), device="cuda")
    torch.cuda.reset_peak_memory_stats()
    peer_seconds = median_seconds(lambda: loss_and_gradient(matrix, transposed, weights, labels))
    peer_bytes = torch.cuda.max_memory_allocated()
    shape = {"cols": common.FEATURES, "classes": common.CLASSES, "density": common.DENSITY}
    inputs = {"X": {"generate": "classes", "rows": rows, **shape}}
    params = {"icpt": 1, "reg": common.REG, "tol": 0, "moi": 30}
    ours = common.run_matfit(folder, inputs, params, "--device", "gpu", "--mem", "4G")
    seconds = ours["result"]["seconds_per_pass"]
    common.show_heading("PyTorch")
    work = f"a pass, {rows} rows"
    common.show(work, seconds, peer_seconds, ours["plan"]["gpu_mem_bytes"], peer_bytes)
    floor = (12 * matrix.values().numel() + 2 * 8 * rows * common.CLASSES) / copy_rate()
    print(f"  {seconds / floor:.1f}x the time to read X, and to write and read the residuals")
    print(f"  start to exit {ours['seconds']:.1f} s, predicted {ours['plan']['seconds']:.1f} s")


def dense(folder: Path) -> None:
    rows = int(2e6 * SCALE)
    matrix = torch.rand(rows, common.DENSE_FEATURES, dtype=torch.float64, device="cuda")
    weights = torch.rand_like(matrix[: common.DENSE_FEATURES, : common.DENSE_CLASSES])
    torch.cuda.reset_peak_memory_stats()
    peer_seconds = median_seconds(lambda: matrix.t() @ (matrix @ weights))
    params = {"icpt": 1, "tol": 0, "moi": 60}
    options = ("--device", "gpu", "--mem", "4G")
    ours = common.run_matfit(folder, common.dense_inputs(rows), params, *options)
    common.show_heading("two gemms")
    peaks = ours["plan"]["gpu_mem_bytes"], torch.cuda.max_memory_allocated()
    common.show(
        f"a dense pass, {rows} rows", ours["result"]["seconds_per_pass"], peer_seconds, *peaks
    )
    print(f"  start to exit {ours['seconds']:.1f} s, predicted {ours['plan']['seconds']:.1f} s")


warnings.simplefilter("ignore")
print(f"{torch.cuda.get_device_name()}; memory is the card's, and matfit's includes its context")
for chosen in sys.argv[1:] or ("sparse", "dense"):
    with tempfile.TemporaryDirectory() as name:
        {"sparse": many_classes, "dense": dense}[chosen](Path(name))
    torch.cuda.empty_cache()
