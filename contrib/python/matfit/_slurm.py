"""Submitting a job, and waiting for it."""

from __future__ import annotations

import math
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _command
from ._inputs import PathLike, Spec, spec_arguments
from ._run import Result, review_of, spec_options

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._command import Resources

LONGEST_POLL_SECONDS = 30


class Job:
    """A submitted job. Its `log` ends with its report, so `Job(id, log)` finds it again."""

    def __init__(self, id: int, log: PathLike | None = None) -> None:
        self.id = id
        self.log = Path(log or f"slurm-{id}.out").absolute()
        self._staged: Path | None = None

    def __repr__(self) -> str:
        return f"Job({self.id}, {str(self.log)!r})"

    def done(self) -> bool:
        """Whether it has left the queue, however it ended."""
        words = ["squeue", "--noheader", "--all", "--format=%i", f"--jobs={self.id}"]
        # These would filter the list.
        unset = [f"--unset={name}" for name in os.environ if name.startswith("SQUEUE_")]
        found = _command.execute(["env", *unset, *words])
        if found.returncode and "Invalid job id" not in found.stderr:
            raise _command.error_for(1, found.stderr)
        return not found.stdout.strip()

    def wait(self, timeout: float | None = None) -> Result:
        """Waits, through any requeues, and raises the job's failure. At a timeout the job goes on."""
        start = time.monotonic()
        while not self.done():
            waited = time.monotonic() - start
            left = math.inf if timeout is None else timeout - waited
            if left <= 0:
                raise TimeoutError(f"job {self.id} has not ended after {timeout:g} s")
            time.sleep(min(max(waited / 5, 0.5), LONGEST_POLL_SECONDS, left))
        log = self.log.read_text(errors="replace") if self.log.exists() else ""
        reports = re.findall(r"^\{\n.*?^\}$", log, re.MULTILINE | re.DOTALL)
        if not reports:
            said = "\n".join(log.splitlines()[-5:]) or "it never started"
            raise _command.MatfitError(f"job {self.id} ended without a report: {said}")
        result = Result(_command.checked_report(reports[-1]))
        if self._staged:
            shutil.rmtree(self._staged, ignore_errors=True)
        return result

    def review(self) -> str:
        """Where its allocation went, as matfit-seff says it."""
        return review_of(str(self.id))

    def cancel(self) -> None:
        _command.output_of(["scancel", str(self.id)])


def slurm_options(resources: Mapping[str, Any]) -> list[str]:
    _command.resource_options(resources)
    mem, cpus, gpus = (resources.get(key) for key in ("mem", "cpus", "gpus"))
    words = [f"--cpus-per-task={cpus}"] if cpus else []
    if mem:
        words.append(f"--mem={mem if isinstance(mem, str) else math.ceil(mem / 2**20)}")
    if gpus:
        words.append(f"--gres=gpu:{gpus}")
    return words


def submit(
    spec: Spec,
    *,
    set: Mapping[str, Any] | None = None,
    output: PathLike | None = None,
    time: str | int | None = None,
    partition: str | None = None,
    options: Sequence[str] = (),
    **resources: Unpack[Resources],
) -> Job:
    """Submits a spec with `matfit sbatch`, which derives the resources that are left out.

    `options` go to sbatch. Arrays in a mapping are written in a new folder within the current one,
    which the nodes must see; `Job.wait` removes it when the job has succeeded.
    """
    for word in options:
        if re.match(r"-[ao]|--(array|output|wrap|clusters?)\b|-M", word):
            raise ValueError(f"{word}: submit follows one job by its log; use matfit sbatch")
    settings = dict(set or {})
    if resources.get("device") or resources.get("gpus") == 0:
        settings["resources.device"] = resources.get("device") or "cpu"
    if resources.get("gpu_mem"):
        settings["resources.gpu_mem"] = _command.size_text(resources["gpu_mem"])
    site = resources.get("site")
    env = {"MATFIT_SITE": os.path.abspath(site)} if site else {}
    program, here = _command.find_program(), Path.cwd()
    words = [
        *spec_options(settings, output, resources),
        *slurm_options(resources),
        *([f"--time={time}"] if time else []),
        *([f"--partition={partition}"] if partition else []),
        *options,
        "--parsable",
        f"--output={str(here).replace('%', '%%')}/slurm-%j.out",
        f"--wrap=exec {shlex.quote(program)} run --json",
    ]
    staged = Path(tempfile.mkdtemp(prefix="matfit-inputs-", dir=here))
    try:
        operand, text = spec_arguments(spec, staged)
        printed = _command.output_of([program, "sbatch", operand, *words], text, env)
    except BaseException:
        shutil.rmtree(staged)
        raise
    job = Job(int(printed.split(";")[0]))
    if any(staged.iterdir()):
        job._staged = staged
    else:
        staged.rmdir()
    return job
