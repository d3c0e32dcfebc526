"""Categorical columns, missing values, and prediction by name."""

import json
from pathlib import Path

import numpy as np
from fits import FitTest, dummies, reference, with_ones


class Frames(FitTest):
    def test_levels_weights_targets_and_gaps(self):
        rows = 30000
        x, w, y, z = self.random.uniform(1, 2, (4, rows))
        town = self.random.choice(["Oslo", "=1+1", 'a "b", c', "Zug"], rows)
        year = self.random.choice([9, 10, 2020], rows)
        columns = {"town": town, "y": y, "x": x, "note": [""] * rows, "w": w, "z": z, "year": year}
        columns = {name: list(values) for name, values in columns.items()}
        gaps = {
            0: ("x", ""),
            1: ("town", "NA"),
            77: ("w", "NaN"),
            20000: ("z", "?"),
            rows - 1: ("year", ""),
        }
        for row, (name, mark) in gaps.items():
            columns[name][row] = mark
        columns["town"][0] = "only in a dropped row"
        table = {
            "path": self.table(**columns),
            "target": ["y", "z"],
            "weights": "w",
            "ignore": "note",
        }
        table["categorical"] = ["year", "town"]
        self.assert_run_fails({"A": table}, ":2: column 3 (x) is an empty cell", "missing: drop")
        self.fit({"A": table | {"missing": "drop"}}, {"icpt": 1}, ["--cpus", 2], statistics=True)
        kept = np.setdiff1d(np.arange(rows), list(gaps))
        full = with_ones(np.c_[dummies(town), x, dummies(year)])[kept]
        self.assert_statistics(
            np.r_[reference(full, y[kept], w[kept]), reference(full, z[kept], w[kept])]
        )
        names = ["town=Oslo", "town=Zug", 'town=a "b", c', "x", "year=10", "year=2020", "intercept"]
        self.assertEqual(
            self.statistics()[0], [f"{target} {name}" for target in "yz" for name in names]
        )
        self.assert_same(np.load("results/dropped_rows.npy"), np.array(list(gaps)) + 1)
        self.assertIn(
            "categorical town, year; target y, z; weights w; incomplete rows dropped 5; left out note",
            self.printed,
        )

    def test_a_level_is_its_spelling(self):
        codes = ["01", "1", "1.0", "7.0", "1000", "1e3", str(2**53), str(2**53 + 1), "12E345"]
        table = {"path": self.table(g=codes * 2, y=[*range(9)] * 2), "target": "y"}
        found = self.fit({"A": table | {"categorical": "g"}}, {"icpt": 1}, statistics=True)
        self.assertEqual(self.statistics()[0][:-1], [f"g={code}" for code in codes[1:]])
        self.assert_close(found[:-1], np.arange(1, 9))
        new = {
            "A": self.table("new.csv", g=["1e3", "1", "7"], z=[0] * 3),
            "coefficients": "results",
        }
        self.assert_close(self.fit(new, dir="new"), [5, 1, 3])
        self.table("new.csv", g=["07"], z=[0])
        self.assert_run_fails(new, "has the level '07'")

    def test_levels_stand_in_for_an_intercept(self):
        g, h = self.random.choice(list("abc"), (2, 400))
        y, nearly = self.random.standard_normal(400), np.r_[np.ones(399), 2]
        path = self.table(one=[1] * 400, nearly=nearly, g=g, h=h, y=y)
        table = {"path": path, "target": "y", "categorical": ["h", "g"]}
        full = np.c_[nearly, g == "a", dummies(g), dummies(h)]
        x = self.fit({"A": table | {"ignore": "one"}}, statistics=True)
        self.assertEqual(self.statistics()[0], ["nearly", "g=a", "g=b", "g=c", "h=b", "h=c"])
        self.assert_statistics(reference(full, y))
        r_squared = 1 - np.sum((y - full @ x) ** 2) / np.sum((y - y.mean()) ** 2)
        self.assert_close(self.result["r_squared"], r_squared)
        self.assert_close(self.fit({"A": path, "coefficients": "results"}, dir="new"), full @ x)
        self.assert_run_fails({"A": table, "coefficients": self.save(x=x)["x"]}, "model.json")
        self.fit({"A": table}, statistics=True)
        self.assertEqual(self.statistics()[0], ["one", "nearly", "g=b", "g=c", "h=b", "h=c"])
        self.assert_close(self.result["r_squared"], r_squared)

    def test_listed_levels_come_first(self):
        path = self.table(g=list("abcd") * 2, year=[9, 9, 9, 9, 9, 10, 10, 10], y=[1, 2, 4, 8] * 2)
        table = {"path": path, "target": "y", "levels": {"g": ["c", "b"], "year": 10}}
        found = self.fit({"A": table}, {"icpt": 1}, statistics=True)
        self.assertEqual(self.statistics()[0], ["g=b", "g=a", "g=d", "year=9", "intercept"])
        self.assert_close(found, [-2, -3, 4, 0, 4])
        self.assert_close(self.fit({"A": path, "coefficients": "results"}, dir="new")[:2], [1, 2])
        self.fit({"A": table | {"levels": {"g": "e"}}}, {"icpt": 1})
        self.assertIn("has the level 'e' in column 1 (g)", self.report["warnings"][0])

    def test_an_analysis_replaces_only_an_analysis(self):
        matrix = "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n2 2 1\n"
        spec = self.spec("qr", {"A": self.write(matrix, "a.mtx"), **self.save(B=np.ones(2))})
        for _ in range(2):
            self.matfit("inspect", spec, "--save")
        saved = Path("a.mtx.matfit-qr")
        self.assertTrue(saved.exists())
        saved.write_text("the user's own notes")
        self.assert_fails(["inspect", spec, "--save"], "is no saved analysis")
        self.assertEqual(saved.read_text(), "the user's own notes")

    def test_many_levels_stay_sparse(self):
        firm = np.r_[np.arange(1100), self.random.integers(0, 1100, 3000)]
        x, y = self.random.standard_normal((2, len(firm)))
        table = {"path": self.table(firm=firm, x=x, y=y), "target": "y", "categorical": "firm"}
        found = self.fit({"A": table}, {"icpt": 1}, fitted=True, statistics=True)
        self.assertIn("multifrontal", self.report["plan"]["method"])
        within = [v - (np.bincount(firm, v) / np.bincount(firm))[firm] for v in (x, y)]
        slope = within[0] @ within[1] / (within[0] @ within[0])
        self.assert_close(found[-2], slope)
        self.assert_close(np.load("results/fitted.npy"), y - within[1] + slope * within[0])
        counts, means = np.bincount(firm), np.bincount(firm, x) / np.bincount(firm)
        spread = within[0] @ within[0]
        variances = 1 / counts[1:] + 1 / counts[0] + (means[1:] - means[0]) ** 2 / spread
        errors = np.sqrt(self.result["residual_variance"] * np.r_[variances, 1 / spread])
        self.assert_close(self.statistics()[1][:-1, 1], errors)

    def test_prediction_matches_names_and_levels(self):
        x, z, y = self.random.standard_normal((3, 60))
        table = {"path": self.table(x=x, g=list("abc") * 20, z=z, y=y), "target": "y"}
        slope, b, c, other, intercept = self.fit({"A": table | {"categorical": "g"}}, {"icpt": 1})
        new = self.table("new.csv", id=["p", "q"], z=[1, 2], g=["c", "b"], x=[3, 4])
        expected = [3 * slope + c + other + intercept, 4 * slope + b + 2 * other + intercept]
        for model in "results", "results/model.json", "results/solution.npy":
            self.assert_close(self.fit({"A": new, "coefficients": model}, dir="new"), expected)
        self.assert_close(
            self.fit({"A": table, "coefficients": "results"}, dir="own", residuals=True)
            + np.load("own/residuals.npy"),
            y,
        )
        unseen = self.table("unseen.csv", x=[1], g=["d"], z=[1])
        self.assert_run_fails(
            {"A": unseen, "coefficients": "results"}, "column 2 (g) has the level 'd'"
        )
        renamed = {
            "A": self.table("renamed.csv", age=[1], g=["a"], z=[1]),
            "coefficients": "results",
        }
        done = self.attempt("run", self.spec("qr", renamed, output="renamed"))
        self.assertIn("'age' is taken for the model's 'x'", done.stderr)
        moved = self.table("moved.csv", z=[1], g=["a"], other=[1])
        self.assert_run_fails({"A": moved, "coefficients": "results"}, "no single column 'x'")

    def test_a_model_with_one_name_twice_refuses_moved_columns(self):
        data = self.random.standard_normal((20, 4))
        for name, header in ("fit.csv", "a,a,b,y"), ("moved.csv", "b,a,a,y"):
            np.savetxt(name, data, delimiter=",", header=header, comments="")
        x = self.fit({"A": {"path": "fit.csv", "target": "y"}})
        self.assert_close(
            self.fit({"A": "fit.csv", "coefficients": "results"}, dir="new"), data[:, :3] @ x
        )
        self.assert_run_fails({"A": "moved.csv", "coefficients": "results"}, "'b' has moved")

    def test_a_model_carries_positions_the_header_and_the_decimal_mark(self):
        data = self.random.standard_normal((20, 4))
        x = self.fit({"A": {"path": self.save(A=data)["A"], "columns": [4, 1], "target": 2}})
        self.assert_close(
            self.fit({"A": "A.npy", "coefficients": "results"}, dir="new"), data[:, [3, 0]] @ x
        )
        keys = {"header": True, "decimal": "comma", "target": "y"}
        x = self.fit({"A": {"path": self.write("7;3;y\n1.000;1;1\n2;5;2\n4;1;7\n"), **keys}})
        new = self.write("3;7\n1.000;2.000\n", "new.csv")
        self.assert_close(
            self.fit({"A": new, "coefficients": "results"}, dir="new"), [x @ [2000, 1000]]
        )

    def test_a_classifier_takes_the_same_keys(self):
        group = np.r_[np.arange(200), np.arange(200), [0]]
        kind = [*np.where(group[:-1] % 2, "odd", "even"), ""]
        table = {
            "path": self.table(g=group, kind=kind),
            "target": "kind",
            "categorical": "g",
            "missing": "drop",
        }
        self.matfit("run", self.spec("multilogreg", {"X": table}, params={"reg": 0.01, "icpt": 1}))
        new = {
            "X": self.table("new.csv", note=list("abc"), g=[7, 198, 1]),
            "coefficients": "results",
        }
        self.matfit("run", self.spec("multilogreg", new, output={"dir": "new", "format": "csv"}))
        self.assertEqual(Path("new/predictions.csv").read_text().split(), ["1", "0", "1"])

    def test_a_sidecar_keeps_the_shape(self):
        table = self.table(g=list("abcabc"), y=range(6), z=range(6))
        spec = self.spec("qr", {"A": {"path": table, "target": ["y", "z"], "categorical": "g"}})
        before = json.loads(self.matfit("plan", spec, "--json"))
        self.matfit("inspect", spec, "--save")
        after = json.loads(self.matfit("plan", spec, "--json"))
        self.assertEqual((after["cols"], after["buffers"]), (3, before["buffers"]))

    def test_what_is_refused(self):
        table = {
            "path": self.write("x,g,y\n1,a,\n2,,3\ninf,b,4\n"),
            "target": "y",
            "missing": "drop",
        }
        self.assert_run_fails({"A": table | {"categorical": "g"}}, ":4: column 1 (x) is 'inf'")
        self.assert_run_fails({"A": table | {"categorical": "y"}}, "no column of the matrix")
        self.assert_run_fails({"A": table | {"weights": "y"}}, "weights repeats 'y'")
        self.assert_run_fails(
            {"A": table, "W": table["path"]}, "inputs.W must be in the same table"
        )
        self.assert_run_fails(
            {"A": table | {"path": self.write("x,y\n1,NA\nNA,2\n")}}, "no row is left"
        )
        self.assert_refused(
            self.save(A=np.eye(2))["A"], "categorical does not apply", keys=["categorical=1"]
        )
