"""The memory promise, on seeded random jobs and caps, measured from outside.

Every run must have peak <= planned <= cap and planned <= 1.10 x peak + slack, and a job's result
must not depend on its cap. It needs matfit on PATH and MATFIT_BUILD, and works in this folder.
"""

import argparse
import ctypes
import json
import os
import random
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import problems
from problems import MIB, between

LARGE = 512 * MIB
AMPLE = 4096 * MIB
SLACK = {"cpu": {"host": 32 * MIB}, "gpu": {"host": 128 * MIB, "device": 256 * MIB}}
STAND_IN_SLACK = SLACK["gpu"] | {"device": 0}
# A sparse factorization's size is known less exactly, and pivoting may add to an LU's.
SPARSE_FACTOR = {"qr": 1.15, "lu": 1.3}
TOLERANCE = {"double": 1e-9, "single": 2e-3}
# More threads than cores take the memory that they would on a larger machine.
THREADS = [1, 1, 2, 2, 2, 3, 4, 8, 16]


class Card:
    """The memory in use on the first GPU, which must be ours alone."""

    def __init__(self):
        self.nvml = ctypes.CDLL("libnvidia-ml.so.1")
        self.handle = ctypes.c_void_p()
        assert not self.nvml.nvmlInit_v2()
        assert not self.nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(self.handle))
        self.idle = self.used()

    def used(self):
        total_free_used = (ctypes.c_ulonglong * 3)()
        assert not self.nvml.nvmlDeviceGetMemoryInfo(self.handle, total_free_used)
        return total_free_used[2]

    def peak_during(self, process):
        peak = self.idle
        while process.poll() is None:
            peak = max(peak, self.used())
            time.sleep(0.002)
        return peak - self.idle


def cuda_bytes(plan, space):
    lines = [line for line in plan["overheads"] if re.search("CUDA|NVML", line["name"])]
    return sum(line["bytes"] for line in lines if line["space"] == space)


class Trial:
    """One job, under a tight cap and an ample one."""

    def __init__(self, options, card, kind, seed):
        self.options, self.card, self.kind = options, card, kind
        self.name = self.case = f"{kind}-{seed}"
        self.spec = Path(self.name, "job.yaml")
        self.failures, self.peaks, self.had_two_blockings = [], [], False

    def expect(self, holds, what):
        if not holds:
            self.failures.append(f"FAILED {self.case}: {what}\n  {self.spec.read_text()}")

    def plan(self, flags):
        command = ["matfit", "plan", self.spec, "--here", "--json", *flags]
        return json.loads(subprocess.check_output(command))

    def expect_within(self, space, peak, planned, cap, slack, unused=0):
        """`unused` is the part of the plan that is for libraries which this run did not load."""
        most = self.factor * peak + slack
        figures = f"{space}: peak {peak / MIB:.1f}M, planned {(planned - unused) / MIB:.1f}M"
        figures += f" of at most {most / MIB:.1f}M"
        self.expect(planned <= cap, f"{figures}: over the cap")
        self.expect(0 < peak <= planned - unused, f"{figures}: unmeasured, or over the plan")
        self.expect(planned - unused <= most, f"{figures}: too much planned")
        return figures

    def run(self, flags, cap, gpu_cap):
        """Returns the chunks and the result, or None."""
        folder = self.spec.parent
        flags = [*flags, f"--mem={cap // MIB}M"] + [f"--gpu-mem={gpu_cap // MIB}M"] * bool(gpu_cap)
        self.case = " ".join([self.name, *flags])
        meter = [Path(os.environ["MATFIT_BUILD"], "test/peak_rss"), folder / "peak"]
        with (folder / "log").open("w") as log:
            command = [*meter, "matfit", "run", self.spec, *flags]
            env = os.environ | {"MATFIT_STAND_IN_PEAK": str(folder.resolve() / "device_peak")}
            process = subprocess.Popen(command, stdout=log, stderr=log, env=env)
            device_peak = self.card.peak_during(process) if self.card else 0
        self.expect(
            not process.wait(), f"exit {process.returncode}: {(folder / 'log').read_text()}"
        )
        if process.returncode:
            return None
        plan = json.loads((folder / "results/report.json").read_text())["plan"]
        peak, slack, unused = int((folder / "peak").read_text()), SLACK[self.options.device], {}
        if self.options.stand_in:
            # Its device memory is the host's, all of it touched, and it loads no CUDA.
            device_peak = int((folder / "device_peak").read_text())
            (folder / "device_peak").unlink()
            peak, slack = peak - device_peak, STAND_IN_SLACK
            unused = {space: cuda_bytes(plan, space) for space in slack}
        spaces = [("host", peak, plan["mem_bytes"], cap)]
        spaces += [("device", device_peak, plan["gpu_mem_bytes"], gpu_cap)] * bool(gpu_cap)
        line = "; ".join(
            self.expect_within(space, *figures, slack[space], unused.get(space, 0))
            for space, *figures in spaces
        )
        sys.stdout.write(f"{self.case}: {line}; {plan['chunks']} chunks\n")
        self.peaks.append(peak)
        result = np.load(next((folder / "results").glob("*.npy")))
        shutil.rmtree(folder / "results")
        return plan["chunks"], result

    def least_gpu_cap(self, flags):
        refusal = subprocess.run(
            ["matfit", "plan", self.spec, "--here", *flags, "--gpu-mem=1M"],
            capture_output=True,
            text=True,
            check=False,
        ).stderr
        size = refusal.split("needs at least ")[1].split()[0]
        return int(float(size[:-1]) * 1024 ** "BKMG".index(size[-1])) + MIB

    def caps(self, rng, flags, is_large):
        """Pairs of host and device caps: the minimum, or one above it, and plenty."""
        gpu_caps = [0, 0]
        plan = self.plan([*flags, f"--mem={AMPLE * self.options.scale**2 // MIB}M"])
        if self.options.device == "gpu":
            least = self.least_gpu_cap(flags)
            most = max(least, plan["gpu_mem_bytes"] + MIB)
            gpu_caps = [rng.choice([least, between(rng, least, most)]), most]
            flags = [*flags, f"--gpu-mem={gpu_caps[0] // MIB}M"]
        least, most = self.plan(flags)["min_mem_bytes"], plan["mem_bytes"]
        if is_large:
            least = max(least, min(LARGE + 64 * MIB, most))
        most = max(least, most)
        tight = rng.choice([least, between(rng, least, most)])
        return zip([tight, between(rng, most, 2 * most)], gpu_caps)

    def attempt(self):
        rng = random.Random(self.name)
        folder = self.spec.parent
        folder.mkdir()
        spec = getattr(problems, self.kind)(rng, folder, self.options.scale)
        self.spec.write_text(json.dumps(spec))
        self.factor = SPARSE_FACTOR[spec["job"]] if self.kind.startswith("sparse") else 1.10
        is_large = self.kind.startswith("large")
        threads = self.options.cpus or rng.choice(THREADS)
        flags = [f"--device={self.options.device}", f"--cpus={threads}"]
        try:
            caps = list(self.caps(rng, flags, is_large))
            tight = None if self.options.one_cap else self.run(flags, *caps.pop(0))
            ample = self.run(flags, *rng.choice(caps))
        except subprocess.CalledProcessError as error:
            self.expect(False, error)
            tight = ample = None
        if tight and ample:
            error = np.abs(tight[1] - ample[1]).max() / np.abs(ample[1]).max()
            self.expect(
                error <= TOLERANCE[spec.get("precision", "double")], f"differs by {error:.2g}"
            )
            self.had_two_blockings = tight[0] != ample[0]
        shutil.rmtree(folder)
        return self


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", metavar="KIND:COUNT", help="makers in problems.py")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--scale", type=int, default=1, help="of the matrices' sides")
    parser.add_argument("--device", choices=SLACK, default="cpu")
    parser.add_argument("--stand-in", action="store_true", help="the GPU is the tests' stand-in")
    parser.add_argument("--cpus", type=int, help="random by default")
    caps = parser.add_mutually_exclusive_group(required=True)
    caps.add_argument("--one-cap", action="store_true", help="run each job once")
    caps.add_argument(
        "--reblocked", type=int, help="the least number of jobs whose two caps give other chunks"
    )
    parser.add_argument("--workers", type=int, default=1, help="jobs to run at once")
    options = parser.parse_args()
    card = Card() if options.device == "gpu" and not options.stand_in else None
    trials = [
        Trial(options, card, kind, options.first_seed + seed)
        for kind, count in (word.split(":") for word in options.jobs)
        for seed in range(int(count))
    ]
    with ThreadPoolExecutor(options.workers) as pool:
        list(pool.map(Trial.attempt, trials))
    large = sum(max(trial.peaks, default=0) > LARGE for trial in trials)
    reblocked = sum(trial.had_two_blockings for trial in trials)
    print(f"{len(trials)} jobs, {large} over 512M, {reblocked} in two chunk sizes", flush=True)
    failures = [failure for trial in trials for failure in trial.failures]
    if reblocked < (options.reblocked or 0):
        failures.append(f"FAILED: fewer than {options.reblocked} jobs ran in two chunk sizes")
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()
