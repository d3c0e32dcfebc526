"""Starting the command, and turning what it says into exceptions and warnings."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np


class MatfitError(Exception):
    """The command's message. `report` is that of the run, if it got as far as one."""

    def __init__(
        self, message: str, exit_code: int = 1, report: dict[str, Any] | None = None
    ) -> None:
        super().__init__(message)
        self.exit_code = exit_code
        self.report = report


class InputError(MatfitError, ValueError):
    """A bad spec, input or argument."""


class NoFitError(MatfitError, MemoryError):
    """The job does not fit. The message names the minimum."""


class SingularError(MatfitError, np.linalg.LinAlgError):
    """The matrix is singular or rank deficient."""


class StoppedError(MatfitError):
    """The run was stopped. With the same `output` and input files, the same call resumes."""


class MatfitWarning(RuntimeWarning):
    """One of the command's warnings."""


class Resources(TypedDict, total=False):
    """As the command's options. A size is bytes, or text such as "2G"."""

    mem: int | str | None
    cpus: int | None
    device: str | None
    gpus: int | str | None
    gpu_mem: int | str | None
    site: str | os.PathLike[str] | None
    scratch: str | os.PathLike[str] | None


def error_for(exit_code: int, message: str, report: dict[str, Any] | None = None) -> MatfitError:
    kinds = {2: InputError, 3: NoFitError, 4: SingularError, 75: StoppedError}
    if exit_code < 0:
        message = f"matfit was killed by signal {-exit_code}\n{message}"
    message = re.sub(r"^(matfit: )?(stdin:\d+:\d+: )?", "", message.strip())
    return kinds.get(exit_code, MatfitError)(message, exit_code, report)


def warn(message: str) -> None:
    """Warns at the line that called this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, MatfitWarning, stacklevel=level)


def pass_on_warnings(stderr: str) -> str:
    """Returns the lines that are not warnings."""
    rest = []
    for line in stderr.splitlines():
        if line.startswith("matfit: warning: "):
            warn(line.removeprefix("matfit: warning: "))
        else:
            rest.append(line)
    return "\n".join(rest)


def find_program() -> str:
    name = os.environ.get("MATFIT_PROGRAM", "matfit")
    path = shutil.which(name)
    if not path:
        raise MatfitError(f"cannot find the command {name}; put it on PATH, or set MATFIT_PROGRAM")
    return os.path.abspath(path)


def size_text(size: Any) -> str:
    """The command takes a bare number for megabytes."""
    return size if isinstance(size, str) else f"{int(size)}B"


def resource_options(resources: Mapping[str, Any]) -> list[str]:
    """All but scratch, which is a key of the spec."""
    words = []
    for key, value in resources.items():
        if key not in Resources.__annotations__:
            raise TypeError(f"unexpected keyword argument '{key}'")
        if value is None or key == "scratch":
            continue
        if key == "gpus" and value == 0:
            key, value = "device", "cpu"
        words.append(f"--{key.replace('_', '-')}={size_text(value) if 'mem' in key else value}")
    return words


def execute(
    words: Sequence[str], stdin: str = "", env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        words,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env={**os.environ, **(env or {})},
        encoding="utf-8",
        errors="surrogateescape",
    ) as process:
        try:
            stdout, stderr = process.communicate(stdin)
        except BaseException:
            # SIGKILL would leave its scratch behind, and lose the work since its checkpoint.
            process.terminate()
            process.wait()
            raise
    return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)


def output_of(words: Sequence[str], stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    done = execute(words, stdin, env)
    message = pass_on_warnings(done.stderr)
    if done.returncode:
        raise error_for(done.returncode, message)
    return done.stdout


def checked_report(text: str) -> dict[str, Any]:
    """Parses a final report, and raises its failure."""
    report: dict[str, Any] = json.loads(text)
    if report["exit_code"]:
        raise error_for(report["exit_code"], report["message"] or "", report)
    for message in report["warnings"]:
        warn(message)
    return report
