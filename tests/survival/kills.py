"""Kills jobs at seeded random moments, resumes them, and compares with the uninterrupted run.

Every boundary saves a checkpoint here, and the saves are counted from outside. So a resumed run
that passes more boundaries than the killed one had left has repeated more than one interval.
"""

import argparse
import ctypes
import os
import random
import signal
import subprocess
import tempfile
import time

from cases import CASES, Job

SAVE_ALWAYS = {"MATFIT_CHECKPOINT_SECONDS": "0"}
IN_MOVED_FROM, IN_MOVED_TO = 0x40, 0x80
libc = ctypes.CDLL(None)


def watch_saves(job):
    folder = job.out / ".matfit" / "checkpoint"
    folder.mkdir(parents=True)
    watcher = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    # With both halves of each rename, the kernel has no equal events in a row to merge.
    assert libc.inotify_add_watch(watcher, bytes(folder), IN_MOVED_FROM | IN_MOVED_TO) >= 0
    return watcher


def count_saves(watcher):
    with open(watcher, "rb") as events:
        return (events.read() or b"").count(b"state\0")


def history(job):
    return job.report()["result"].get("checkpoints", {"saves": 0, "resumed_at": None})


class Reference:
    def __init__(self, job, setting):
        job.forget()
        began = time.monotonic()
        self.answer = job.answer(setting, **SAVE_ALWAYS)
        self.seconds = time.monotonic() - began
        self.saves = history(job)["saves"]


def kill_after(job, setting, seconds, whole_group):
    """Returns how many checkpoints the job had saved, or None if it had finished."""
    job.forget()
    watcher = watch_saves(job)
    with job.start(setting, **SAVE_ALWAYS) as process:
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            (os.killpg if whole_group else os.kill)(process.pid, signal.SIGKILL)
        # The pipe closes once the job's children have ended too.
        messages = process.communicate(timeout=60)[1]
    assert process.returncode in (0, -signal.SIGKILL), messages
    saves = count_saves(watcher)
    done = (job.out / "report.json").exists() and job.report()["status"] == "done"
    return None if done else saves


def trial(job, references, dice):
    first = dice.choice(list(job.settings))
    second = dice.choice([first, dice.choice(list(job.settings))])
    reference = references[job.name, first]
    seconds, whole_group = dice.random() * reference.seconds, dice.random() < 0.5
    while (saves := kill_after(job, first, seconds, whole_group)) is None:
        seconds *= 0.8
    print(
        f"{job.name}: killed {first} at {seconds:.3f} s, after {saves} of {reference.saves}",
        f"saves; resuming {second}",
        flush=True,
    )
    if job.result.exists():
        job.expect_answer(reference.answer)

    status, messages = job.run(second, **SAVE_ALWAYS)
    assert status == 0, messages
    job.expect_answer(reference.answer)
    job.expect_tidy()
    if second != first and "starting over: " in messages:
        print(" ", messages.strip())
        return "started over, and said why"
    assert not messages, messages
    resumed = history(job)
    assert (resumed["resumed_at"] is not None) == (saves > 0), resumed
    if second == first:
        assert saves + resumed["saves"] <= reference.saves, f"work was repeated: {resumed}"
    return "resumed" if saves else "had no checkpoint yet"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    arguments = parser.parse_args()
    dice = random.Random(arguments.seed)
    with tempfile.TemporaryDirectory() as folder:
        jobs = [Job(name, folder) for name in arguments.cases]
        references = {
            (job.name, setting): Reference(job, setting) for job in jobs for setting in job.settings
        }
        outcomes = [trial(jobs[i % len(jobs)], references, dice) for i in range(arguments.kills)]
    counts = ", ".join(f"{outcomes.count(kind)} {kind}" for kind in sorted(set(outcomes)))
    print(f"{len(outcomes)} kills, every result right: {counts}")


main()
