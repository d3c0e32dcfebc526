"""Seeded random tables, written as pandas and R write them under their common options."""

import csv
import io
import os
from dataclasses import dataclass

import numpy as np
from common import FormatTest

TABLES = int(os.environ.get("MATFIT_ROUND_TRIPS", "80"))
WORDS = [
    "x",
    "price",
    "Na",
    "Ca",
    "NA",
    "x.1",
    "V1",
    "2nd",
    "h\xf6he",
    "a b",
    "a,b",
    'in "cm"',
    "#n",
]
NOTES = ["north", "New York", "a, b", 'say "hi"', "two\nlines", "1\n2,3\n", "x;y", "# 5", ""]


@dataclass
class Frame:
    names: list
    columns: list  # of numbers, of text, or of None
    index: list

    def rows(self):
        return zip(*self.columns)


def spell(value, decimal, missing, truth):
    if isinstance(value, bool):
        return truth(str(value))
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    return missing if value is None else str(value)


def as_pandas(frame, pick, header):
    """DataFrame.to_csv"""
    separator, decimal = pick([(",", "."), (",", "."), ("\t", "."), (";", ","), ("|", ".")])
    index = pick([False, "", "Unnamed: 0"]) if header else False
    text = io.StringIO()
    text.write(pick(["", "", "\ufeff"]))
    quoting = pick([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(
        text, delimiter=separator, quoting=quoting, lineterminator=pick(["\n", "\r\n"])
    )
    if header:
        writer.writerow([index] * (index is not False) + frame.names)
    for name, row in zip(frame.index, frame.rows()):
        cells = [spell(value, decimal, "", str) for value in row]
        writer.writerow([name] * (index is not False) + cells)
    return text.getvalue(), index is not False


def as_r(frame, pick, header):
    """write.csv, write.csv2 and write.table"""
    separator, decimal, corner = pick(
        [(",", ".", True), (";", ",", True), (" ", ".", False), ("\t", ".", False)]
    )
    texts = [str(value) for column in [frame.names, *frame.columns] for value in column]
    quote = pick([True, False]) or not all(text.replace(".", "").isalnum() for text in texts)
    row_names = header and pick([True, False])

    def quoted(text):
        return '"' + str(text).replace('"', '""') + '"' if quote else str(text)

    lines = [map(quoted, [""] * (row_names and corner) + frame.names)] if header else []
    for name, row in zip(frame.index, frame.rows()):
        cells = [
            quoted(value) if isinstance(value, str) else spell(value, decimal, "NA", str.upper)
            for value in row
        ]
        lines.append([quoted(name)] * row_names + cells)
    return "".join(separator.join(line) + "\n" for line in lines), row_names


class RoundTrip(FormatTest):
    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def numbers(self, rows):
        normal = self.random.normal(size=rows)
        kinds = [normal, normal * 1e-7, (normal * 900).round(2), (normal * 3000).astype(int)]
        return self.pick([*kinds, self.random.integers(0, 5, rows), normal > 0]).tolist()

    def frame(self):
        """Also the places of its numeric columns, and whether its names are words."""
        rows, width = self.pick([3, 12, 300]), self.pick([3, 4, 7])
        columns = [self.numbers(rows) for _ in range(width)]
        if self.pick([True, False]):
            columns.insert(self.pick([0, 1, width]), [self.pick(NOTES) for _ in range(rows)])
        columns += [[None] * rows] * self.pick([0, 0, 0, 1, 2])
        start = self.pick([None, None, 0, 1990])
        names = self.random.permutation(WORDS)[: len(columns)].tolist()
        if start is not None:
            names = [str(start + place) for place in range(len(columns))]
        order = self.random.permutation(rows).tolist()
        index = self.pick([range(rows), range(1, rows + 1), order, [f"r{at}" for at in order]])
        used = [at for at, column in enumerate(columns) if isinstance(column[0], (int, float))]
        return Frame(names, columns, list(index)), used, start is None

    def check(self, seed):
        self.random = np.random.default_rng(seed)
        frame, used, has_words = self.frame()
        header = self.pick([True, True, True, False])
        text, lead = self.pick([as_pandas, as_r])(frame, self.pick, header)
        keys = {"path": self.write(text)}
        others = [at for at in range(len(frame.names)) if at not in used]
        if header and self.pick([True, False]):
            used = self.random.permutation(used).tolist()
            keys["columns"] = [f"name:{frame.names[at]}" for at in used]
        elif others:
            # Without a header, empty last columns are trailing delimiters.
            empty = not header and not text.rstrip().endswith("NA")
            others = [at for at in others if not empty or frame.columns[at][0] is not None]
            keys["ignore"] = [f"position:{at + 1 + lead}" for at in others]
        spec = self.spec("qr", {"A": keys})
        done = self.attempt("inspect", spec)
        if done.returncode:
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertRegex(done.stderr, "set inputs.A.(header|decimal|comments)", text[:300])
            self.assertFalse(header and has_words and "could be a header" in done.stderr)
            self.refused += 1
            keys.update(header=header, comments=False)
            keys["decimal"] = "comma" if ";" in text.replace("x;y", "") else "point"
        words = [f"{key}={keys[key]}" for key in ("header", "decimal", "comments") if key in keys]
        for key in {"columns", "ignore"} & {key for key in keys if keys[key]}:
            places = [f"position:{at + 1 + lead}" for at in used]
            plain = not any("," in item for item in keys[key])
            words.append(f"{key}={','.join(keys[key] if plain else places)}")
        expected = np.array([frame.columns[at] for at in used], dtype=float).T
        self.assert_same(self.read("data.txt", *words), expected)
        if header:
            found = self.inspect("data.txt", *words)["columns"]
            self.assertEqual(found, [frame.names[at] for at in used])

    def test_the_same_matrix_or_a_refusal_that_a_key_settles(self):
        self.refused = 0
        for seed in range(TABLES):
            with self.subTest(seed=seed):
                self.check(seed)
        self.assertLess(self.refused, TABLES / 5)
