"""Makes the Nth allocation, read, write or GPU operation of each job fail, for every N.

Each run must give the right answer, or exit 1 with a message and leave the earlier result alone.
"""

import argparse
import hashlib
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
from cases import CASES, Job

# Regular expressions.
ARENA_MESSAGE = "cannot allocate"
HEAP_MESSAGE = "Cannot allocate memory|^matfit: out of memory$"
MESSAGES = {
    "allocate": f"{ARENA_MESSAGE}|{HEAP_MESSAGE}",
    "read-error": "Input/output error",
    "disk-full": "No space left on device|disk full",
    "device-error": "launch failure",
    "corrupt-write": "damaged",
}
PROGRAM = Path(shutil.which("matfit")).parents[1] / "test/matfit-heap-faults"
HARMLESS = ["short-read:1+", "no-direct-io:1+", "no-flock:1+"]


def digest(paths):
    return [hashlib.md5(path.read_bytes()).digest() for path in paths if path.is_file()]


class Sweep:
    def __init__(self, job, setting, growth):
        self.job, self.setting, self.growth = job, setting, growth
        job.forget()
        self.answer = job.answer(setting)
        self.bytes = np.fromfile(job.result, np.uint8)

    def events(self, kind):
        # A run makes few allocations, and long steps would skip most of them.
        growth = min(self.growth, 1.1) if kind == "allocate" else self.growth
        event = 1
        while True:
            yield event
            event = max(event + 1, int(event * growth))

    def expect_undamaged(self):
        # The flipped bits are far below any tolerance, so compare bytes. One may differ: that of
        # the result's own write, which nothing reads back.
        written = np.fromfile(self.job.result, np.uint8)
        if np.count_nonzero(written != self.bytes) > 1:
            # MUMPS's own files have no checksums; refinement against the input repairs them.
            assert self.job.name == "sparse-lu", "the damage reached the result"
            # Its helper counts writes apart, so the result's header may be struck in the same run.
            values = written[-self.answer.nbytes :].view(self.answer.dtype)
            assert np.abs(values - self.answer.ravel()).max() < 1e-9 * np.abs(self.answer).max()

    def inject(self, fault):
        """Returns whether the run failed."""
        job, kind = self.job, fault.split(":")[0]
        results = [job.result, *job.out.glob("factors/*")]
        earlier, earlier_report = digest(results), job.report()
        status, messages = job.run(self.setting, MATFIT_FAULT=fault)
        try:
            if status:
                assert status == 1 and re.search(MESSAGES[kind], messages), "an unclear failure"
                # Only the heap can fail before the run knows its output folder.
                on_heap = kind == "allocate" and not re.search(ARENA_MESSAGE, messages)
                unopened = on_heap and job.report() == earlier_report
                assert unopened or job.report()["status"] == "failed"
                assert digest(results) == earlier, "the earlier result changed"
            elif kind == "corrupt-write":
                self.expect_undamaged()
            else:
                job.expect_answer(self.answer)
            job.expect_tidy()
        except AssertionError as error:
            where = f"{job.name} {' '.join(job.settings[self.setting])}, MATFIT_FAULT={fault}"
            raise AssertionError(f"{where}: exit {status}: {messages}") from error
        return status != 0

    def fail_each(self, kind):
        """Returns the events tried, which end where the job's do."""
        tried = []
        for event in self.events(kind):
            if not self.inject(f"{kind}:{event}") and not self.inject(f"{kind}:{event}+"):
                break
            tried.append(event)
        assert tried, f"{self.job.name}: {kind} never struck"
        return tried

    def run(self, kinds):
        counts = {kind: self.fail_each(kind) for kind in kinds}
        if "disk-full" in counts:
            counts["corrupt-write"] = counts["disk-full"]
            for event in counts["corrupt-write"]:
                self.inject(f"corrupt-write:{event}")
            for fault in HARMLESS:
                assert not self.inject(fault)
        summary = ", ".join(f"{len(tried)} {kind}" for kind, tried in counts.items())
        print(f"{self.job.name}, {self.setting}: {summary}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--growth", type=float, default=1, help="from one N to the next")
    parser.add_argument("cases", nargs="*", default=list(CASES))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.cases:
            job = Job(name, folder, PROGRAM)
            inputs = digest(sorted(job.folder.iterdir()))
            Sweep(job, "tight", arguments.growth).run(["allocate", "read-error", "disk-full"])
            if "gpu" in job.settings:
                Sweep(job, "gpu", arguments.growth).run(["allocate", "device-error"])
            assert digest(sorted(job.folder.iterdir())) == inputs, "an input changed"


main()
