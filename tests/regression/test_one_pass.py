"""Tables whose rows are summed as they are read, and those that must then be read again."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
from fits import FitTest, dummies, exact_fit, reference, with_ones

ROWS = 24000
PARQUET = Path(__file__).parents[1] / "fixtures/parquet"


def has_scratch_open(pid):
    with contextlib.suppress(OSError):
        links = map(os.readlink, Path(f"/proc/{pid}/fd").iterdir())
        return any("/matfit-scratch-" in link and "/ingest-" in link for link in links)
    return False


class SumTest(FitTest):
    def assert_summed(self, summed=True):
        self.assertEqual("one pass" in self.report["plan"]["method"], summed)
        measured = self.report["measured"]
        if "ASAN_OPTIONS" not in os.environ:
            self.assertLessEqual(measured["mem_peak_bytes"], self.report["plan"]["mem_bytes"])
        if summed:
            self.assertLess(measured["scratch_peak_bytes"], 2**17)


class Text(SumTest):
    def columns(self):
        """A hundred distinct rows, whose 45 levels make the table large enough."""
        kinds = self.random.integers(0, 100, ROWS)
        year, income, y, z, root = self.random.integers(0, 9, (5, 100))[:, kinds]
        return {
            "y": y,
            "g": kinds % 45,
            "time": 1_700_000_000 + 3600 * year,
            "w": root**2 + (kinds < 45),
            "income": 9000 * income,
            "z": z,
        }

    def spec_of(self, columns, **keys):
        return {"A": {"path": self.table(**columns), "target": "y", "categorical": "g"} | keys}

    def test_timestamps_are_fitted_to_the_last_digit(self):
        columns = self.columns()
        g, time, income, w = (columns[name] for name in ("g", "time", "income", "w"))
        gap = {"income": [*income[:-1], ""]}
        inputs = self.spec_of(columns | gap, target=["y", "z"], weights="w", missing="drop")
        found = self.fit(inputs, {"icpt": 1}, ["--cpus", 2], statistics=True)
        self.assert_summed()
        self.assertGreaterEqual(self.result["correct_digits"], 9)
        a, w = with_ones(np.c_[dummies(g), time, income])[:-1], w[:-1]
        errors = self.statistics()[1][:, 1].reshape(2, -1)
        for at, b in enumerate([columns["y"][:-1], columns["z"][:-1]]):
            exact = exact_fit(a, b, w)
            self.assert_close(found[:, at], exact, 2**-52)
            np.testing.assert_allclose(errors[at], reference(a, b, w)[:, 1], rtol=1e-9)
            left, spread = b - a @ exact, b - np.average(b, weights=w)
            self.assert_close(self.result["r_squared"][at], 1 - w @ left**2 / (w @ spread**2), 1e-9)
        self.assertEqual(self.result["degrees_of_freedom"], np.count_nonzero(w) - a.shape[1])
        self.assert_same(np.load("results/dropped_rows.npy"), [ROWS])

    def test_dropped_rows_take_no_scratch(self):
        columns = self.columns()
        table = self.spec_of(columns, missing="drop")
        with open("table.csv", "a") as file:
            file.write("1,1,1,1,1,\n" * 300_000)
        self.fit(table, {"icpt": 1})
        self.assert_summed()
        self.assertEqual(len(np.load("results/dropped_rows.npy")), 300_000)

    def test_the_time_limit_allows_for_a_second_reading(self):
        table = {"path": "later.csv", "format": "csv", "target": 1, "rows": 2 * 10**9, "cols": 12}
        summed, kept = (
            json.loads(self.matfit("plan", self.spec("qr", {"A": table}, output=output), "--json"))
            for output in ({"fitted": False}, {"fitted": True})
        )
        self.assertIn("one pass", summed["method"])
        self.assertLess(summed["seconds"], kept["seconds"])
        self.assertGreater(summed["limit_seconds"], kept["limit_seconds"] + summed["seconds"])

    def test_a_signal_ends_the_second_reading_at_once(self):
        self.write("1,2,2\n2,3,4\n" * 1_500_000, "table.csv")
        spec = self.spec(
            "qr", {"A": {"path": "table.csv", "target": 3}}, resources={"scratch": "scratch"}
        )
        os.mkdir("scratch")
        run = subprocess.Popen(["matfit", "run", spec, "--cpus=1"], stderr=subprocess.PIPE)
        while run.poll() is None and not has_scratch_open(run.pid):
            time.sleep(0.002)
        run.terminate()
        printed = run.communicate()[1]
        self.assertEqual(run.returncode, 75, printed)
        report = json.loads(Path("results/report.json").read_text())
        self.assertEqual(report["progress"]["phase"], "ingest", printed)

    def test_a_ridge_with_and_without_an_intercept(self):
        a, b = self.random.integers(-9, 9, (ROWS, 45)), self.random.integers(0, 9, ROWS)
        np.savetxt("table.csv", np.c_[b, a], "%d", ",")
        for icpt in 0, 1:
            found = self.fit({"A": {"path": "table.csv", "target": 1}}, {"icpt": icpt, "reg": 1e4})
            self.assert_summed()
            full = np.r_[with_ones(a) if icpt else a, 100 * np.eye(45, 45 + icpt)]
            self.assert_close(found, np.linalg.lstsq(full, np.r_[b, np.zeros(45)], None)[0], 1e-13)

    def test_what_the_sums_cannot_settle_is_read_again(self):
        columns = self.columns()
        a = with_ones(np.c_[dummies(columns["g"]), columns["z"]])
        exact = exact_fit(a, columns["y"], np.ones(ROWS))
        for units, y in (1e120, columns["y"]), (1, a @ np.arange(46)):
            table = {"g": columns["g"], "z": units * columns["z"], "y": y}
            found = self.fit(self.spec_of(table), {"icpt": 1})
            self.assert_summed(False)
            found[-2] *= units
            self.assert_close(found, exact if units > 1 else np.arange(46), 1e-12)
        twice = self.spec_of(columns | {"w": 2 * columns["z"]})
        self.assert_run_fails(twice, "(w)", "(z)", "params.rcond", status=4, params={"icpt": 1})
        columns["w"][20000] = -1
        negative = self.spec_of(columns, weights="w")
        self.assert_run_fails(negative, "weight of row 20001 is -1", params={"icpt": 1})

    def test_levels_that_the_sample_missed(self):
        columns = self.columns()
        for count, summed in (30, True), (100, False):
            g = columns["g"].copy()
            g[-count:] = 100 + np.arange(count)
            # The notes make it too long to be surveyed whole.
            table = {"g": g, "y": columns["y"], "note": ["n" * 1500] * ROWS}
            found = self.fit(self.spec_of(table, ignore="note"), {"icpt": 1})
            self.assert_summed(summed)
            means = np.array([columns["y"][g == level].mean() for level in np.unique(g)])
            self.assert_close(found, np.r_[means[1:] - means[0], means[0]], 1e-12)


class Parquet(SumTest):
    def test_parts_with_levels_gaps_and_weights(self):
        table = {"path": [str(PARQUET / "paged.parquet")] * 3, "target": "y", "weights": "w"}
        table |= {"categorical": ["g", "h"], "missing": "drop"}
        found = self.fit({"A": table}, {"icpt": 1}, ["--cpus", 2])
        self.assert_summed()
        rows = np.arange(50_000)
        rows = rows[rows % 101 != 7]
        a = np.c_[rows % 3 == 0, rows % 3 == 2, 2000 + rows % 5, dummies(rows // 10_000)]
        exact = exact_fit(with_ones(a), rows % 13 + rows % 5, (rows % 4) ** 2)
        self.assert_close(found, exact, 2**-52)
        del table["missing"]
        self.assert_run_fails({"A": table}, "row 8, column 4 (x) is missing", params={"icpt": 1})

    def test_pages_too_large_to_hold_together(self):
        table = {"path": str(PARQUET / "long.parquet"), "columns": ["b"], "target": "a"}
        found = self.fit({"A": table}, {"icpt": 1}, ["--cpus", 1])
        self.assert_summed(False)
        rows = np.arange(600_001)
        self.assert_close(found, exact_fit(with_ones(rows % 8), rows % 2, np.ones(len(rows))))
