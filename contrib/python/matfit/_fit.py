"""Least squares and regression."""

from __future__ import annotations

import csv
import json
import re
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._command import InputError, MatfitError
from ._inputs import PathLike, categories_in_use, file_input, is_frame
from ._run import Result, linear_spec, literal, run

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from ._command import Resources

FIGURES = ("estimate", "std_error", "t", "p")
# A larger frame of plain numbers goes as an array, since pandas writes text slowly.
MOST_TEXT_CELLS = 100_000
# A spec has 64K. Past this much, only the baselines of a frame's categories are passed on.
MOST_LEVEL_BYTES = 40_000


class Fit(Result):
    """Estimates `x`, and in the same shape `std_error`, `t` and `p`, which are NaN where there are
    none. `names` has one for each row of them; the intercept comes last."""

    def __init__(
        self, result: Result, features: list[Any] | None, resources: Mapping[str, Any]
    ) -> None:
        super().__init__(result.report, result._temporary)
        self._features, self._resources = features, resources
        self.x = self.load()
        if features:
            self._name_model(features)
        self.r_squared: float | list[float] | None = self.report["result"].get("r_squared")
        plan = self.report["plan"]
        self.rank: int = self.report["result"].get("rank", min(plan["rows"], plan["cols"]))
        rows = []
        if "statistics.csv" in self["files"]:
            with open(self.folder / "statistics.csv", encoding="utf-8", errors="replace") as file:
                rows = list(csv.DictReader(file))
        count = len(self.x)
        self.names = [unguarded(row["name"]) for row in rows[:count]]
        self.names = self.names or [f"x{place + 1}" for place in range(count)]
        self.names[: len(features or ())] = map(str, features or ())
        self.targets = [unguarded(row["target"]) for row in rows[::count] if "target" in row]
        self.std_error, self.t, self.p = (self._figures(rows, key) for key in FIGURES[1:])

    def _name_model(self, features: list[Any]) -> None:
        """The command saw an array, but is to match a file's columns by name."""
        count = len(features)
        model = {"version": 1, "job": "qr", "features": count, "intercept": len(self.x) > count}
        model["input"] = {"width": count, "columns": [str(name).strip() for name in features]}
        (self.folder / "model.json").write_text(json.dumps(model))

    def _figures(self, rows: list[dict[str, str]], key: str) -> NDArray[Any]:
        values = np.array([float(row[key] or "nan") for row in rows] or [np.nan] * self.x.size)
        return values.reshape(self.x.shape, order="F")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.x, dtype)

    def _table(self) -> tuple[list[tuple[str, str]], NDArray[Any]]:
        targets = self.targets or [f"y{i + 1}" for i in range(self.x.size // len(self.x))]
        columns = [values.ravel("F") for values in (self.x, self.std_error, self.t, self.p)]
        return [(target, name) for target in targets for name in self.names], np.stack(columns, 1)

    def to_frame(self) -> Any:
        """The table for pandas, indexed by name, or by target and name if there are several."""
        import pandas

        labels, values = self._table()
        index = pandas.MultiIndex.from_tuples(labels, names=["target", "name"])
        frame = pandas.DataFrame(values, index, list(FIGURES))
        return frame if len(labels) > len(self.names) else frame.droplevel("target")

    def __repr__(self) -> str:
        labels, values = self._table()
        several = len(labels) > len(self.names)
        names = [f"{target}: {name}" if several else name for target, name in labels]
        width = max(map(len, names))
        lines = [" " * width + "".join(f" {key:>12}" for key in FIGURES)]
        for name, row in zip(names, values):
            lines.append(name.ljust(width) + "".join(f" {value:>12.6g}" for value in row))
        if self.r_squared is not None:
            shares = np.atleast_1d(np.array(self.r_squared, float))
            lines.append("r_squared " + " ".join(f"{share:.6g}" for share in shares))
        return "\n".join(lines)

    def predict(self, A: Any) -> NDArray[Any]:
        """For new rows. A table's columns are matched by name."""
        A = series_as_frame(A)
        if is_frame(A):
            A = A[self._features] if self._features else {"path": A}
        inputs = {"A": literal(A), "coefficients": self.folder}
        return run({"job": "qr", "inputs": inputs}, **self._resources).load("predictions")


def unguarded(name: str) -> str:
    """statistics.csv puts a ' before what a spreadsheet would take for a formula."""
    return name[1:] if name[:2] in ("'=", "'+", "'-", "'@") else name


def with_names(message: str, names: list[Any]) -> str:
    """The command knows the columns of an array only by number."""

    def name(number: re.Match[str]) -> str:
        return f"{number[0]} ({names[int(number[0]) - 1]})"

    return re.sub(r"columns? \d+(, \d+\b)*", lambda run: re.sub(r"\d+", name, run[0]), message)


def series_as_frame(value: Any) -> Any:
    is_named = hasattr(value, "to_frame") and getattr(value, "name", None) is not None
    return value.to_frame() if is_named else value


def listed(columns: Any) -> list[Any]:
    if columns is None:
        return []
    return [columns] if isinstance(columns, (str, int, np.integer)) else list(columns)


def holds_words(column: Any) -> bool:
    return sys.modules["pandas"].api.types.infer_dtype(column) in ("string", "categorical")


def features_of(frame: Any, keys: Mapping[str, Any]) -> list[Any]:
    if not frame.columns.is_unique:
        raise ValueError("the frame has two columns of one name")
    roles = ("target", "weights", "ignore", "columns", "categorical", "levels")
    for name in (name for role in roles for name in listed(keys.get(role))):
        if name not in frame.columns:
            raise KeyError(f"the frame has no column {name!r}")
    others = [name for role in roles[:3] for name in listed(keys.get(role))]
    features = [name for name in listed(keys.get("columns", frame.columns)) if name not in others]
    if not features:
        raise ValueError("the frame has no columns left to fit by")
    return features


def level_orders(frame: Any, names: list[Any], given: Mapping[Any, Any]) -> dict[Any, Any]:
    typed = [name for name in names if frame[name].dtype.name == "category"]
    orders = {name: categories_in_use(frame[name]) for name in typed}
    if len(repr(orders).encode()) > MOST_LEVEL_BYTES:
        orders = {name: order[:1] for name, order in orders.items()}
    for name, first in given.items():
        first = [str(level) for level in (first if np.ndim(first) else [first])]
        orders[name] = first + [level for level in orders.get(name, []) if level not in first]
    return orders


def table_input(frame: Any, features: list[Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    """A frame as a table. Its labels may be numbers, so its columns go by position."""
    names = features + listed(keys.get("target")) + listed(keys.get("weights"))
    levels = listed(keys.get("categorical")) + listed(keys.get("levels"))
    levels = [name for name in features if name in levels or holds_words(frame[name])]
    orders = level_orders(frame, levels, keys.get("levels", {}))

    def places(chosen: Any) -> list[str]:
        return [f"position:{names.index(name) + 1}" for name in listed(chosen)]

    table = {
        "path": frame[names],
        "columns": f"position:1-{len(features)}",
        "target": places(keys.get("target")),
        "weights": "".join(places(keys.get("weights"))),
        "categorical": places(levels),
        "levels": {places(name)[0]: order for name, order in orders.items()},
        "missing": keys.get("missing"),
    }
    return {key: value for key, value in table.items() if key == "path" or value}


def check_aligned(*values: Any) -> None:
    pandas = sys.modules.get("pandas")
    kinds = (pandas.DataFrame, pandas.Series) if pandas else ()
    indexes = [value.index for value in values if isinstance(value, kinds)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ValueError("A, B and the weights have different indexes; rows go by position")


def lstsq(
    A: Any,
    B: Any = None,
    *,
    target: str | int | Sequence[str | int] | None = None,
    weights: Any = None,
    columns: str | int | Sequence[str | int] | None = None,
    ignore: str | int | Sequence[str | int] | None = None,
    categorical: str | int | Sequence[str | int] | None = None,
    levels: Mapping[Any, Any] | None = None,
    missing: str | None = None,
    icpt: bool = False,
    reg: float = 0,
    rcond: float | str | None = None,
    statistics: bool | None = None,
    precision: str = "double",
    set: Mapping[str, Any] | None = None,
    output: PathLike | None = None,
    **resources: Unpack[Resources],
) -> Fit:
    """Minimises sum w (a.x - b)^2 + reg |x|^2, for B or for the columns `target` of A.

    `weights` is a column of A, an array, or a Path. A frame's words and categories are categorical
    without being listed, and categories keep their order. `statistics` is on where it can be: for real inputs with more rows than
    columns.
    """
    if (B is None) == (target is None):
        raise TypeError("give either B, or a column of A as target")
    check_aligned(A, B, weights)
    is_column = isinstance(weights, (str, int, np.integer))
    W = None if is_column else weights
    given: dict[str, Any] = dict(target=target, columns=columns, ignore=ignore)
    given.update(categorical=categorical, levels=levels, missing=missing)
    given.update(weights=weights if is_column else None)
    keys = {key: value for key, value in given.items() if value is not None}

    renamed = None
    A = series_as_frame(A)
    if is_frame(A):
        features = features_of(A, keys)
        is_plain = all(A[name].dtype.kind in "biufc" for name in features)
        is_plain &= categorical is None and levels is None and missing is None
        is_kept = output is not None or "output.dir" in (set or {})
        if is_plain and A.size > MOST_TEXT_CELLS and not is_kept and len(listed(target)) < 2:
            B = B if target is None else A[listed(target)[0]]
            W = A[weights] if is_column else W
            A, renamed = A[features], features
        else:
            A = table_input(A, features, keys)
    elif keys:
        A = {**(file_input(A) or {"path": A}), **keys}

    spec = linear_spec("qr", A, B, precision, icpt=int(icpt), reg=reg or None, rcond=rcond)
    spec["inputs"]["W"] = literal(W)

    def fit(with_statistics: bool) -> Fit:
        spec["output"] = {"statistics": with_statistics}
        try:
            found = Fit(run(spec, set=set, output=output, **resources), renamed, resources)
        except MatfitError as error:
            if renamed and re.match(r"A\b", str(error)):
                error.args = (with_names(str(error), renamed),)
            raise
        if is_frame(B):
            found.targets = list(map(str, B.columns))
        return found

    try:
        return fit(statistics is not False)
    except InputError as error:
        # Only the command knows a file's shape and type.
        if statistics is not None or "statistics" not in str(error):
            raise
    return fit(False)
