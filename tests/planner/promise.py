"""The memory promise, on seeded random jobs and caps, measured from outside.

Every run must have peak <= planned <= cap and planned <= 1.10 x peak + slack, and a job's result
must not depend on its cap. It needs matfit on PATH and MATFIT_BUILD, and works in this folder.
"""

import argparse
import ctypes
import json
import os
import random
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
HOST_SLACK = {"cpu": 32 * MIB, "gpu": 128 * MIB}
DEVICE_SLACK = 256 * MIB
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


class Trial:
    """One job, under a tight cap and an ample one."""

    def __init__(self, options, card, kind, seed):
        self.options, self.card, self.kind = options, card, kind
        self.name = self.case = f"{kind}-{seed}"
        self.spec = Path(self.name, "job.yaml")
        self.failures, self.peaks, self.was_cut_two_ways = [], [], False

    def expect(self, holds, what):
        if not holds:
            self.failures.append(f"FAILED {self.case}: {what}\n  {self.spec.read_text()}")

    def plan(self, flags):
        command = ["matfit", "plan", self.spec, "--here", "--json", *flags]
        return json.loads(subprocess.check_output(command))

    def expect_within(self, space, peak, planned, cap, slack):
        figures = f"{space}: peak {peak / MIB:.1f}M, planned {planned / MIB:.1f}M"
        figures += f" of at most {(self.factor * peak + slack) / MIB:.1f}M"
        self.expect(planned <= cap, f"{figures}: over the cap")
        # The stand-in's device memory is the host's, and it has no CUDA context.
        if not self.options.stand_in:
            self.expect(peak <= planned, f"{figures}: over the plan")
            self.expect(planned <= self.factor * peak + slack, f"{figures}: too much planned")
        return figures

    def run(self, flags, cap, gpu_cap):
        """Returns the chunks and the result, or None."""
        folder = self.spec.parent
        flags = [*flags, f"--mem={cap // MIB}M"] + [f"--gpu-mem={gpu_cap // MIB}M"] * bool(gpu_cap)
        self.case = " ".join([self.name, *flags])
        meter = [Path(os.environ["MATFIT_BUILD"], "test/peak_rss"), folder / "peak"]
        with (folder / "log").open("w") as log:
            command = [*meter, "matfit", "run", self.spec, *flags]
            process = subprocess.Popen(command, stdout=log, stderr=log)
            device_peak = self.card.peak_during(process) if self.card else 0
        self.expect(
            not process.wait(), f"exit {process.returncode}: {(folder / 'log').read_text()}"
        )
        if process.returncode:
            return None
        plan = json.loads((folder / "results/report.json").read_text())["plan"]
        peak, slack = int((folder / "peak").read_text()), HOST_SLACK[self.options.device]
        line = self.expect_within("host", peak, plan["mem_bytes"], cap, slack)
        if gpu_cap:
            planned = plan["gpu_mem_bytes"]
            line += "; " + self.expect_within("device", device_peak, planned, gpu_cap, DEVICE_SLACK)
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
            self.was_cut_two_ways = tight[0] != ample[0]
        shutil.rmtree(folder)
        return self


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", metavar="KIND:COUNT", help="makers in problems.py")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--scale", type=int, default=1, help="of the matrices' sides")
    parser.add_argument("--device", choices=HOST_SLACK, default="cpu")
    parser.add_argument("--stand-in", action="store_true", help="the GPU is the tests' stand-in")
    parser.add_argument("--cpus", type=int, help="random by default")
    parser.add_argument("--one-cap", action="store_true", help="run each job once")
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
    cut = sum(trial.was_cut_two_ways for trial in trials)
    print(f"{len(trials)} jobs, {large} over 512M, {cut} in two chunk sizes", flush=True)
    sys.exit("\n".join(failure for trial in trials for failure in trial.failures) or 0)


if __name__ == "__main__":
    main()
