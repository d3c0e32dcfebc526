"""Planning a job, and running it here."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.io

from . import _command
from ._inputs import PathLike, Spec, file_input, set_options, spec_arguments

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from ._command import Resources


class Folder:
    """A temporary folder that lasts as long as this object, in the process that made it."""

    def __init__(self, parent: PathLike | None) -> None:
        name = tempfile.mkdtemp(prefix="matfit-", dir=parent and os.path.expanduser(parent))
        self.path = Path(name).absolute()
        self.remove = weakref.finalize(self, self._remove, self.path, os.getpid())

    @staticmethod
    def _remove(path: Path, owner: int) -> None:
        if os.getpid() == owner:
            shutil.rmtree(path, ignore_errors=True)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *failure: object) -> None:
        self.remove()


class Result:
    """A finished run. `report` is its report.json, and `folder` holds its files."""

    def __init__(self, report: dict[str, Any], temporary: Folder | None = None) -> None:
        self.report = report
        self.folder = Path(report["output"])
        self._temporary = temporary

    def __getitem__(self, key: str) -> Any:
        """A field of the report's `result`, such as "correct_digits"."""
        return self.report["result"][key]

    def load(self, name: str = "solution") -> NDArray[Any]:
        """One of the result's arrays: solution, coefficients, probabilities, ..."""
        file = next((file for file in self["files"] if Path(file).stem == name), None)
        if file is None:
            raise KeyError(f"no {name} among {', '.join(self['files'])}")
        path = self.folder / file
        if path.suffix == ".npy":
            return np.load(path)
        if path.suffix == ".mtx":
            return scipy.io.mmread(path)
        return np.genfromtxt(path, None, comments=None, delimiter=",", encoding="utf-8")

    def review(self) -> str:
        """Where its time and memory went."""
        return review_of(str(self.folder))


def review_of(subject: str) -> str:
    folder = Path(_command.find_program()).resolve().parent
    return _command.output_of([str(folder / "matfit-seff"), subject])


def own_memory() -> int:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE")


def spec_options(
    settings: Mapping[str, Any] | None, output: PathLike | None, resources: Mapping[str, Any]
) -> list[str]:
    paths = {"output.dir": output, "resources.scratch": resources.get("scratch")}
    given = {key: Path(path) for key, path in paths.items() if path is not None}
    return set_options({**(settings or {}), **given})


def plan(
    spec: Spec,
    A: Any = None,
    B: Any = None,
    *,
    shape: tuple[int, int] | None = None,
    nnz: int | None = None,
    dtype: Any = None,
    classes: int | None = None,
    set: Mapping[str, Any] | None = None,
    **resources: Unpack[Resources],
) -> dict[str, Any]:
    """What a job needs, as `matfit plan --json` gives it.

    `spec` is a file or a mapping; or "lu", "qr" or "multilogreg", with the inputs or their `shape`.
    """
    words = [*spec_options(set, None, resources), *_command.resource_options(resources)]
    is_name = spec in ("lu", "qr", "multilogreg")
    if is_name == (A is None and shape is None):
        raise TypeError("give a spec alone, or a job's name with a matrix or a shape")
    with Folder(resources.get("scratch")) as folder:
        if shape is not None:
            type_name = None if dtype is None else np.dtype(dtype).name
            keys = dict(rows=shape[0], cols=shape[1], nnz=nnz, dtype=type_name, classes=classes)
            words += [f"{key}={value}" for key, value in keys.items() if value is not None]
            operand, text = str(spec), ""
        else:
            if spec == "multilogreg":
                spec = {"job": spec, "inputs": {"X": shape_of(A), "Y": literal(B)}}
            elif is_name:
                spec = {"job": spec, "inputs": {"A": shape_of(A), "B": shape_of(B)}}
            operand, text = spec_arguments(spec, folder)
        command = [_command.find_program(), "plan", operand, "--json", *words]
        found: dict[str, Any] = json.loads(_command.output_of(command, text))
    return found


def literal(value: Any) -> Any:
    """An argument as a spec's input: a path means just what it says."""
    return file_input(value) or value


def shape_of(value: Any) -> Any:
    """A plan needs none of a dense array's values."""
    if not isinstance(value, np.ndarray) or value.ndim != 2 or value.dtype.kind not in "fc":
        return literal(value)
    keys = {"rows": value.shape[0], "cols": value.shape[1], "dtype": value.dtype.name}
    return {**keys, "order": "F" if np.isfortran(value) else "C"}


def run(
    spec: Spec,
    *,
    set: Mapping[str, Any] | None = None,
    output: PathLike | None = None,
    **resources: Unpack[Resources],
) -> Result:
    """Runs a spec: a file, or a mapping whose inputs may also be arrays.

    A mapping with no output writes to a temporary folder, which lasts as long as the result.
    """
    options = _command.resource_options(resources)
    scratch, temporary = resources.get("scratch"), None
    if isinstance(spec, Mapping):
        if output is None and "output.dir" not in (set or {}) and not names_output(spec):
            temporary = Folder(scratch)
            output = temporary.path
        # A Slurm job's memory must hold this process too.
        if "SLURM_JOB_ID" in os.environ and not resources.get("mem") and "resources" not in spec:
            set = {"resources.reserve.mem": _command.size_text(own_memory()), **(set or {})}
    options += spec_options(set, output, resources)
    try:
        with Folder(scratch) as folder:
            operand, text = spec_arguments(spec, folder)
            command = [_command.find_program(), "run", operand, "--json", "--quiet", *options]
            done = _command.execute(command, text)
        # Messages call an array by its key, since its file is gone.
        printed = re.sub(re.escape(str(folder)) + r"/(\w+)\.(np[yz]|csv)", r"\1", done.stdout)
        report = _command.checked_report(printed) if printed.endswith("}\n") else None
        if done.returncode or report is None:
            raise _command.error_for(done.returncode, done.stderr)
    except BaseException:
        if temporary:
            temporary.remove()
        raise
    return Result(report, temporary)


def names_output(spec: Mapping[str, Any]) -> bool:
    output = spec.get("output")
    return "dir" in output if isinstance(output, Mapping) else output is not None


def linear_spec(job: str, A: Any, B: Any, precision: str, **params: Any) -> dict[str, Any]:
    return {
        "job": job,
        "inputs": {"A": literal(A), "B": literal(B)},
        "params": {key: value for key, value in params.items() if value is not None},
        "precision": precision,
    }


def solve(
    A: Any,
    B: Any,
    *,
    precision: str = "double",
    set: Mapping[str, Any] | None = None,
    output: PathLike | None = None,
    **resources: Unpack[Resources],
) -> NDArray[Any]:
    """X with A X = B, for a square A."""
    if B is None:
        raise TypeError("B is None; to keep the factors alone, use factorize")
    return run(linear_spec("lu", A, B, precision), set=set, output=output, **resources).load()
