"""Usage: cases.py cpu|gpu CASE...
Sparse LU and QR, checked with NumPy, in the current folder."""

import itertools
import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
from matrices import SparseJob, fill_in, poisson, read_matrix_market, scattered

# isort: split
import extremes
from harness import Job, backward_error, distance, expect_solved, matfit, random

ON_GPU = sys.argv[1] == "gpu"
DEVICE = ["--device", "gpu" if ON_GPU else "cpu", "--cpus", "2"]
KINDS = ["qr"] if ON_GPU else ["lu", "qr"]
FILL_IN = [([1, 32, 1024], 0.306262117064), ([1, 16, 512], 0.194192739998)]


def solve(kind, a, b, room="roomy", **keys):
    job = SparseJob(DEVICE, kind, a, b, **keys)
    expect_solved(job, job.run(room))
    assert "multifrontal" in job.report["plan"]["method"]
    assert "warning" not in job.said, job.said
    return job


def diagonals_error(x, offsets, diagonal=1):
    residual = 1 - diagonal * x
    for offset in offsets:
        residual[offset:] -= x[:-offset]
        residual[:-offset] -= x[offset:]
    return np.abs(residual).max() / ((6 + diagonal) * np.abs(x).max() + 1)


def run_fill_in(kind, offsets, **keys):
    job = SparseJob(DEVICE, kind, fill_in(offsets, **keys), np.ones(16385))
    job.caps = lambda room: [] if ON_GPU else ["--mem", "128M"]
    x = job.run()
    assert diagonals_error(x, offsets, keys.get("diagonal", 1)) <= 1e-14
    assert job.result["backward_error"] <= 1e-14
    return job, x


def fill_in_matrices():
    for kind in KINDS:
        fills = []
        for offsets, first in FILL_IN:
            job, x = run_fill_in(kind, offsets)
            assert abs(x[0] - first) < 1e-10, x[0]
            fills.append(job.report["plan"]["details"]["factor_nnz"])
            print(kind, offsets, f"x[0] = {x[0]:.12f}", job.result, job.report["plan"]["method"])
        assert fills[0] > 1.1 * fills[1], fills


def tiny_diagonal():
    run_fill_in(KINDS[0], FILL_IN[0][0], diagonal=1e-9)


def shapes_and_types():
    shapes = [("qr", 400, 400), ("qr", 700, 300), ("qr", 300, 700), ("qr", 1, 1), ("lu", 400, 400)]
    orderings = ["metis", "amd", "natural", "auto"]
    for kind, rows, cols in (shape for shape in shapes if shape[0] in KINDS):
        for turn, dtype in enumerate(["float64", "complex128", "float32", "complex64"]):
            b = random(rows, [None, 19, 3, None][turn], dtype)
            precision = "double" if turn < 2 else "single"
            a = scattered(rows, cols, dtype)
            solve(
                kind,
                a,
                b,
                "least" if turn == 1 else "roomy",
                precision=precision,
                ordering=orderings[turn],
            )


def very_tall():
    a = scattered(12000, 60, per_line=3)
    job = solve("qr", a, random(12000))
    assert job.report["plan"]["details"]["largest_front_rows"] < 3000
    residual = np.linalg.lstsq(a, job.b, rcond=None)[1][0] ** 0.5
    assert abs(job.result["residual_norm"] / residual - 1) < 1e-12


def dense_rows():
    band = np.eye(1300, 1200) * 4 + np.eye(1300, 1200, 1) + np.eye(1300, 1200, -100)
    band[[5, 700]] += random(2, 1200) / 10
    band = band[:, np.random.default_rng(1).permutation(1200)]
    for a in band, band[:1200], band.T * 1j:
        job = SparseJob(DEVICE, "qr", a, random(len(a), 2))
        x = job.run()
        assert backward_error(a, x, job.b) < 1e-14
        if a.shape[0] < a.shape[1]:
            assert distance(x, a.conj().T @ np.linalg.solve(a @ a.conj().T, job.b)) < 1e-12
        details = job.report["plan"]["details"]
        assert details["dense_lines_split"] == 2 and details["factor_nnz"] < 1200**2 / 10, details


def singular():
    cancelling, empty = scattered(200, 200), scattered(200, 200)
    cancelling[:, 17] = 0.3 * cancelling[:, 60] - 1.7 * cancelling[:, 101]
    empty[:, 17] = 0
    for kind in KINDS:
        for a, weakest in (cancelling, {18, 61, 102}), (empty, {18}):
            job = SparseJob(DEVICE, kind, a, random(200))
            job.run(status=4)
            assert job.result["weakest_column"] in weakest, job.said
            assert not (job.out / "solution.npy").exists()
        nothing = SparseJob(DEVICE, kind, 0 * empty, random(200))
        assert b"every entry is zero" in matfit("run", nothing.spec, status=4).stderr
    job = SparseJob(DEVICE, "qr", cancelling[:, :150].T, random(150))
    job.run(status=4)
    assert job.result["weakest_row"] in {18, 61, 102} and "rank deficient" in job.said


def bad_scaling():
    a, x = scattered(300, 200), random(200)
    cols, rows = 10.0 ** (100 * random(200)), 10.0 ** (100 * random(200, 1))
    square = scattered(200, 200)
    for kind in KINDS:
        job = SparseJob(DEVICE, kind, square * rows, (square * rows) @ x)
        assert distance(job.run(), x) < 1e-12
    for size in 1e-200, 1e200:
        job = SparseJob(DEVICE, "qr", a * cols * size**0.5, random(300) * size)
        reference = np.linalg.lstsq(a, job.b / size, rcond=None)[0]
        assert distance(job.run() * cols / size**0.5, reference) < 1e-12


def sparse_extremes():
    import scipy.sparse as sp

    def make(kind, a, *rest, **keys):
        return (
            Job(DEVICE, kind, a, *rest, **keys)
            if a is None
            else SparseJob(DEVICE, kind, a, *rest, **keys)
        )

    extremes.check_all(make)
    # A long chain, whose unknowns change their units once along it.
    order = 5000
    units = np.where(np.arange(order) < order // 3, 2.0**100, 1)
    chain = sp.diags([-1, 2, -1], [-1, 0, 1], (order, order)) @ sp.diags(units)
    sp.save_npz("chain.npz", sp.csr_matrix(chain))
    job = SparseJob(DEVICE, "qr", "../chain.npz", np.r_[1.0, np.zeros(order - 2), 1])
    assert distance(job.run() * units, np.ones(order)) < 1e-14, job.result


def single_poisson():
    """Its condition is 4e6, half of what single precision can tell from singular."""
    order = 3000
    chain = {"generate": "diagonals", "rows": order, "offsets": [1], "diagonal": -2}
    job = SparseJob(DEVICE, "lu", chain, np.ones(order), precision="single")
    place = np.arange(1, order + 1)
    error = distance(job.run(), place * (place - order - 1) / 2)
    assert error <= job.result["forward_error"] < 1e-6, (error, job.result)
    assert job.result["factorization"] != "qr"


def spilling():
    a, b = poisson(18, permute=True, seed=3), random(18**3)
    for kind, keep in [(kind, False) for kind in KINDS] + [("qr", True)]:
        declared = {"structure": "positive_definite"} if kind == "lu" else {}
        job = SparseJob(DEVICE, kind, a, b, keep=keep, **declared)
        ordering = job.plan()["details"]["ordering_checksum"]
        x = job.run()
        assert job.report["plan"]["chunks"] == 1
        assert job.report["plan"]["details"]["ordering_checksum"] == ordering
        assert distance(job.run("least"), x) < 1e-11
        assert job.report["plan"]["chunks"] > 1 and job.result["backward_error"] < 1e-15


def factors_partly_in_memory():
    """Out of core, the memory to spare saves the solves reading."""
    for kind, side, keys in ("lu", 28, {"structure": "general"}), ("qr", 20, {"keep": True}):
        job = SparseJob(DEVICE, kind, poisson(side), random(side**3), **keys)
        plan = job.plan()
        x = job.run("least")
        read = job.report["measured"]["disk_read_bytes"]
        mem = (plan["min_mem_bytes"] + 3 * plan["mem_bytes"]) // 4
        job.caps = lambda room, mem=mem: ["--mem", f"{mem // 2**20}M"]
        assert distance(job.run(), x) < 1e-12 and job.report["plan"]["spilled_bytes"]
        measured = job.report["measured"]
        assert measured["disk_read_bytes"] < 0.6 * read, (kind, measured["disk_read_bytes"], read)
        assert measured["mem_peak_bytes"] <= job.report["plan"]["mem_bytes"] <= mem


def kept_factors():
    for kind, rows, cols in ("lu", 300, 300), ("qr", 400, 300), ("qr", 300, 400):
        a = scattered(rows, cols)
        kept = SparseJob(DEVICE, kind, a, name="kept")
        kept.run()
        moved = Path(shutil.move(kept.out, f"moved-{rows}-{cols}"))
        job = Job(["--cpus", "1"], kind, b=random(rows, 9, "complex128"), factors=moved)
        expect_solved(job, job.run(), a)
        assert not job.said, job.said
        b = random(3, rows)
        x = np.frombuffer(matfit("solve", moved, stdin=b.tobytes()).stdout).reshape(3, cols)
        assert backward_error(a, x.T, b.T) < 1e-15

        damaged = max((moved / "factors").rglob("*.mumps" if kind == "lu" else "r"))
        damaged.write_bytes(b"?" + damaged.read_bytes()[1:])
        assert b"damaged" in matfit("solve", moved, stdin=b.tobytes(), status=2).stderr


def laplacian(side):
    line = 2 * np.eye(side) - np.eye(side, k=1) - np.eye(side, k=-1)
    return np.kron(line, np.eye(side)) + np.kron(np.eye(side), line)


def expect_determinant(job, a):
    sizes = abs(a).max(1)
    sign, log = np.linalg.slogdet(a / sizes[:, None])
    log += np.log(sizes).sum()
    found = job.result["det_sign"]
    assert abs((complex(*found) if np.iscomplexobj(a) else found) - sign) < 1e-9, (found, sign)
    assert abs(job.result["log_abs_det"] - log) < 1e-9 * len(a), (job.result, log)


def determinants():
    for kind, dtype in itertools.product(KINDS[::-1], ["float64"] * 3 + ["complex128"]):
        a = scattered(150, 150, dtype) * 10.0 ** (20 * random(150, 1))
        job = SparseJob(DEVICE, kind, a, random(150), keep=dtype == "complex128")
        job.run()
        expect_determinant(job, a)
    again = Job(["--cpus", "1"], kind, b=random(150), factors=job.out, name="again")
    again.run()
    expect_determinant(again, a)


def symmetry():
    mesh, eye, units = laplacian(14), np.eye(196), 10.0 ** (30 * random(196))
    flawed, constraints = mesh.copy(), scattered(60, 196)
    flawed[195, 194] = np.nextafter(-1, 0)
    signs = (-1.0) ** (np.arange(196) + np.arange(196) // 14)
    for a, name in [
        (mesh, "cholesky"),
        (mesh * np.outer(units, units), "cholesky"),
        (mesh * 1e-300, "cholesky"),
        (mesh * np.outer(signs, signs) - 0.3 * eye, "ldlt"),  # only a late pivot shows it
        (np.block([[mesh, constraints.T], [constraints, np.zeros((60, 60))]]), "ldlt"),
        (mesh - (1 + 0.1j) * eye, "ldlt"),
        (mesh + 0.1j * (np.triu(mesh, 1) - np.tril(mesh, -1)), "lu"),
        (flawed, "lu"),
    ]:
        sizes = np.sqrt(np.where(a.diagonal(), abs(a.diagonal()), 1))
        x = random(len(a), 2, a.dtype)
        job = SparseJob(DEVICE, "lu", a, a @ (x / sizes[:, None]), keep=True)
        assert distance(job.run() * sizes[:, None], x) < 1e-11
        assert job.result["factorization"] == name and "LU instead" not in job.said, job.result
        unit = a / sizes / sizes[:, None]
        sign, log = np.linalg.slogdet(unit)
        assert abs(complex(*np.ravel(job.result["det_sign"])) - sign) < 1e-9
        assert abs(job.result["log_abs_det"] - log - 2 * np.log(sizes).sum()) < 1e-7
        is_real = name != "lu" and not np.iscomplexobj(a)
        negative = (np.linalg.eigvalsh(unit) < 0).sum() if is_real else None
        assert job.result.get("inertia", {}).get("negative") == negative
        served = matfit("solve", job.out, stdin=job.b.T.tobytes() * 3).stdout
        assert (
            distance(np.frombuffer(served, a.dtype).reshape(6, -1)[4:].T * sizes[:, None], x)
            < 1e-11
        )
    single = solve(
        "lu", (mesh * 1e30).astype("float32"), random(196, 1, "float32"), precision="single"
    )
    assert single.result["factorization"] == "cholesky"
    SparseJob(DEVICE, "lu", mesh - np.diag(mesh.sum(1)), random(196)).run(status=4)


def declared_structure():
    mesh, b = laplacian(14), random(196)
    for a, structure, name, complaint in [
        (mesh, "general", "lu", ""),
        (mesh, "symmetric", "ldlt", ""),
        (mesh - 0.3 * np.eye(196), "positive_definite", "ldlt", "not positive definite"),
        (mesh + np.eye(196, k=5), "positive_definite", "lu", "not symmetric"),
    ]:
        job = SparseJob(DEVICE, "lu", a, b, structure=structure)
        expect_solved(job, job.run())
        assert job.result["factorization"] == name
        assert complaint in job.said and bool(complaint) == bool(job.said), job.said
    general, auto, declared = (
        SparseJob(DEVICE, "lu", poisson(28), structure=structure).plan()
        for structure in ("general", "auto", "symmetric")
    )
    assert declared["min_mem_bytes"] < general["min_mem_bytes"] <= auto["min_mem_bytes"] + 2**21
    assert auto["flops"] < 0.55 * general["flops"] and auto["mem_bytes"] < general["mem_bytes"]


def ordering_on_any_cores():
    import families

    families.save("cells.npz", families.tetrahedra(350000))
    for a, name in ("../cells.npz", "metis"), (poisson(28, permute=True), "levels"):
        job = SparseJob(["--cpus", "1"], "lu", a)
        found = [
            json.loads(matfit("inspect", job.spec, "--json", "--cpus", cpus).stdout)["analysis"]
            for cpus in "12"
        ]
        assert found[0] == found[1] and found[0]["ordering"] == name, found
    by_metis = SparseJob(["--cpus", "1"], "lu", a, ordering="metis").plan()["details"]
    assert found[0]["factor_flops"] < 0.8 * by_metis["factor_flops"], (found, by_metis)


def trees_on_a_core():
    """MUMPS is given zeros that gather them, which a saved analysis holds."""
    import families

    a = families.save("hubs.npz", families.power_law(450000))
    x = random(a.shape[0])
    job = SparseJob(["--cpus", "1"], "lu", "../hubs.npz", a @ x)
    matfit("inspect", "--save", job.spec)
    assert Path("hubs.npz.matfit-lu").stat().st_size > 9 * len(x)
    assert distance(job.run(), x) < 1e-12 and not job.said, job.said


def served_vectors():
    """After a few vectors, `matfit solve` goes from MUMPS's factors to its own."""
    mesh = laplacian(20)
    band = random(400, 400) * (abs(np.subtract.outer(range(400), range(400))) < 2) + 5 * np.eye(400)
    band[200, [199, 300]] = 0, 1  # as long as its neighbours, in other columns
    for a, precision in [
        (band * 10.0 ** (20 * random(400, 1)), "double"),
        (mesh - 3.999 * np.eye(400) + 0.01 * np.eye(400, k=3), "double"),
        (mesh - (1 + 0.01j) * np.eye(400), "double"),
        (scattered(400, 400) * 10.0 ** (20 * random(400, 1)), "double"),
        (scattered(400, 400, "complex64"), "single"),
    ]:
        kept = SparseJob(DEVICE, "lu", a, precision=precision)
        kept.run()
        x = random(30, 400, a.dtype)
        b = (x @ a.T).astype(a.dtype)
        served = np.frombuffer(matfit("solve", kept.out, stdin=b.tobytes()).stdout, a.dtype)
        assert distance(served.reshape(x.shape), x) < 1e5 * np.finfo(a.dtype).eps


def kept_under_other_caps():
    b = random(18**3)
    for kind, made, used in [
        ("lu", "roomy", "least"),
        ("lu", "least", "roomy"),
        ("qr", "roomy", "least"),
    ]:
        general = {"structure": "general"} if kind == "lu" else {}
        kept = SparseJob(DEVICE, kind, poisson(18), b, name="kept", keep=True, **general)
        x = kept.run(made)
        job = Job(["--cpus", "1"], kind, b=b, factors=kept.out)
        assert distance(job.run(used), x) < 1e-12
        assert (job.report["plan"]["chunks"] > 1) == (used == "least")

    # Factors made for one right-hand side meet a block of them, with a large front.
    a = random(400, 400)
    a = a + a.T + 50 * np.eye(400)
    kept = SparseJob(DEVICE, "lu", a, name="kept")
    kept.run()
    job = Job(["--cpus", "1"], "lu", b=random(400, 64), factors=kept.out)
    expect_solved(job, job.run(), a)


def small_card():
    job = SparseJob(DEVICE, "qr", poisson(19), random(19**3, 2), keep=True)
    x = job.run()
    whole = job.report["plan"]["gpu_mem_bytes"]
    assert distance(job.run("least"), x) < 1e-11
    assert job.report["plan"]["gpu_mem_bytes"] < whole
    assert any(line["name"] == "slab of a front" for line in job.report["plan"]["buffers"])


def export():
    for a in scattered(90, 60, "complex128"), scattered(60, 60) * 100:
        job = SparseJob(DEVICE, "qr", a)
        job.run()
        matfit("export", job.out)
        r, p = (read_matrix_market(job.out / f"{name}.mtx") for name in "RP")
        m = (read_matrix_market(job.out / "D.mtx") @ a if len(a) == 60 else a) @ p
        assert np.array_equal(r, np.triu(r)) and distance(r.conj().T @ r, m.conj().T @ m) < 1e-14


def fixtures():
    folder = Path(__file__).parents[1] / "fixtures" / "sparse-1"
    a = read_matrix_market(folder / "a.mtx").real
    for kind in KINDS:
        b = random(len(a))
        x = np.frombuffer(matfit("solve", folder / kind, stdin=b.tobytes()).stdout)
        assert backward_error(a, x, b) < 1e-15
    later = folder.with_name("sparse-2")
    served = matfit("solve", later / "cholesky", stdin=np.ones(16).tobytes()).stdout
    assert backward_error(laplacian(4), np.frombuffer(served), np.ones(16)) < 1e-15
    for matrix in folder / "a.mtx", later / "a.mtx":
        job = SparseJob(DEVICE, "lu", str(matrix), np.ones(len(read_matrix_market(matrix))))
        expect_solved(job, job.run(), read_matrix_market(matrix).real)
        assert job.report["plan"]["details"]["analysis"] == "exact, saved"
    shutil.copytree(folder / "stopped", "stopped")
    said = matfit("run", shutil.copy(folder / "stopped.yaml", "."), *DEVICE).stderr
    assert b"resuming" in said and b"starting over" not in said, said
    assert json.loads(Path("stopped/report.json").read_text())["result"]["correct_digits"] == 15


def resuming():
    a, b = poisson(16), random(16**3)
    for kind, keep in [(kind, False) for kind in KINDS] + [("qr", True)]:
        job = SparseJob(DEVICE, kind, a, b, keep=keep)
        x, log = job.run(), job.result["log_abs_det"]
        for turn, room in enumerate(["least", "roomy", "least"] if kind == "qr" else ["least"]):
            job.run(room, status=75, env={"MATFIT_FAULT": "stop:2" if kind == "qr" else "stop:1"})
            assert ("resuming" in job.said) == (turn > 0) and "starting over" not in job.said
        job.device = ["--device", "cpu", "--cpus", "1"]
        assert distance(job.run(), x) < 1e-12
        assert "resuming" in job.said and "starting over" not in job.said, job.said
        assert abs(job.result["log_abs_det"] - log) < 1e-8 and job.result["det_sign"] == 1
        flops = job.report["measured"]["flops"]
        assert flops < 0.9 * job.report["plan"]["flops"], flops


def damaged_checkpoint():
    job = SparseJob(DEVICE, "qr", poisson(12), random(12**3))
    x = job.run()
    job.run(status=75, env={"MATFIT_FAULT": "stop:5"})
    (damaged,) = job.out.rglob("waiting-*")
    damaged.write_bytes(b"?" + damaged.read_bytes()[1:])
    assert distance(job.run(), x) < 1e-12 and "starting over" in job.said


def outgrown_prediction():
    a, b = fill_in(FILL_IN[0][0], diagonal=1e-9), np.ones(16385)
    job = SparseJob(DEVICE, "lu", a, b, structure="symmetric")
    assert diagonals_error(job.run(), a["offsets"], 1e-9) < 1e-14
    assert job.result["method"] == "LDLT out of core" and "outgrew" in job.said, job.said
    # Long enough that its delayed pivots outgrow the least memory by a wide margin.
    a, b = {**a, "rows": 32769}, np.ones(32769)
    job = SparseJob(DEVICE, "lu", a, b, structure="symmetric", precision="single")
    job.caps = lambda room: ["--mem", f"{job.plan()['min_mem_bytes'] // 2**20 + 8}M"]  # for QR
    assert diagonals_error(job.run(), a["offsets"], 1e-9) < 1e-7
    assert job.result["method"] == "QR" and "static pivots" in job.said and "by LU" in job.said


def grown_pivots():
    """They spoil refinement, but the matrix is not singular."""
    import families

    for seed in 1, 2:
        a, b = families.growing(seed).toarray(), random(1000)
        job = SparseJob(DEVICE, "lu", a, b, precision="single")
        assert distance(job.run(), np.linalg.solve(a, b)) < 1e-5


def choice_of_path():
    filling = SparseJob(DEVICE, "qr", scattered(300, 300, per_line=25), random(300), method="auto")
    expect_solved(filling, filling.run())
    assert "multifrontal" not in filling.report["plan"]["method"]
    assert "multifrontal" in SparseJob(DEVICE, "qr", poisson(10), method="auto").plan()["method"]


def saved_analysis():
    chain = {"generate": "diagonals", "rows": 420000, "offsets": [1], "diagonal": 4}
    job = SparseJob(["--cpus", "1"], "qr", chain, np.ones(420000))
    assert job.plan()["estimated"]
    matfit("inspect", "--save", job.spec)
    plan = job.plan()
    assert not plan["estimated"] and "saved" in plan["details"]["analysis"]
    assert abs(job.run()[1000] - 1 / 6) < 1e-15
    assert (
        job.report["plan"]["details"]["ordering_checksum"] == plan["details"]["ordering_checksum"]
    )
    job.spec.write_text(job.spec.read_text().replace('"offsets": [1]', '"offsets": [2]'))
    assert job.plan()["estimated"]


def sweep_over_shifts():
    import scipy.sparse as sp

    mesh, b = sp.csr_matrix(laplacian(14)), random(196)
    job = SparseJob(DEVICE, "lu", "../first.npz", b)
    sp.save_npz("first.npz", mesh)
    matfit("inspect", "--save", job.spec)
    for a, name, is_saved in [
        (mesh - 1.5 * sp.eye(196), "ldlt", True),
        (mesh + 0.5 * sp.triu(mesh), "lu", True),
        (mesh[np.roll(range(196), 1)], "lu", False),
    ]:
        sp.save_npz("next.npz", sp.csr_matrix(a))
        job = SparseJob(DEVICE, "lu", "../next.npz", b)
        assert ("saved" in job.plan()["details"]["analysis"]) == is_saved
        expect_solved(job, job.run(), a.toarray())
        assert ("saved" in job.report["plan"]["details"]["analysis"]) == is_saved
        assert job.result["factorization"] == name


def dense_when_it_must():
    from families import random_graph, save

    a = save("graph.npz", random_graph(44000))
    job = SparseJob(["--cpus", "1"], "lu", "../graph.npz", a @ np.ones(4000), method="auto")
    assert "multifrontal" in job.plan()["method"]
    assert distance(job.run("least"), np.ones(4000)) < 1e-12
    assert "multifrontal" not in job.report["plan"]["method"]

    wide = random(40, 30001) * (random(40, 30001) > 0.4)
    job = SparseJob(["--cpus", "1"], "qr", wide, random(40), method="dense")
    assert distance(job.run("least"), np.linalg.lstsq(wide, job.b, rcond=None)[0]) < 1e-12
    assert "streaming" in job.report["plan"]["method"]


def surveyed_plans():
    """Too heavy for a login node to analyse; the chain is too long to survey whole."""
    import families

    for family, kind, entries in [
        (families.block, "qr", 1300000),
        (families.arrow, "lu", 1300000),
        (families.shuffled_2d, "lu", 1300000),
    ]:
        a = families.save("heavy.npz", family(entries))
        job = SparseJob(["--cpus", "1"], kind, "../heavy.npz", np.ones(a.shape[0]))
        estimate = job.plan("--large")
        matfit("inspect", "--save", job.spec)
        exact = job.plan("--large")
        assert estimate["estimated"] and not exact["estimated"]
        assert 0.9 < estimate["mem_bytes"] / exact["mem_bytes"] < 1.3, (family, estimate, exact)
        assert estimate["min_mem_bytes"] > 0.9 * exact["min_mem_bytes"]
    chain = {"generate": "diagonals", "rows": 2500000, "offsets": [1]}
    details = SparseJob(["--cpus", "1"], "lu", chain).plan("--large")["details"]
    assert details["factor_nnz"] < 10 * chain["rows"] and details["largest_front_rows"] < 13


def survey_cut_short():
    """The band of what was read is then taken for the separator."""
    import families

    families.save("solid.npz", families.elasticity(2000000))
    job = SparseJob(["--cpus", "1"], "lu", "../solid.npz")
    words = "plan", job.spec, "--large", "--json"
    cut = json.loads(matfit(*words, env={"MATFIT_FAULT": "read-error:120"}).stdout)["details"]
    assert 1600 < cut["largest_front_rows"] < 2000, cut  # METIS's is 1800; the survey's, 2500


def reference_matrices():
    import scipy.io

    dependent = {"Ragusa16", "dwt_878", "gent113", "zenios"}
    paths = sorted(Path(os.environ["MATFIT_REFERENCE_DATA"], "mm").glob("*.mtx"))
    assert dependent < {path.stem for path in paths}
    for path in paths:
        a = scipy.io.mmread(str(path).replace("_jumbled", "")).tocsr()
        b = random(a.shape[0])
        for kind in KINDS if a.shape[0] == a.shape[1] else ["qr"]:
            job = SparseJob(DEVICE, kind, str(path), b)
            if path.stem == "skew_fp64":
                assert b"finite" in matfit("run", job.spec, status=2).stderr
            elif path.stem in dependent:
                job.run(status=4)
            else:
                x = job.run()
                residual, norm = b - a @ x, abs(a).sum(1).max()
                if a.shape[0] > a.shape[1]:
                    residual = a.T @ residual / abs(a).sum(0).max()
                error = abs(residual).max() / (norm * abs(x).max() + abs(b).max())
                assert max(error, job.result["backward_error"]) <= 1e-12, (path, kind, error)


for name in sys.argv[2:]:
    globals()[name]()
    print("ok", name, flush=True)
