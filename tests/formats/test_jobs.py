"""Inputs as jobs meet them: planning from samples and sidecars, every job on every format, faults."""

import gzip
import json
import os
import shutil
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from common import FormatTest
from sklearn.datasets import dump_svmlight_file

FIXTURE = Path(__file__).parent.parent / "fixtures/sidecar-1"


class Jobs(FormatTest):
    def solve(self, job, inputs, **more):
        self.matfit("run", self.spec(job, inputs, **more))
        return np.load(
            "results/coefficients.npy" if job == "multilogreg" else "results/solution.npy"
        )

    def probe(self, job, inputs):
        return json.loads(self.matfit(self.spec(job, inputs), program="probe_inputs"))

    def save_in_each_format(self, matrix, target):
        """Pairs of matrix and target, as a spec names them."""
        np.save("m.npy", matrix)
        np.save("t.npy", target)
        np.savetxt("both.csv.gz", np.column_stack([target, matrix]), delimiter=",")
        np.savetxt("t.txt", target)
        np.savez_compressed("both.npz", m=matrix, t=target)
        scipy.io.mmwrite("m.mtx", scipy.sparse.coo_matrix(matrix))
        scipy.io.mmwrite("t.mtx", scipy.sparse.coo_matrix(target[:, None]))
        dump_svmlight_file(matrix, target, "both.svm")
        return [
            ("m.npy", "t.npy"),
            ({"path": "both.csv.gz", "target": 1}, None),
            ("both.csv.gz", {"path": "both.csv.gz", "column": 1}),
            ({"path": "both.npz", "dataset": "m"}, {"path": "both.npz", "dataset": "t"}),
            ("m.mtx", "t.txt"),
            ("m.npy", "t.mtx"),
            ("both.svm", None),
            ("both.svm", "both.svm"),
        ]

    def test_every_job_takes_every_format(self):
        matrix = self.random.integers(-3, 4, (12, 12)) + 9.0 * np.eye(12)
        target = np.arange(12) % 3 + 1.0
        pairs = self.save_in_each_format(matrix, target)
        for job, keys in ("lu", "AB"), ("qr", "AB"), ("multilogreg", "XY"):
            params = {"reg": 1, "tol": 1e-10} if job == "multilogreg" else {}
            expected = None if params else np.linalg.solve(matrix, target)
            for pair in pairs:
                with self.subTest(job, inputs=pair):
                    inputs = {key: value for key, value in zip(keys, pair) if value}
                    result = self.solve(job, inputs, params=params)
                    expected = result if expected is None else expected
                    np.testing.assert_allclose(result.squeeze(), expected, atol=1e-7)

    def test_row_counts_must_agree(self):
        inputs = {"A": self.write("1,2\n3,4\n", "A.csv"), "B": self.write("1\n2\n3\n", "b.csv")}
        self.assert_fails(["plan", self.spec("lu", inputs)], "b.csv: inputs.B has 3 rows", "has 2")

    def test_large_text_is_sampled_until_a_sidecar_is_saved(self):
        tail = " 1:0.123456789 5:0.123456789 # " + "x" * 160 + "\n"
        self.write("".join((str(label) + tail) * 50_000 for label in range(4)))
        estimate = self.probe("multilogreg", {"X": "data.txt"})
        self.assertEqual(
            (estimate["estimated"], estimate["cols"], estimate["classes"]), (True, 5, 4)
        )
        self.assertAlmostEqual(estimate["rows"], 200_000, delta=2000)
        self.assertLess(estimate["bytes_read"], 33 << 20)
        declared = self.probe("multilogreg", {"X": {"path": "data.txt", "rows": 123_456}})
        self.assertEqual(declared["rows"], 123_456)

        self.matfit("inspect", "data.txt", "--save")
        exact = self.probe("multilogreg", {"X": "data.txt"})
        self.assertEqual(
            (exact["estimated"], exact["rows"], exact["nnz"]), (False, 200_000, 400_000)
        )
        self.assertLess(exact["bytes_read"], 1 << 20)
        with open("data.txt", "a") as file:
            file.write("9 7:1\n")
        self.assertTrue(self.probe("multilogreg", {"X": "data.txt"})["estimated"])

    def test_a_wrong_estimate_costs_only_time(self):
        rows = "".join(f"{i % 30} {1 + i % 50}:1 # {'x' * 1000}\n" for i in range(1000))
        head = gzip.compress(rows.encode(), 1) * 45
        spec = self.spec("multilogreg", {"X": "data.txt"}, params={"moi": 1})
        self.write(head + gzip.compress(b"1 90:1\n"))
        self.matfit("run", spec, "--mem", "100M")
        self.assertEqual(np.load("results/coefficients.npy").shape, (90, 29))

        self.write(head + gzip.compress(b"1 2000000:1\n"))
        self.matfit("plan", spec, "--mem", "100M")
        done = self.attempt("run", spec, "--mem", "100M")
        self.assertEqual((done.returncode, "Run it again" in done.stderr), (3, True), done.stderr)
        self.assertEqual(self.attempt("plan", spec, "--mem", "100M").returncode, 3)

    def test_a_sidecar_of_version_1_is_used(self):
        for path in FIXTURE.iterdir():
            shutil.copy(path, ".")
        os.utime("rows.libsvm", (1700000000, 1700000000))
        # Only the sidecar could give this count.
        sidecar = Path("rows.libsvm.matfit.json")
        sidecar.write_text(sidecar.read_text().replace('"nnz": 4', '"nnz": 5'))
        self.assertEqual(self.probe("multilogreg", {"X": "rows.libsvm"})["nnz"], 5)
        other_keys = {"X": {"path": "rows.libsvm", "index_base": 1}}
        self.assertEqual(self.probe("multilogreg", other_keys)["nnz"], 4)
        sidecar.write_text(sidecar.read_text().replace('"version": 1', '"version": 2'))
        self.assertEqual(self.probe("multilogreg", {"X": "rows.libsvm"})["nnz"], 4)

    def test_a_declared_shape_plans_a_missing_file(self):
        declared = {"path": "later.libsvm", "rows": 900, "cols": 80, "nnz": 7000, "classes": 3}
        found = self.probe("multilogreg", {"X": declared})
        self.assertEqual((found["rows"], found["nnz"], found["classes"]), (900, 7000, 3))
        self.assert_fails(["run", "job.yaml"], "later.libsvm: cannot open")
        self.assert_fails(["plan", self.spec("lu", {"A": "later.npy"})], "declare inputs.A.rows")

    def test_a_generated_right_hand_side_takes_its_rows(self):
        inputs = {"A": self.write("2,0\n0,4\n"), "B": {"generate": "ones"}}
        self.assert_same(self.solve("lu", inputs), [0.5, 0.25])

    def test_inspecting_a_spec(self):
        self.write(
            "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 1\n2 1 3\n", "A.mtx"
        )
        facts = self.inspect(self.spec("lu", {"A": "A.mtx", "B": self.write("0\n5\n")}))
        self.assertEqual(
            (facts["A"]["format"], facts["A"]["nnz"], facts["B"]["nnz"]), ("mtx", 3, 1)
        )
        self.assertEqual(
            facts["analysis"].keys(), self.inspect("A.mtx", "--analyse", "lu")["analysis"].keys()
        )
        self.assertTrue(facts["analysis"])

    def test_faults_give_the_right_matrix_or_a_system_error(self):
        matrix = scipy.sparse.random(30, 20, 0.3, "csc", random_state=1)
        scipy.io.mmwrite("m.mtx", matrix, precision=17)
        scipy.sparse.save_npz("m.npz", matrix.tocsr())
        np.savetxt("m.csv.gz", matrix.toarray())
        np.save("m.npy", matrix.toarray())
        for path in "m.mtx", "m.npz", "m.csv.gz", "m.npy":
            for fault in "short-read:1+", "no-direct-io:1+":
                self.assert_same(self.read(path, fault=fault), matrix)
            for fault, phrase in ("read-error", "Input/output error"), ("disk-full", "No space"):
                for event in 1, 4, 6:
                    self.check_fault(path, f"{fault}:{event}", phrase, matrix.nnz)
        for path in "m.mtx", "m.npz", "m.csv.gz":
            done = self.attempt("convert", path, "out.npy", fault="corrupt-write:1")
            self.assertEqual((done.returncode, "damaged" in done.stderr), (1, True), done.stderr)

    def check_fault(self, path, fault, phrase, nnz):
        done = self.attempt("inspect", "--json", path, fault=fault)
        if done.returncode or fault == "read-error:1":
            self.assertEqual((done.returncode, phrase in done.stderr), (1, True), done.stderr)
        else:
            self.assertEqual(json.loads(done.stdout)["nnz"], nnz)

    def test_a_run_says_what_it_read_and_names_a_faulty_column(self):
        rows = "".join(f"{row},x,{row % 3},{row * row},0\n" for row in range(9))
        keys = {"path": self.write(",id,y,a,zero\n" + rows), "target": "y", "ignore": "id"}
        done = self.attempt("run", self.spec("qr", {"A": keys}))
        self.assertIn("column 5 (zero)", done.stderr)
        read = json.loads(Path("results/report.json").read_text())["result"]["read"]["A"]
        self.assertEqual((read["columns"], read["left_out"]), (["a", "zero"], ["1", "id"]))
        said = self.matfit("run", self.spec("qr", {"A": {**keys, "ignore": ["id", "zero"]}}))
        self.assertIn("9 x 1 csv from line 2; columns a; target y; left out 1, id, zero", said)

    def test_a_model_is_found_by_its_folder_and_keeps_the_index_base(self):
        self.write("1 0:1 1:2\n2 2:2\n1 1:1\n2 2:1\n", "train.svm")
        self.write("1 1:3\n2 2:3\n", "test.svm")
        self.matfit(
            "run", self.spec("multilogreg", {"X": "train.svm"}, params={"reg": 1}, output="m")
        )
        for model in "m", "m/", "m/model.json", "m/report.json", "m/coefficients.npy":
            self.matfit("run", self.spec("multilogreg", {"X": "test.svm", "coefficients": model}))
            self.assert_same(np.load("results/predictions.npy"), [1, 2])

    def test_a_model_whose_classes_are_the_words_true_and_false(self):
        Path("m").mkdir()
        np.save("m/coefficients.npy", [[-1.0]])
        model = {"version": 1, "features": 1, "intercept": False, "classes": ["False", "True"]}
        self.write(json.dumps({**model, "baseline": "True"}), "m/model.json")
        table = {"path": self.write("x,y\n2,True\n-2,False\n"), "target": "y"}
        self.matfit("run", self.spec("multilogreg", {"X": table, "coefficients": "m"}))
        self.assertEqual(
            json.loads(Path("results/report.json").read_text())["result"]["accuracy"], 1
        )

    def test_a_user_s_files_beside_the_input_are_left_alone(self):
        os.mkdir("parts")
        self.write("1,2\n3,5\n", "parts/0.csv")
        self.assert_fails(
            ["run", self.spec("lu", {"A": "parts"}, output="parts")], "holds the parts"
        )
        self.assertEqual(os.listdir("parts"), ["0.csv"])
        self.write("mine", "parts.matfit.json")
        self.assert_fails(["inspect", "parts", "--save"], "is no sidecar")
        self.assertEqual(Path("parts.matfit.json").read_text(), "mine")
