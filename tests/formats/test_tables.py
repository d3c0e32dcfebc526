"""CSV, TSV and aligned columns, as people save them."""

import bz2
import gzip
import lzma
import subprocess
from pathlib import Path

import numpy as np
from common import FormatTest

TABLE = [[1.5, -2, 300], [4, 0.25, 6000], [7, 8, 9.125]]
ROWS = "1.5,-2,300\n4,0.25,6000\n7,8,9.125\n"
CLEAN = "a,b,c\n" + ROWS

SAME = {
    "no header": ROWS,
    "no last newline": CLEAN.rstrip(),
    "BOM": "\ufeff" + ROWS,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "DOS end mark": CLEAN + "\x1a",
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n\n,,\n \n"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "margin": "".join(f",,{line}\n" for line in CLEAN.splitlines()),
    "title": "Results of run 12\n\n" + CLEAN,
    "padded title": "Year,2024,\n,,\n" + CLEAN,
    "title with a comma": "Survey, second wave\n" + CLEAN,
    "title and no header": "Results\n" + ROWS,
    "units": "a,b,c\ncm,kg,s\n" + ROWS,
    "break in a name": 'a,"b\n(kg)",c\n' + ROWS,
    "Latin-1 names": "gr\xf6\xdfe,b,c\n".encode("latin-1") + ROWS.encode(),
    "comments": "# made on 1,2,3\n# a,b,c\n" + ROWS.replace("\n", "\n# 1,2,3\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": 'a,b,c\n"1,5",-2,300\n4,"0,25",6000\n7,8,"9,125"\n',
    "thousands": 'a,b,c\n1.5,-2,300\n4,0.25,"6,000.0"\n7,8,9.125\n',
    "no-break spaces": "1,5;-2;300\n4;0,25;6\xa0000\n7;8;9,125\n",
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "aligned": "   a     b      c\n 1.5    -2    300\n   4  0.25   6000\n   7 \t 8  9.125 \n",
    "Fortran": " 0.15D+01 -2.D0 3.0d+02\n 4. .25E0 +6D3\n 7 8 9125D-3\n",
    "true minus": CLEAN.replace("-", "\u2212"),
    "pandas index": ",a,b,c\n0,1.5,-2,300\n1,4,0.25,6000\n2,7,8,9.125\n",
    "pandas index and numbers": ",0,1,2\n0,1.5,-2,300\n1,4,0.25,6000\n2,7,8,9.125\n",
    "pandas index read back": ",Unnamed: 0,a,b,c\n0,7,1.5,-2,300\n1,8,4,0.25,6000\n2,9,7,8,9.125\n",
    "pandas two indices": ",,a,b,c\n0,x,1.5,-2,300\n0,y,4,0.25,6000\n1,x,7,8,9.125\n",
    "R without quotes": "a b c\n1 1.5 -2 300\n2 4 0.25 6000\n3 7 8 9.125\n",
    "R quoted numbers": '"7","3","5"\n' + ROWS,
    "sodium": "Ca,Na,NA\n" + ROWS,
    "a name among years": "id,2019,2020\n" + ROWS,
    "no name for the last": "a,b,\n" + ROWS,
    "no unit for the first": "a,b,c\n,kg,s\n" + ROWS,
    "R write.csv": '"","a","b","c"\n"x",1.5,-2,300\n"y",4,0.25,6000\n"z",7,8,9.125\n',
    "R write.table": '"a" "b" "c"\n"1" 1.5 -2 300\n"2" 4 0.25 6000\n"3" 7 8 9.125\n',
}

REFUSED = {
    "NaN": (CLEAN.replace("0.25", "NaN"), ":3: column 2 (b) is 'NaN'"),
    "Inf": (CLEAN.replace("300", "-inf"), ":2: column 3 (c) is '-inf'"),
    "overflow": (CLEAN.replace("300", "1e999"), ":2: column 3 (c) is '1e999'"),
    "empty cell": (CLEAN.replace("0.25", ""), ":3: column 2 (b) is an empty cell"),
    "empty cell between tabs": ("1\t2\t3\n4\t\t6\n7\t\t9\n", ":2: column 2 is an empty cell"),
    "empty first cell": (",2,3\n" + ROWS, ":1: column 1 is an empty cell"),
    "missing first row": ("NA,NA,NA\n" + ROWS, ":1: column 1 is 'NA'"),
    "spreadsheet error": (ROWS + "#N/A,1,2\n", ":4: column 1 is '#N/A'"),
    "short row": (CLEAN + "1,2", ":5: the row has 2 cells, but the table has 3"),
    "short first row": ("1,2\n" + ROWS, ":1: the row has 2 cells"),
    "long row": (CLEAN + "1,2,3,4\n", ":5: the row has 4 cells"),
    "damaged first row": ("1,x,3\n" + ROWS, ":1: column 2 is 'x'"),
    "wider header": ("a,b,c,d\n" + ROWS, ":1: the header has 4 cells"),
    "empty column": ("a,b,c\n1,2,\n3,4,\n", ":2: column 3 (c) is an empty cell"),
    "footer": (CLEAN + "Total,1,2\n", ":5: column 1 (a) is 'Total'"),
    "open quote": (CLEAN + '1,"2,3\n', ":5: column 2 (b): a quote is not closed"),
    "two decimal marks": ("1,5;2,5\n3,5;4.5\n", ":2: column 2 is '4.5'"),
    "header of numbers": ("0,1,2\n.5,.25,.75\n.1,.2,.3\n", ":1: '0,1,2' could be a header"),
    "header of numbers above integers": ("0,1,2\n9,0,7\n", "could be a header"),
    "years": ("2010,2020\n700,1400\n3100,6200\n", "could be a header"),
    "years below a title": ("Sales,\n2010,2020\n700,1400\n3100,6200\n", "could be a header"),
    "wavelengths": ("400,450,700\n" + "3,1,2\n5,0,9\n" * 4, "could be a header"),
    "row names or a title": ("a b\n7 1.5 2\n3 4 2.5\n", "could be a title, or a header"),
    "thousands or decimals": ("1.234;5\n2.500;6\n", ":1: the mark in '1.234'"),
    "quoted thousands": ('"1,234",5\n7,6\n', ":1: the mark in '1,234'"),
    "one column or two": ("x\n1,5\n2,25\n", ":2: '1,5' could be one number or two"),
    "printed array": ("[[1.5 2.5]\n [3.1 4.2]]\n", ":1: '[[1.5 2.5]' is an array as Python"),
    "UTF-16": (CLEAN.encode("utf-16"), "save it as UTF-8"),
    "empty": ("", "is empty"),
    "only blanks": ("\n \n", "is empty"),
}


class Tables(FormatTest):
    def test_variants_read_alike(self):
        for name, text in SAME.items():
            with self.subTest(name):
                self.assert_same(self.read(self.write(text)), TABLE)

    def test_bad_tables_say_where(self):
        for name, (text, phrase) in REFUSED.items():
            with self.subTest(name):
                self.assert_refused(self.write(text), "data.txt", phrase)

    def test_a_key_settles_each_doubt(self):
        for name, key, expected in [
            ("header of numbers", "header=true", [[0.5, 0.25, 0.75], [0.1, 0.2, 0.3]]),
            ("header of numbers", "header=false", [[0, 1, 2], [0.5, 0.25, 0.75], [0.1, 0.2, 0.3]]),
            ("thousands or decimals", "decimal=point", [[1.234, 5], [2.5, 6]]),
            ("thousands or decimals", "decimal=comma", [[1234, 5], [2500, 6]]),
            ("quoted thousands", "decimal=point", [[1234, 5], [7, 6]]),
            ("one column or two", "decimal=comma", [1.5, 2.25]),
            ("one column or two", "decimal=point", [[1, 5], [2, 25]]),
            ("row names or a title", "header=true", [[1.5, 2], [4, 2.5]]),
            ("row names or a title", "header=false", [[7, 1.5, 2], [3, 4, 2.5]]),
            ("years", "column=2020", [1400, 6200]),
            ("wider header", "skip_rows=1", TABLE),
            ("damaged first row", "header=true", TABLE),
        ]:
            with self.subTest(name, key=key):
                self.assert_same(self.read(self.write(REFUSED[name][0]), key), expected)

    def test_columns_by_name_and_number(self):
        path = self.write('id,"x, in cm",y,note,z\nr1,1,2,"a, ""b""",3\nr2,4,5,,6\n')
        self.assert_same(self.read(path, "ignore=id,NOTE", "target=3"), [[1, 3], [4, 6]])
        self.assert_same(self.target(), [2, 5])
        self.assert_same(self.read(path, "columns=last,2-3"), [[3, 1, 2], [6, 4, 5]])
        self.assert_same(self.read(path, "column=x, in cm"), [1, 4])
        notes = self.write("x,y,note\n1,2,\n3,4,odd\n5,6,\n", "notes.csv")
        self.assert_same(self.read(notes, "ignore=note"), [[1, 2], [3, 4], [5, 6]])
        self.assert_refused(path, "no column named 'w'", keys=["target=w"])
        self.assert_refused(path, "count from 1 to 5", keys=["target=0"])
        self.assert_refused(self.write("x,x\n1,2\n"), "both named 'x'", keys=["target=x"])

    def test_a_comment_that_could_be_a_row(self):
        path = self.write("id,x\n# 1,5\n2,6\n")
        self.assert_refused(path, ":2: '# 1,5' could be a comment or a row", keys=["ignore=id"])
        self.assert_same(self.read(path, "ignore=id", "comments=true"), [6])
        self.assert_same(self.read(path, "ignore=id", "comments=false"), [5, 6])

    def test_small_matrices_are_data(self):
        order = np.arange(1, 10)
        for matrix in [[1, 2], [3, 5]], [[1, 2, 3], [0, 1, 4]], np.maximum.outer(order, order):
            np.savetxt("data.txt", matrix, "%d", ",")
            self.assert_same(self.read("data.txt"), matrix)

    def test_a_name_that_could_be_a_position(self):
        path = self.write("0,1,2,y\n5,6,7,8\n1,3,9,2\n")
        self.assert_refused(path, "'1' is ambiguous", "'name:1'", keys=["column=1"])
        self.assert_same(self.read(path, "columns=name:1,position:1,0004"), [[6, 5, 8], [3, 1, 2]])
        self.assert_same(self.read(path, "column=0"), [5, 1])

    def test_line_breaks_in_cells_across_windows_and_samples(self):
        note = '"one\n2,3,4\n""five"",\r\n' + "long " * 200 + '\n"'
        text = "x,note,y\n" + f"1,{note},2\n3,plain,4\n" * 34000
        self.assertGreater(len(text), 33 << 20)
        self.assert_same(self.read(self.write(text), "ignore=note"), [[1, 2], [3, 4]] * 34000)
        self.write(f"x,note,y\n1,{note},2\n3,{note},4\n5,,six\n")
        self.assert_refused("data.txt", ":12: column 3 (y)", keys=["ignore=note"])
        self.write('x,note\n1,"open\n2," shut"\n3,z\n')
        self.assert_refused("data.txt", "quote is not closed", keys=["ignore=note"])

    def test_numbers_as_fortran_writes_them(self):
        self.assert_same(self.read(self.write(" 3.14-114 -0.25+101\n")), [[3.14e-114, -0.25e101]])
        for text in " (1.5,-2.)  ( 3.00-114 , 4D0 )\n", "(1.5,-2),(3e-114,4)\n":
            self.assert_same(self.read(self.write(text)), [[1.5 - 2j, 3e-114 + 4j]])
        self.assert_same(self.read(self.write("1.25-200j\n")), [1.25 - 200j])
        self.assert_refused(self.write("1,2\n3,2.5-100\n"), "'2.5-100', not a number")

    def test_labels_that_look_alike(self):
        many = "".join(f"1,kind{number}\n" for number in range(2000))
        for a, b in [("caf\xe9", "cafe\u0301"), ("ab", "a\u200bb"), ("a b", "a\xa0b")]:
            done = self.attempt("inspect", self.write(f"{many}1,{a}\n2,{b}\n"), "target=2")
            self.assertIn("look alike", done.stderr)
        done = self.attempt("inspect", self.write("1,0.3\n2,0.30000001192\n"), "target=2")
        self.assertIn("look alike", done.stderr)
        done = self.attempt("inspect", self.write("1,a\n2,A\n3,\u732b\n4,\u72ac\n5,Na\n"))
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_a_fit_refuses_labels_that_look_alike_unless_they_are_counted(self):
        table = {"path": self.write("1,CO\n2,Co\n3,Ni\n"), "target": 2}
        spec = self.spec("multilogreg", {"X": table}, params={"reg": 1})
        self.assert_fails(["run", spec], "'CO' and 'Co' look alike", "inputs.X.classes: 3")
        self.matfit(
            "run", self.spec("multilogreg", {"X": table | {"classes": 3}}, params={"reg": 1})
        )

    def test_a_word_beside_a_decimal_comma(self):
        for text in "kind;x\nb;3,89\na;4,5\n", "b;3,89\na;4,5\n", "b\t3,89\na\t4,5\n":
            self.assert_same(self.read(self.write(text), "target=1"), [3.89, 4.5])

    def test_levels_that_end_in_a_number_are_not_cut_at_their_blank(self):
        path = self.write("side,zone\nleft,Zone 3\nright,Zone 1\nleft,Zone 1\n")
        self.assert_same(self.read(path, "categorical=side,zone"), [[0, 1], [1, 0], [0, 0]])
        for gaps in 30, 300:
            path = self.write("zone,y\n" + "Zone 3,\n" * gaps + "Zone 1,5\nZone 2,6\n")
            self.assert_same(self.read(path, "categorical=zone", "missing=drop"), [[0, 5], [1, 6]])

    def test_first_rows_without_a_number_are_no_header(self):
        for gaps in ",b\n", '"",""\n,b\n', ",b\n,\n3,\n,a\n":
            path = self.write(f"x,g\n{gaps}1.5,a\n2.5,b\n4,a\n")
            self.assert_refused(path, "column 1 (x) is an empty cell", keys=["categorical=2"])
            found = self.read(path, "categorical=g", "missing=drop")
            self.assert_same(found, [[1.5, 0], [2.5, 1], [4, 0]])

    def test_a_damaged_first_row_from_fortran_is_no_title(self):
        for first in "***** *****", "-1.500-200.500", "2*1.5":
            self.assert_refused(self.write(f" {first}\n 1.0 2.0\n 4.0 5.0\n"), ":1: ")
        self.assert_same(self.read(self.write("*******\n1.0 2.0\n4.0 5.0\n")), [[1, 2], [4, 5]])

    def test_levels_that_look_alike(self):
        done = self.attempt("inspect", self.write("1,1.5\n2,15\n3,Zug\n4,zug\n"), "categorical=2")
        self.assertIn("'Zug' and 'zug' look alike, but are two levels", done.stderr)

    def test_a_quote_within_a_label(self):
        found = self.inspect(self.write('1,"5"" disk"\n2,5" disk\n3,tape\n'), "target=2")["labels"]
        self.assertEqual(found, [{"label": '5" disk', "rows": 2}, {"label": "tape", "rows": 1}])

    def test_true_and_false_as_labels(self):
        for text, labels in [
            ("True FALSE true 1", "0 1"),
            ("true false mixed", "false mixed true"),
        ]:
            path = self.write("".join(f"5,{label}\n" for label in text.split()))
            found = self.inspect(path, "target=2")["labels"]
            self.assertEqual([entry["label"] for entry in found], labels.split())

    def test_word_labels(self):
        for text in [
            "x\tkind\n1\tclass 2\n2\tclass 1\n3\tclass 2\n",
            "kind\nclass 2\nclass 1\nclass 2\n",
            "class 2\nclass 1 \nclass 2\n",
        ]:
            with self.subTest(text):
                self.assertEqual(
                    self.inspect(self.write(text))["labels"],
                    [{"label": "class 1", "rows": 1}, {"label": "class 2", "rows": 2}],
                )
        self.assert_same(self.read(self.write("x,kind\n5,b\n6,a\n"), "target=kind"), [5, 6])
        self.assert_same(self.target(), [2, 1])
        self.assert_refused(self.write("1,a\n2,NA\n3,b\n"), ":2: column 2 is 'NA'")
        mixed = self.attempt("inspect", self.write("1,1\n2,2\n3,2x\n"), "target=2")
        self.assertIn("some are words, such as '2x'", mixed.stderr)
        twins = self.attempt("inspect", self.write("1,cat\n2,dog\n3,Cat.\n"))
        self.assertIn("'Cat.' and 'cat' look alike", twins.stderr)

    def test_booleans_and_complex_numbers(self):
        self.assert_same(self.read(self.write("a,b\nTrue,2\nFALSE,3\n")), [[1, 2], [0, 3]])
        values = self.random.normal(size=(4, 3)) + 1j * self.random.normal(size=(4, 3))
        for delimiter in ", ":
            np.savetxt("z.txt", values, delimiter=delimiter)
            self.assert_same(self.read("z.txt"), values)
        self.assert_same(self.read(self.write("1-2i,3\n4i,5+0i\n")), [[1 - 2j, 3], [4j, 5]])

    def test_any_double_round_trips(self):
        bits = self.random.integers(0, 2**64, size=(3000, 8), dtype=np.uint64).view(np.float64)
        values = np.where(np.isfinite(bits), bits, 5e-324)
        for matrix in values, values.view(np.complex128), values[:, 0]:
            np.save("in.npy", matrix)
            for name in "out.csv", "out.mtx":
                self.matfit("convert", "in.npy", name, "--force")
                self.assert_same(self.read(name), matrix)
        np.savetxt("long.txt", values[:200], fmt="%.40e")
        self.assert_same(self.read("long.txt"), values[:200])

    def test_decimals_of_any_length_are_rounded_correctly(self):
        digits = [
            str(self.random.integers(10**18))[:length]
            for length in range(1, 19)
            for _ in range(200)
        ]
        cells = [
            f"{sign}{text[:point]}.{text[point:]}"
            for text in digits
            for point in (1, len(text) // 2, 18)
            for sign in ("", "-")
        ]
        cells += digits
        self.assert_same(self.read(self.write("\n".join(cells))), list(map(float, cells)))

    def test_many_windows_in_any_number_of_threads(self):
        block = self.random.integers(0, 1000, size=(5000, 4)) / 8
        text = "".join(",".join(map(repr, row)) + "\n" for row in block.tolist()) * 90
        expected = np.tile(block, (90, 1))
        self.assertGreater(len(text), 9 << 20)
        self.write(text)
        for cpus in "1", "5":
            self.assert_same(
                self.read("data.txt", "target=2", "--cpus", cpus), expected[:, [0, 2, 3]]
            )
            self.assert_same(self.target(), expected[:, 1])
        self.write(text + "1,2,x,4\n" + text[: 1 << 20] + "\ny\n")
        self.assert_refused("data.txt", "data.txt:450001: column 3", keys=["--cpus", "5"])

    def test_long_lines(self):
        row = self.random.integers(0, 10, size=300_000)
        self.assert_same(self.read(self.write((",".join(map(str, row)) + "\n") * 2)), [row, row])
        self.assert_refused(self.write("1\n2\n" + "1" * (9 << 20)), ":3: the line is longer than")

    def test_compressed(self):
        zstd = subprocess.run(["zstd"], input=ROWS.encode(), capture_output=True, check=True).stdout
        for packed in zstd, *(packer.compress(ROWS.encode()) for packer in (gzip, bz2, lzma)):
            self.assert_same(self.read(self.write(packed)), TABLE)
            self.assert_same(self.read(self.write(packed * 2)), TABLE * 2)
            self.assert_refused(self.write(packed[:-3]), "truncated")
            self.assert_refused(
                self.write(packed[:-2] + bytes([packed[-2] ^ 1]) + packed[-1:]), "cannot decompress"
            )

    def test_a_folder_of_parts(self):
        Path("parts").mkdir()
        lines = ROWS.splitlines()
        self.write("", "parts/part-0")
        self.write("a,b,c\n", "parts/part-1")
        self.write("a,b,c\n" + lines[0], "parts/part-2")
        self.write(gzip.compress(f"a,b,c\n{lines[1]}\n".encode()), "parts/part-9.gz")
        self.write(lines[2], "parts/part-10")
        self.write("ok", "parts/_SUCCESS")
        self.assert_same(self.read("parts"), TABLE)
        self.write('{"rows": 4, "cols": 3, "format": "csv"}', "parts.mtd")
        self.assert_refused("parts", "has 3 rows, but its .mtd file says 4")
        self.write("1,2,3\n1,2\n", "parts/part-11")
        self.assert_refused("parts", "part-11:2: the row has 2 cells")
