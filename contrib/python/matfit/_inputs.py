"""From Python's paths, arrays and data frames to a spec's inputs."""

from __future__ import annotations

import csv
import io
import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Union

import numpy as np
import scipy.sparse

PathLike = Union[str, "os.PathLike[str]"]
Spec = Union[PathLike, Mapping[str, Any]]


def is_path(value: Any) -> bool:
    return isinstance(value, (str, os.PathLike))


def is_paths(value: Any) -> bool:
    return isinstance(value, (list, tuple)) and bool(value) and all(map(is_path, value))


def is_frame(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def literal_path(path: PathLike) -> str:
    """In a spec, % begins a substitution."""
    return os.path.abspath(os.path.expanduser(path)).replace("%", "%%")


def file_input(value: Any) -> dict[str, Any] | None:
    """The keys of an input that is already in files; None for one in memory."""
    if is_path(value):
        return {"path": literal_path(value)}
    if is_paths(value):
        return {"path": [literal_path(part) for part in value]}
    return dict(value) if isinstance(value, Mapping) else None


def plain_array(name: str, value: Any) -> Any:
    if np.ma.is_masked(value):
        raise ValueError(f"inputs.{name} has masked values")
    array = np.asarray(value)
    if array.dtype != object:
        return array
    # Pandas's nullable numbers, words, and Python's long integers arrive as objects.
    cells = array.ravel().tolist()
    if all(isinstance(cell, str) for cell in cells):
        return array.astype(str)
    try:
        return array.astype(complex if any(isinstance(cell, complex) for cell in cells) else float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"inputs.{name} holds a missing value, or mixes types: {error}") from None


def write_csv(frame: Any, path: Path | None, header: Any) -> Any:
    # The shortest text of a float32 is another number as a double.
    narrow = {name: "float64" for name, dtype in frame.dtypes.items() if dtype.kind == "f"}
    return frame.astype(narrow).to_csv(
        path, index=False, header=header, quoting=csv.QUOTE_NONNUMERIC
    )


def categories_in_use(column: Any) -> list[str]:
    """Those of a pandas Categorical, in its order, as the command reads them from a table."""
    text = write_csv(column.drop_duplicates().sort_values().to_frame(), None, False)
    cells = (row[0].strip().replace("\n", " ") for row in csv.reader(io.StringIO(text)) if row)
    return list(dict.fromkeys(cell for cell in cells if cell))


def write_table(frame: Any, path: Path) -> dict[str, Any]:
    write_csv(frame, path, [str(name) for name in frame.columns])
    keys = {"header": True, "delimiter": "comma", "decimal": "point", "comments": False}
    return {"path": literal_path(path), **keys}


def stage(name: str, value: Any, folder: Path) -> dict[str, Any]:
    """The keys of inputs.NAME. What is in memory is first written in `folder`.

    A mapping's `path` may be in memory too. A data frame is then a table, with its columns' names.
    """
    keys = file_input(value)
    if keys is not None:
        held = keys.get("path")
        if held is None or is_path(held) or is_paths(held):
            return keys
        del keys["path"]
        if is_frame(held):
            return {**write_table(held, folder / f"{name}.csv"), **keys}
        return {**stage(name, held, folder), **keys}
    if scipy.sparse.issparse(value):
        path = folder / f"{name}.npz"
        stored = value if value.format in ("csr", "csc", "coo") else value.tocsr()
        scipy.sparse.save_npz(path, stored, compressed=False)
    else:
        path = folder / f"{name}.npy"
        np.save(path, plain_array(name, value))
    return {"path": literal_path(path)}


def json_text(value: Any) -> str:
    """JSON is YAML, but for the surrogate pairs of its ASCII form."""

    def convert(other: Any) -> Any:
        if isinstance(other, os.PathLike):
            return literal_path(other)
        if isinstance(other, (np.generic, np.ndarray)):
            return other.tolist()
        return dict(other) if isinstance(other, Mapping) else list(other)

    return json.dumps(value, ensure_ascii=False, default=convert)


def spec_arguments(spec: Spec, folder: Path) -> tuple[str, str]:
    """The command's operand and its stdin. A string in a mapping is as in a spec's file."""
    if not isinstance(spec, Mapping):
        return os.path.abspath(os.path.expanduser(spec)), ""
    inputs = {
        name: value if is_path(value) or is_paths(value) else stage(name, value, folder)
        for name, value in spec.get("inputs", {}).items()
        if value is not None
    }
    return "-", json_text({**spec, "inputs": inputs})


def set_options(settings: Mapping[str, Any]) -> list[str]:
    return [f"--set={key}={json_text(value)}" for key, value in settings.items()]
