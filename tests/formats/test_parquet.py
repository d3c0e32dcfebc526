"""Parquet, from files that tests/fixtures/parquet/make.py wrote."""

import json
from pathlib import Path

import numpy as np
from common import FormatTest

FILES = Path(__file__).parent.parent / "fixtures/parquet"
TABLE = str(FILES / "table.parquet")
ROWS = np.arange(6)


class Parquet(FormatTest):
    def test_the_keys_of_a_table(self):
        expected = np.c_[ROWS / 4, ROWS**2, ROWS % 2, ROWS / 2]
        self.assert_same(self.read(TABLE, "ignore=when,gap", "target=kind"), expected)
        self.assert_same(self.target(), [2, 1, 2, 2, 1, 2])
        self.assert_same(self.read(TABLE, "columns=price,2", "target=COUNT"), expected[:, [3, 0]])
        self.assert_same(self.target(), ROWS**2)
        facts = self.inspect(TABLE, "ignore=when,gap")
        self.assertEqual(facts["left_out"], ["when", "gap", "__index_level_0__"])

    def test_what_is_no_number_is_named(self):
        self.assert_refused(TABLE, "column 1 (when) is of type timestamp")
        self.assert_refused(TABLE, "row 4, column 6 (gap) is missing", keys=["ignore=when"])
        self.assert_refused(TABLE, "header does not apply", keys=["header=true"])
        self.assert_refused(self.write(Path(TABLE).read_bytes()[:-9]), "data.txt: Parquet")

    def test_parts(self):
        self.assert_same(self.read(FILES / "parts"), [1, 2, 0.1])
        self.assert_same(self.target(), [1, 2, 1])
        mixed = self.spec("qr", {"A": [str(FILES / "parts/part-2.parquet"), TABLE]})
        self.assert_fails(["plan", mixed], "table.parquet: its columns differ")

    def test_many_parts_are_sampled_and_then_read_in_full(self):
        Path("many").mkdir()
        for number in range(150):
            Path(f"many/{number}.parquet").symlink_to(TABLE)
        inputs = {
            "X": {"path": "many", "columns": ["x", "flag"]},
            "Y": {"path": "many", "column": "kind"},
        }
        spec = self.spec("multilogreg", inputs, params={"reg": 1})
        self.assertTrue(json.loads(self.matfit("plan", spec, "--json"))["estimated"])
        self.matfit("run", spec)
        result = json.loads(Path("results/report.json").read_text())["result"]
        self.assertEqual((result["read"]["X"]["rows"], result["classes"]), (900, ["a", "b"]))
