"""Usage: cases.py CASE|all [OPTION...]: the numerical cases of dense LU and QR, on any device."""

import json
import os
import re
import sys
from functools import partial
from pathlib import Path

import extremes
import numpy as np
from harness import Job, backward_error, distance, expect_solved, matfit, random

DEVICE = sys.argv[2:] or ["--device", "cpu"]
TYPES = {
    "float64": "double",
    "complex128": "double",
    "float32": "single",
    "complex64": "single",
}
SHAPES = {"lu": (333, 333), "square": (333, 333), "tall": (500, 201), "wide": (201, 500)}


def kind_of(shape):
    return "lu" if shape == "lu" else "qr"


def case_types():
    for dtype, precision in TYPES.items():
        for shape, (rows, cols) in SHAPES.items():
            a, b = random(rows, cols, dtype), random(rows, 3, dtype)
            job = Job(DEVICE, kind_of(shape), a, b, precision=precision)
            x = job.run()
            assert x.dtype == dtype
            expect_solved(job, x)


def case_edges():
    for kind, rows, cols in [
        ("lu", 1, 1),
        ("lu", 64, 64),
        ("lu", 65, 65),
        ("qr", 5, 1),
        ("qr", 1, 5),
    ]:
        job = Job(DEVICE, kind, random(rows, cols), random(rows))
        expect_solved(job, job.run())
    job = Job(DEVICE, "lu", random(90, 90), random(90, 2, "complex128"))
    expect_solved(job, job.run())
    job = Job(DEVICE, "lu", random(90, 90), np.zeros(90))
    assert not job.run().any() and job.result["backward_error"] == 0


def case_slabs():
    """Out of core, every order of input gives the answer that the CPU gives in memory."""
    for kind, rows, cols, dtype, order in [
        ("lu", 1400, 1400, "float64", "C"),
        ("lu", 1000, 1000, "complex128", "F"),
        ("qr", 1700, 1300, "float64", "F"),
        ("qr", 900, 1100, "complex128", "F"),
    ]:
        a = np.asarray(random(rows, cols, dtype), order=order)
        job = Job(DEVICE, kind, a, random(rows, 2, dtype))
        reference = Job(["--device", "cpu"], kind, a, job.b, name="reference").run()
        for room in ("least", "tight"):
            x = job.run(room)
            assert job.report["plan"]["chunks"] > 1 or job.report["plan"]["gpus"] > 1, job.report[
                "plan"
            ]
            expect_solved(job, x)
            assert distance(x, reference) < 1e-9


def case_sides():
    for kind, rows in [("lu", 300), ("qr", 400)]:
        job = Job(DEVICE, kind, random(rows, 300), random(rows, 700))
        for room in ("least", "roomy"):
            expect_solved(job, job.run(room))
    # Many of them rearrange the panels in core, which a checkpoint must not show.
    for a in random(600, 600), np.asfortranarray(random(333, 333, "complex128")), definite(1100):
        job = Job(DEVICE, "lu", a, random(len(a), 1030, a.dtype))
        job.run(status=75, env={"MATFIT_FAULT": "late-stop:1"})
        expect_solved(job, job.run())
        assert "resuming" in job.said and "warning" not in job.said, job.said
        assert job.result["refinement_steps"] <= 2, job.result


def case_streaming_wide():
    for dtype, order, units in (
        ("float64", "C", 1),
        ("complex128", "F", 10.0 ** (9 * random(40, 1))),
    ):
        a, b = random(40, 30001, dtype), random(40, 3, dtype)
        a[1] = a[0] + 1e-7 * a[1]
        b[1] = b[0]
        job = Job(DEVICE, "qr", np.asarray(a * units, order=order), b * units)
        assert distance(job.run("least"), np.linalg.lstsq(a, b, rcond=None)[0]) < 1e-6
        assert "gpu" in DEVICE or "streaming" in job.report["plan"]["method"]
    a, b = random(9, 530000) * 10.0 ** (9 * random(9, 1)), random(9)
    job, sizes = Job(DEVICE, "qr", a, b), abs(a).max(1)
    assert (
        distance(job.run("least"), np.linalg.lstsq((a.T / sizes).T, b / sizes, rcond=None)[0])
        < 1e-12
    )
    a, b = random(40, 30001), random(40)
    job = Job(DEVICE, "qr", a, b)
    job.run("least", status=75, env={"MATFIT_FAULT": "stop:1"})
    expect_solved(job, job.run("least"))
    assert "resuming" in job.said and "starting over" not in job.said, job.said
    a[7] = a[3] - a[20]
    job = Job(DEVICE, "qr", a, b)
    job.run("least", status=4)
    assert job.result["weakest_row"] in {4, 8, 21}


def case_by_rows():
    """Files in C order are read once, and so is a B of several blocks; nothing is transposed."""
    for dtype, order, sides in [("float64", 2100, 1), ("complex128", 450, 1100)]:
        a, b = random(order, order, dtype), random(order, sides, dtype)
        job = Job([*DEVICE, "--cpus", "2"], "lu", a, b)
        expect_solved(job, job.run())
        assert (job.result["factorization"], job.result["checked_against"]) == ("lu", "sketch")
        read = job.report["measured"]["disk_read_bytes"]
        # A small solution is read back, for its checksum.
        assert read < a.nbytes + 2 * b.nbytes + 2**21, (read, a.nbytes, b.nbytes)


def case_streaming():
    for dtype, order in [("float64", "C"), ("complex128", "C"), ("float32", "F")]:
        a, b = np.asarray(random(150001, 23, dtype), order=order), random(150001, 2, dtype)
        job = Job(DEVICE, "qr", a, b, precision=TYPES[dtype])
        for room in ("least host", "roomy"):
            x = job.run(room)
            assert "streaming" in job.report["plan"]["method"] or room == "roomy"
            if "streaming" in job.report["plan"]["method"]:
                assert job.report["measured"]["time"]["disk_wait"] > 0
            expect_solved(job, x)
            norm = np.linalg.norm(b - a.astype(complex) @ x, axis=0).max()
            assert abs(job.result["residual_norm"] / norm - 1) < 1e-6


def case_long_columns():
    """Columns that go to a card in several pieces each, from any place in a page."""
    a, b = np.asfortranarray(random(700001, 3)), random(700001)
    job = Job(DEVICE, "qr", a, b)
    for room in ("least host", "roomy"):
        expect_solved(job, job.run(room))
    a[650000, 1] = np.nan
    job = Job(DEVICE, "qr", a, b)
    job.run("least host", status=2)
    assert "row 650001, column 2 is NaN" in job.said, job.said


def case_pivoting():
    """Every pivot lies in another slab, and then the growth that needs refinement."""
    a = 1e-14 * random(1000, 1000) + np.fliplr(np.eye(1000))
    job = Job(DEVICE, "lu", a, random(1000))
    expect_solved(job, job.run("least"))
    a = np.eye(40) - np.tril(np.ones((40, 40)), -1)
    a[:, -1] = 1
    job = Job(DEVICE, "lu", a, random(40))
    expect_solved(job, job.run())
    assert job.result["refinement_steps"] > 0


def case_singular():
    for kind, rows, cols in [
        ("lu", 300, 300),
        ("lu", 5, 5),
        ("qr", 300, 200),
        ("qr", 20, 3),
        ("qr", 400000, 4),
    ]:
        bad = cols * 2 // 3
        for flaw in ("zero", "copy", "combination"):
            a = random(rows, cols)
            a[:, bad] = {"zero": 0, "copy": a[:, 0], "combination": 0.3 * a[:, 0] + 0.7 * a[:, 1]}[
                flaw
            ]
            job = Job(DEVICE, kind, a, random(rows))
            job.run(status=4)
            assert f"column {bad + 1} " in job.said, (kind, rows, flaw, job.said)
            assert not (job.out / "solution.npy").exists()
    a = random(50, 90)
    a[30] = a[2]
    job = Job(DEVICE, "qr", a, random(50))
    job.run(status=4)
    assert "row 31 " in job.said, job.said


def case_condition():
    """Bad scaling is not singularity, and a nearly singular matrix gets a warning."""
    scales = 10.0 ** np.linspace(-100, 100, 150)
    for kind, a in [
        ("lu", random(150, 150) * scales),
        ("lu", np.asfortranarray(random(150, 150) * scales)),
        ("lu", np.diag(scales)),
        ("qr", random(200, 150) * scales),
    ]:
        job = Job(DEVICE, kind, a, random(len(a)))
        job.run()
        assert job.result["rcond"] > 1e-7 and "warning" not in job.said, job.said
    for kind in ("lu", "qr"):
        u, v = (np.linalg.qr(random(150, 150))[0] for _ in range(2))
        job = Job(DEVICE, kind, u * np.logspace(0, -10, 150) @ v, random(150))
        expect_solved(job, job.run())
        assert 1e-13 < job.result["rcond"] < 1e-9 and "ill-conditioned" in job.said


def case_streamed_condition():
    """Factors on disk are read once, for B and the estimate together, unless that leaves doubt."""
    for dtype, weakest, is_plain in [
        ("float64", [1], True),
        ("complex128", [1e-4], True),
        ("complex128", np.logspace(-3, 0, 300), True),
        ("float64", [1e-7], False),
    ]:
        u, v = (np.linalg.qr(random(700, 700, dtype))[0] for _ in range(2))
        u[:, : len(weakest)] *= weakest
        job = Job(DEVICE, "lu", u @ v, random(700, 2, dtype))
        expect_solved(job, job.run("tight"))
        least = np.linalg.svd(job.a / np.linalg.norm(job.a, axis=0), compute_uv=False)[-1]
        assert 0.5 < job.result["rcond"] / least < 2, (job.result, least)
        # The input, the slabs' sweeps and half of a solve.
        assert (job.report["measured"]["disk_read_bytes"] < 2.2 * job.a.nbytes) == is_plain
    # That half is right as it stands, by each method and in either order.
    for kind, a in [
        ("lu", np.asfortranarray(random(700, 700))),
        ("lu", random(700, 700, "complex128") * 2.0 ** np.round(40 * random(700, 1))),
        ("lu", definite(900, "complex128")),
        ("qr", random(700, 700)),
    ]:
        job = Job(DEVICE, kind, a, a @ random(len(a), 3))
        expect_solved(job, job.run("tight"))
        assert job.result["checked_against"] == "sketch", job.result


def case_mixed():
    for kind, rows, cols, dtype in [
        ("lu", 900, 900, "float64"),
        ("lu", 300, 300, "complex128"),
        ("qr", 200, 200, "float64"),
    ]:
        job = Job(
            DEVICE, kind, random(rows, cols, dtype), random(rows, 2, dtype), precision="mixed"
        )
        x = job.run()
        assert x.dtype == dtype and job.result["factored_in"] == "single"
        assert backward_error(job.a, x, job.b) < 50 * np.finfo(float).eps
    units = np.logspace(-6, 6, 50)
    for kind, a in [("lu", random(50, 50) * units), ("qr", random(50, 50) * units)]:
        job = Job(DEVICE, kind, a, random(50), precision="mixed")
        assert distance(job.run() * units, np.linalg.solve(a, job.b) * units) < 1e-11
    job = Job(DEVICE, "qr", random(40, 100), random(40), precision="mixed")
    expect_solved(job, job.run())
    assert "factoring in double" in job.said
    for order, weakest in [("C", -3), ("F", -6)]:
        u, v = (np.linalg.qr(random(600, 600))[0] for _ in range(2))
        a = np.asarray(u * np.append(np.ones(595), np.logspace(-1, weakest, 5)) @ v, order=order)
        job = Job(DEVICE, "lu", a, random(600), precision="mixed")
        expect_solved(job, job.run())
        if job.report["plan"]["gpus"] == 1:
            assert job.result["factored_in"] == "single, on tensor cores", job.said
    u, v = (np.linalg.qr(random(700, 700))[0] for _ in range(2))
    job = Job(DEVICE, "lu", u * np.logspace(0, -11, 700) @ v, random(700), precision="mixed")
    for room in ("least", "roomy"):
        expect_solved(job, job.run(room))
        assert job.result["factored_in"] == "double"
    a = random(520, 520)
    a[:, 7] = a[:, 3] + a[:, 5]
    Job(DEVICE, "lu", a, a @ random(520), precision="mixed").run(status=4)


def case_mixed_copy():
    """Refinement reads a copy in memory where there is room, and the file where there is not."""
    for dtype, order in [("float64", "F"), ("float64", "C"), ("complex128", "C")]:
        a = np.asarray(random(1100, 1100, dtype), order=order)
        job = Job(DEVICE, "lu", a, random(1100, 2, dtype), precision="mixed")
        for room in ("roomy", "least"):
            expect_solved(job, job.run(room))
            assert job.result["factored_in"] == "single"
            read_once = job.report["measured"]["disk_read_bytes"] < 1.5 * a.nbytes
            assert read_once == (room == "roomy"), job.report["plan"]
    a = random(300, 300)
    a[40, 7] = 1e300
    job = Job(DEVICE, "lu", a, random(300), precision="mixed")
    x = job.run()
    assert abs(a[40] @ x / job.b[40] - 1) < 1e-12 and distance(x, np.linalg.solve(a, job.b)) < 1e-10


def case_resume():
    """A stopped job goes on under another cap, and on the CPU."""
    for kind, rows, cols, stop in [
        ("lu", 1000, 1000, 7),
        ("qr", 1000, 900, 5),
        ("qr", 200000, 15, 2),
    ]:
        a, b = random(rows, cols), random(rows)
        for first, second, device in [
            ("least", "roomy", DEVICE),
            ("roomy", "least", ["--device", "cpu"]),
        ]:
            job = Job(DEVICE, kind, a, b)
            job.run(first, status=75, env={"MATFIT_FAULT": f"stop:{stop}"})
            job.device = device
            expect_solved(job, job.run(second))
            assert "resuming" in job.said and "starting over" not in job.said, job.said


def case_kept():
    for shape, dtype in [
        ("lu", "complex128"),
        ("lu", "float64"),
        ("tall", "float64"),
        ("wide", "complex128"),
    ]:
        rows, cols = (2 * size for size in SHAPES[shape])
        a, kind = random(rows, cols, dtype), kind_of(shape)
        first = Job(DEVICE, kind, a, name="first")
        first.run("least")
        assert first.result["backward_error"] < 1e-14
        second = Job(DEVICE, kind, None, random(rows, 5, "complex128"), factors=first.out)
        for room in ("least", "roomy"):
            expect_solved(second, second.run(room), a)

        b = random(3, rows, dtype)
        answers = matfit("solve", first.out, *DEVICE, stdin=b.tobytes()).stdout
        assert backward_error(a, np.frombuffer(answers, dtype).reshape(3, cols).T, b.T) < 1e-14

        matfit("export", first.out, "exported")
        if kind == "lu":
            lower, upper, order = (np.load(f"exported/{name}.npy") for name in "LUP")
            assert np.abs(lower).max() < 1.5 and not np.triu(lower, 1).any()
            assert distance(lower @ upper, a[order.astype(int)]) < 1e-12
        else:
            q, upper = (np.load(f"exported/{name}.npy") for name in "QR")
            assert distance(q.conj().T @ q, np.eye(len(upper))) < 1e-13
            assert distance(q @ upper, a if rows > cols else a.conj().T) < 1e-13
        assert not np.tril(upper, -1).any()


def definite(order, dtype="float64"):
    a = random(order, order, dtype)
    return a + a.conj().T + 3 * np.sqrt(order, dtype=a.real.dtype) * np.eye(order, dtype=dtype)


def expect_determinant(job):
    sign, log_abs = np.linalg.slogdet(job.a.astype(complex))
    error = len(job.a) ** 1.5 * 100 * np.finfo(job.a.dtype).eps
    assert abs(job.result["log_abs_det"] - log_abs) < error, (job.result, log_abs)
    assert abs(complex(*np.atleast_1d(job.result["det_sign"])) - sign) < error, (job.result, sign)


def case_determinant():
    for kind, dtype, order in [
        ("lu", "float64", "C"),
        ("lu", "complex128", "C"),
        ("lu", "complex128", "F"),
        ("qr", "float64", "F"),
        ("qr", "complex128", "C"),
    ]:
        a = np.asarray(random(150, 150, dtype), order=order)
        for _ in range(2):
            job = Job(DEVICE, kind, a, random(150))
            job.run()
            expect_determinant(job)
            a[0] *= -(2.0**40)


def case_cholesky():
    """In core, packed and on disk; in any units; stopped, kept and exported."""
    for order, dtype, layout, room in [
        (1000, "float64", "C", "roomy"),
        (1000, "float64", "F", "least"),
        (850, "complex128", "C", "roomy"),
        (1300, "complex128", "C", "least"),  # two tiles to a panel
        (1100, "float32", "C", "least host"),
        (300, "complex64", "F", "tight"),
    ]:
        a = np.asarray(definite(order, dtype), order=layout)
        job = Job(DEVICE, "lu", a, random(order, 2, dtype), precision=TYPES[dtype])
        if order > 900:
            job.run(room, status=75, env={"MATFIT_FAULT": "stop:4"})
        expect_solved(job, job.run(room))
        assert job.result["factorization"] == "cholesky" and "warning" not in job.said, job.said
        assert job.result["inertia"]["positive"] == order
        expect_determinant(job)

    units = 2.0 ** np.round(60 * random(840))
    a, x = definite(840, "complex128") * np.outer(units, units), random(840) / units
    first = Job(DEVICE, "lu", a, name="first")
    first.run()
    assert first.result["factorization"] == "cholesky", first.result
    second = Job(DEVICE, "lu", None, a @ x, factors=first.out)
    for room in ("least", "roomy"):
        assert distance(second.run(room) * units, x * units) < 1e-12
    matfit("export", first.out, "exported")
    lower, upper, order = (np.load(f"exported/{name}.npy") for name in "LUP")
    assert (np.diag(lower) == 1).all() and not (np.triu(lower, 1).any() or np.tril(upper, -1).any())
    assert (
        distance(lower @ upper / np.outer(units, units), a[order] / np.outer(units, units)) < 1e-13
    )


def case_not_definite():
    """One entry that no sample sees sends the job on by LU, in Cholesky's least memory."""
    auto, declared = ({}, "roomy"), ({"params": {"structure": "positive_definite"}}, "least")
    for dtype, row, col, change, ways in [
        ("float64", 400, 333, lambda entry: np.nextafter(entry, 9), [auto]),
        ("float64", 400, 333, lambda entry: entry + 1e-9, [declared]),
        ("float64", 870, 870, lambda entry: -entry, [auto, declared]),
        ("complex128", 100, 100, lambda entry: entry + 1e-20j, [auto]),
        ("complex128", 100, 700, np.conj, [auto, declared]),
    ]:
        a = definite(900, dtype)
        a[row, col] = change(a[row, col])
        for keys, room in ways:
            job = Job(DEVICE, "lu", a, random(900), **keys)
            expect_solved(job, job.run(room))
            assert job.result["factorization"] == "lu", (row, col)
            assert ("not symmetric and positive" in job.said) == bool(keys), job.said
            expect_determinant(job)
    spec = "{job: lu, inputs: {A: {generate: random, rows: 20000, cols: 20000}, B: {generate: ones, rows: 20000, cols: 1}}}"
    Path("large.yaml").write_text(spec)
    whole, half = (
        json.loads(
            matfit(
                "plan",
                "large.yaml",
                "--json",
                "--large",
                "--cpus=4",
                "--device=cpu",
                "--mem=8G",
                f"--set=params.structure={structure}",
            ).stdout
        )
        for structure in ("auto", "positive_definite")
    )
    assert half["chunks"] == 1 and half["mem_bytes"] < 0.6 * whole["mem_bytes"], (half, whole)
    assert abs(half["flops"] / whole["flops"] - 0.5) < 0.01


def case_nearly_symmetric():
    """A declared matrix may differ from its adjoint by rounding, as numpy.corrcoef's does."""
    for dtype in ("float64", "complex128"):
        a = np.corrcoef(random(400, 800, dtype))
        assert (a != a.conj().T).any()
        job = Job(DEVICE, "lu", a, random(400), params={"structure": "positive_definite"})
        expect_solved(job, job.run())
        assert job.result["factorization"] == "cholesky" and "warning" not in job.said, job.said
        expect_determinant(job)


def case_units_seen_early():
    """Rows in unlike units show in the first slab, so the job does not factor twice."""
    units = 2.0 ** (10 * (np.arange(1000) % 2))
    for a, flops in [
        (random(1000, 1000) * units[:, None], 2e9 / 3),
        (np.asfortranarray(definite(1000) * np.outer(units, units) ** 0.75), 1e9 / 3),
    ]:
        job = Job(DEVICE, "lu", a, a.sum(1))
        assert distance(job.run("least"), np.ones(1000)) < 1e-9
        assert job.report["measured"]["flops"] < 1.1 * flops, job.report["measured"]


def wilkinson(order):
    a = np.eye(order) - np.tril(np.ones((order, order)), -1)
    a[:, -1] = 1 + random(order) / 2
    return a


def case_stages():
    """A job that scales, caps or goes on by QR stays in its plan, and resumes in that stage."""
    rows, heavy = random(900, 900), random(1500, 500)
    rows[::7] *= 2.0**200
    heavy[[3, 700]] *= 2.0**90
    tall = random(150000, 8)
    tall[90000] *= 2.0**90
    for kind, a, precision, factorization, stop in [
        ("lu", np.asfortranarray(rows), "double", "lu", 6),
        ("lu", np.asfortranarray(wilkinson(500)), "double", "qr", 14),
        ("lu", np.asfortranarray(wilkinson(500)), "mixed", "qr", 22),
        ("qr", heavy, "double", "qr", 12),
        ("qr", tall, "double", "qr", 17 if "cpu" in DEVICE else 5),
    ]:
        x = np.sign(random(a.shape[1]))
        job = Job(DEVICE, kind, a, a @ x, precision=precision)
        assert distance(job.run("least"), x) < 1e-9
        assert job.result["factorization"] == factorization, job.result
        if "ASAN_OPTIONS" not in os.environ:  # its shadow memory is in no plan
            assert job.report["measured"]["mem_peak_bytes"] <= job.report["plan"]["mem_bytes"]
        state, later = b"", b'"qr"' if kind != factorization else b'"scales"'
        while later not in state:
            job = Job(DEVICE, kind, a, a @ x, precision=precision)
            job.run("least", status=75, env={"MATFIT_FAULT": f"stop:{stop}"})
            state, stop = (job.out / ".matfit/checkpoint/state").read_bytes(), stop + 4
        assert distance(job.run("least host"), x) < 1e-9
        assert "resuming" in job.said and "warning" not in job.said, job.said


def case_range():
    for precision, size in [("single", 1e60), ("single", 1e-60), ("double", 1e200)]:
        a = random(40, 40) / (size if precision == "double" else 1)
        job = Job(DEVICE, "lu", a, random(40) * size, precision=precision)
        job.run(status=2)
        assert "the solution is too" in job.said, job.said


def case_extremes():
    extremes.check_all(partial(Job, DEVICE))
    huge = Job(DEVICE, "lu", random(9, 9) * 1e60, precision="single")
    huge.run()
    matfit("export", huge.out, status=2)


def case_many_sides():
    """Their residuals go through gemm, until that is too coarse."""
    u, v = (np.linalg.qr(random(400, 400))[0] for _ in range(2))
    for precision, weakest, limit in [
        ("single", -4, 3e-7),
        ("mixed", -3, 1e-9),
        ("double", -10, 1e-15),
    ]:
        # Short entries make the product exact.
        a = np.round(u * np.logspace(0, weakest, 400) @ v * 2**40)
        x = np.sign(random(400, 40))
        job = Job(DEVICE, "lu", a, a @ x, precision=precision)
        assert distance(job.run(), x) <= job.result["forward_error"] <= limit, job.result
    assert job.result["refinement_steps"] <= 4, job.result

    a, x = np.round(100 * random(50, 50)), np.sign(random(50, 10000))
    job = Job(DEVICE, "lu", a + 1000 * np.eye(50), a @ x + 1000 * x)
    assert distance(job.run(), x) <= job.result["forward_error"] <= 1e-12, job.result
    assert job.result["checked_against"] == "sketch", job.result

    # In a large job a stable solution stands, with its true digits, while three of them hold.
    u, v = (np.linalg.qr(random(500, 500))[0] for _ in range(2))
    a, x = np.round(u * np.logspace(0, -8.5, 500) @ v * 2**40), np.sign(random(500, 4000))
    job = Job(DEVICE, "lu", a, a @ x)
    assert 1e-12 < distance(job.run(), x) <= job.result["forward_error"] <= 1e-3, job.result
    assert job.result["checked_against"] == "sketch", job.result


def case_kept_alone():
    """Only a full, well-behaved matrix is kept without a copy, and its sketch checks each solve."""
    full = random(1100, 1100)
    for a, copied in [(full, False), (np.triu(full) + 40 * np.eye(1100), True)]:
        first = Job(DEVICE, "lu", a, name="first")
        first.run()
        assert (first.out / "factors/matrix").exists() == copied
        second = Job(DEVICE, "lu", None, np.eye(1100, 20), factors=first.out)
        x = second.run()
        assert distance(x, np.linalg.inv(a)[:, :20]) < 1e-9
        assert second.result["checked_against"] in ("sketch", "matrix" if copied else None)


def case_export_scaled():
    units = 2.0 ** np.round(200 * random(70, 1))
    for kind, a in [("lu", random(70, 70) * units * units.T), ("qr", random(70, 70) * units)]:
        first = Job(DEVICE, kind, a)
        first.run()
        matfit("export", first.out)
        files = {path.stem: np.load(path) for path in first.out.glob("*.npy")}
        if kind == "lu":
            assert (np.diag(files["L"]) == 1).all()
            product, expected = files["L"] @ files["U"], a[files["P"]]
            scale = (units * units.T)[files["P"]]
        else:
            product, expected, scale = files["Q"] @ files["R"], files["D"][:, None] * a, 1
        assert distance(product / scale, expected / scale) < 1e-13


def case_version_2():
    folder = Path(__file__).parents[1] / "fixtures" / "factors-2"
    for name, matrix in [("dense-lu", "square"), ("dense-qr", "tall"), ("sparse-qr", "tall")]:
        a = np.load(folder / f"{matrix}.npy")
        x = np.arange(1.0, a.shape[1] + 1)
        answer = matfit("solve", folder / name, stdin=(a @ x).tobytes()).stdout
        assert distance(np.frombuffer(answer), x) < 1e-15
    # A kept sketch is of use only while its random rows stay the same.
    fresh = Job(DEVICE, "lu", np.load(folder / "square.npy"))
    fresh.run()
    kept, made = (np.fromfile(at / "factors/summary") for at in (folder / "dense-lu", fresh.out))
    assert distance(made, kept) < 1e-13


# Correct digits that LAPACK's QR gets in memory.
NIST = {"Filip": 8.5, "Longley": 10.9, "NoInt1": 14.7, "NoInt2": 15.0, "Norris": 12.6,
        "Wampler1": 9.8, "Wampler2": 13.2, "Wampler4": 7.6, "Wampler5": 5.6}  # fmt: skip


def case_nist():
    folder = Path(os.environ["MATFIT_REFERENCE_DATA"], "nist")
    for name, expected in NIST.items():
        text = (folder / f"{name}.dat").read_text()
        found = re.findall(r"^\s*B(\d+)\s+(\S+)", text, re.MULTILINE)
        certified = np.array([float(value) for _, value in found])
        table = np.loadtxt(text[text.rindex("Data:") :].splitlines()[1:])
        if table.shape[1] == 2:
            a = table[:, 1:] ** np.array([int(power) for power, _ in found])
        else:
            a = np.column_stack([np.ones(len(table)), table[:, 1:]])
        x = Job(DEVICE, "qr", a, table[:, 0].copy()).run()
        digits = -np.log10(max(np.abs(x / certified - 1).max(), 1e-15))
        print(f"{name}: {digits:.1f} digits, against {expected}")
        assert digits >= expected - 1, name


CASES = {name[5:]: case for name, case in list(globals().items()) if name.startswith("case_")}
for chosen in CASES if sys.argv[1] == "all" else sys.argv[1].split(","):
    CASES[chosen]()
    print("ok", chosen, *DEVICE, flush=True)
