"""Checks the layout that docs/architecture.md describes. Run it from the checkout's root."""

import graphlib
import itertools
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# The folders of executor/, from the bottom up. A tuple of names is one floor.
FLOORS = [
    ("base",),
    ("store",),
    ("spec",),
    ("matrix",),
    ("backend",),
    ("jobs",),
    ("plan",),
    ("report",),
    ("run", "measure", "calibrate"),
    ("cli",),
]
LEVELS = {name: level for level, names in enumerate(FLOORS) for name in names}
ROOTS = [Path("executor"), Path("plugin"), Path("sacct-hooks")]
SUFFIXES = {".c", ".cpp", ".cu", ".cuh", ".h", ".inc"}

Include = tuple[Path, Path]


def includes(sources: list[Path]) -> Iterator[Include]:
    for source in sources:
        for name in re.findall(r'^\s*#\s*include "(.+)"', source.read_text(), re.M):
            found = [
                folder / name for folder in (source.parent, *ROOTS) if (folder / name).exists()
            ]
            if not found:
                sys.exit(f"{source}: cannot find {name}")
            yield source, found[0]


def may_include(source: Path, header: Path) -> bool:
    if source.parts[0] != "executor":
        return header.parts[0] == source.parts[0] or header.parts[:2] == ("executor", "base")
    return header.parts[0] == "executor" and LEVELS[header.parts[1]] <= LEVELS[source.parts[1]]


def circles(edges: list[Include]) -> Iterator[str]:
    """A folder and the one that holds it count as two."""
    uses: dict[Path, dict[Path, Include]] = defaultdict(dict)
    for source, header in edges:
        if source.parent != header.parent:
            uses[source.parent].setdefault(header.parent, (source, header))
    while True:
        try:
            graphlib.TopologicalSorter(uses).prepare()
            return
        except graphlib.CycleError as error:
            steps = [uses[user].pop(used) for used, user in itertools.pairwise(error.args[1])]
            yield "folders in a circle:" + "".join(f"\n  {a} includes {b}" for a, b in steps)


def twice_defined(sources: list[Path]) -> Iterator[str]:
    headers = defaultdict(list)
    for source in sources:
        if source.suffix in (".h", ".cuh"):
            for name in re.findall(r"\b((?:struct|union|enum) \w+) \{", source.read_text()):
                headers[name].append(str(source))
    for name, places in headers.items():
        if len(places) > 1:
            yield f"{name} is defined in {' and '.join(places)}"


def main() -> None:
    sources = sorted(path for root in ROOTS for path in root.rglob("*") if path.suffix in SUFFIXES)
    edges = list(includes(sources))
    if not edges:
        sys.exit("found no sources; run this from the checkout's root")
    faults = [f"{a} may not include {b}" for a, b in edges if not may_include(a, b)]
    faults += circles([edge for edge in edges if may_include(*edge)])
    faults += twice_defined(sources)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
