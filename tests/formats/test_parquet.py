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

    def test_levels_gaps_weights_and_several_targets(self):
        table = {"path": [TABLE, TABLE], "columns": ["kind", "gap"], "categorical": "kind"}
        table |= {"target": ["x", "price"], "weights": "count", "missing": "drop"}
        self.matfit("run", self.spec("qr", {"A": table}))
        kept = ROWS[ROWS != 3, None]
        a, b = np.c_[kept % 3 == 1, kept % 3 != 1, kept + 1], np.c_[kept / 4, kept / 2]
        expected = np.linalg.lstsq(a * kept, b * kept, None)[0]
        np.testing.assert_allclose(np.load("results/solution.npy"), expected, rtol=1e-12)
        self.assert_same(np.load("results/dropped_rows.npy"), [4, 10])

    def test_threads_that_run_short_of_memory_give_way(self):
        rows = np.arange(600_001)
        rows = rows[rows % 32 != 5]
        found = self.read(FILES / "long.parquet", "categorical=g", "missing=drop")
        self.assert_same(found, np.c_[rows % 2, rows % 8, rows % 64, np.eye(4)[rows % 4, 1:]])
        self.assert_refused(FILES / "long.parquet", "row 6, column 3 (c)", keys=["ignore=g"])
        table = {"path": str(FILES / "long.parquet"), "columns": ["a", "g"], "categorical": "g"}
        spec = self.spec("qr", {"A": table | {"target": "b"}}, params={"rcond": 1e-9})
        least = json.loads(self.matfit("plan", spec, "--json"))["min_mem_bytes"]
        self.matfit("peak", "matfit", "run", spec, "--mem", f"{least}B", program="peak_rss")
        self.assertLess(int(Path("peak").read_text()), least)

    def test_damaged_scratch_is_noticed(self):
        words = "convert", TABLE, "out.npy", "columns=x"
        self.assertIn("damaged", self.attempt(*words, fault="corrupt-write:1").stderr)
        self.assertIn("matfit-scratch", self.attempt(*words, fault="disk-full:1").stderr)

    def test_folders_named_for_a_key_are_columns(self):
        for folder in (
            "year=9/town=a%2Fb",
            "year=10/town=__HIVE_DEFAULT_PARTITION__",
            "year=11/town=c",
        ):
            Path("hive", folder).mkdir(parents=True)
            Path("hive", folder, "0.parquet").symlink_to(FILES / "parts/part-2.parquet")
        self.assert_refused(
            "hive", "column 4 (town) is missing", keys=["ignore=kind", "target=town"]
        )
        found = self.read("hive", "ignore=kind", "target=town", "missing=drop")
        self.assert_same(found, [[1, 9], [2, 9], [1, 11], [2, 11]])
        self.assertEqual(Path("read.classes.txt").read_text(), "a/b\nc\n")
        Path("hive/0.parquet").symlink_to(FILES / "parts/part-2.parquet")
        self.assert_refused("hive", "KEY=VALUE folders differ")
        Path("text/year=9").mkdir(parents=True)
        self.write("1,2\n", "text/year=9/0.csv")
        self.assert_refused("text", "only for Parquet")

    def test_a_folder_as_a_level_is_its_spelling(self):
        for code in "01", "1", "10", "9":
            Path(f"hive/zip={code}").mkdir(parents=True)
            Path(f"hive/zip={code}/0.parquet").symlink_to(FILES / "parts/part-2.parquet")
        found = self.read("hive", "columns=zip", "categorical=zip")
        self.assert_same(found, np.eye(4)[:, 1:].repeat(2, 0))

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
