"""Seeded random jobs for the promise test. Each maker writes its input files and returns a spec."""

import math

import numpy as np

MIB = 1 << 20


def between(rng, least, most):
    return round(math.exp(rng.uniform(math.log(least), math.log(most))))


def generated(rng, rows, cols, **keys):
    return {"generate": "random", "rows": rows, "cols": cols, "seed": rng.randrange(1000), **keys}


def stored(rng, folder, name, matrix):
    if np.isrealobj(matrix) and matrix.size < 100_000 and rng.random() < 0.5:
        np.savetxt(folder / f"{name}.csv", matrix, delimiter=",", fmt="%.9g")
        return f"{name}.csv"
    np.save(folder / f"{name}.npy", np.asarray(matrix, order=rng.choice("CF")))
    return f"{name}.npy"


def dense_input(rng, folder, rows, cols, is_complex):
    """Well conditioned, so that results can be compared closely."""
    diagonal = 2 * math.sqrt(max(rows, cols))
    if rows * cols > 2_000_000 or rng.random() < 0.5:
        dtype = "complex128" if is_complex else "float64"
        return generated(rng, rows, cols, dtype=dtype, diagonal=diagonal)
    values = np.random.default_rng(rng.randrange(1000))
    matrix = values.uniform(-1, 1, (rows, cols)) + diagonal * np.eye(rows, cols)
    if is_complex:
        matrix = matrix + 1j * values.uniform(-1, 1, (rows, cols))
    return stored(rng, folder, "A", values.permutation(matrix))


def dense_job(rng, folder, job, rows, cols, sides):
    matrix = dense_input(rng, folder, rows, cols, is_complex=rng.random() < 0.25)
    return {
        "job": job,
        "inputs": {"A": matrix, "B": generated(rng, rows, sides)},
        "precision": rng.choice(["double", "double", "single"]),
        "output": {"keep_factors": rng.random() < 0.2},
    }


def lu(rng, folder, scale):
    order = between(rng, 30, 1800 * scale)
    return dense_job(rng, folder, "lu", order, order, between(rng, 1, 200))


def qr(rng, folder, scale):
    short = between(rng, 2, 700 * scale)
    long = between(rng, short, 2_000_000 * scale**2 // short)
    rows, cols = (short, long) if rng.random() < 0.25 else (long, short)
    return dense_job(rng, folder, "qr", rows, cols, between(rng, 1, 8))


def table(rng, folder, rows, levels):
    values = np.random.default_rng(rng.randrange(1000))
    columns = values.uniform(1, 2, (rows, 5))
    columns[:, 0] = np.arange(rows) % levels
    np.savetxt(folder / "A.csv", columns, "%.6g", ",", header="g,x,w,y,z", comments="")
    return {"path": "A.csv", "categorical": "g", "weights": "w", "target": ["y", "z"]}


def regression(rng, folder, scale):
    params = {"icpt": 1} | rng.choice([{}, {"reg": 1}, {"rcond": "auto"}])
    if rng.random() < 0.4:
        inputs = {"A": table(rng, folder, between(rng, 2000, 20000), between(rng, 2, 300))}
    else:
        cols = between(rng, 2, 600 * scale)
        rows = between(rng, 2 * cols, 2_000_000 * scale**2 // cols)
        if "rcond" in params and rng.random() < 0.5:
            rows, cols = cols, rows
        inputs = {"A": generated(rng, rows, cols), "B": generated(rng, rows, between(rng, 1, 8))}
    output = {"statistics": True, "fitted": rng.random() < 0.5}
    return {"job": "qr", "inputs": inputs, "params": params, "output": output}


def sparse_regression(rng, folder, _scale):
    matrix = table(rng, folder, between(rng, 6000, 20000), between(rng, 1100, 3000))
    params = {"icpt": 1, "method": "sparse"} | rng.choice([{}, {"rcond": "auto"}])
    return {"job": "qr", "inputs": {"A": matrix}, "params": params, "output": {"fitted": True}}


# These two outgrow the least memory of a card, in which most of the above fit whole.


def card_lu(rng, folder, _scale):
    order = rng.randint(2100, 2300)
    return dense_job(rng, folder, "lu", order, order, between(rng, 1, 8))


def card_qr(rng, folder, _scale):
    return dense_job(rng, folder, "qr", rng.randint(5000, 6000), rng.randint(800, 900), 1)


def model_job(rng, matrix, iterations):
    params = {"icpt": rng.randrange(3), "reg": 1, "moi": iterations, "mii": 2}
    params["solver"] = rng.choice(["auto", "auto", "tron"])
    if iterations % 3 == 0:
        params |= {"reg": [1, 10], "validation": 0.2, "class_weight": "balanced", "moi": 2}
    return {"job": "multilogreg", "inputs": {"X": matrix}, "params": params}


def labelled(rng, rows, cols, classes, density):
    return generated(rng, rows, cols, generate="classes", classes=classes, density=density)


def libsvm(rng, folder, rows, cols, classes):
    with (folder / "X.libsvm").open("w") as file:
        for row in range(rows):
            columns = sorted(rng.sample(range(1, cols + 1), min(cols, 8)))
            print(row % classes + 1, *(f"{col}:{rng.random():.4f}" for col in columns), file=file)
    return "X.libsvm"


def multilogreg(rng, folder, scale):
    cols, classes = between(rng, 5, 3000), between(rng, 2, 150)
    density = rng.choice([1, min(1, 10 / cols)])
    most_rows = min(
        300_000, 1e8 / (cols * density * classes), 4e6 / (cols * density), 2e6 / classes
    )
    rows = between(rng, 200, max(most_rows * scale**2, 200))
    if rng.random() < 0.25:
        matrix = libsvm(rng, folder, min(rows, 4000), cols, classes)
    else:
        matrix = labelled(rng, rows, cols, classes, density)
    spec = model_job(rng, matrix, iterations=rng.randint(2, 6))
    return spec | {"precision": rng.choice(["double", "double", "single"])}


def lean_multilogreg(rng, _folder, _scale):
    cols = between(rng, 60000, 90000)
    matrix = labelled(rng, between(rng, 2000, 20000), cols, between(rng, 9, 12), 30 / cols)
    params = {"icpt": rng.randrange(3), "reg": rng.choice([0, 1]), "moi": 4}
    return {"job": "multilogreg", "inputs": {"X": matrix}, "params": params}


def sparse(rng, _folder, _scale):
    if rng.random() < 0.5:
        grid = between(rng, 5, 22)
        rows, matrix = grid**3, {"generate": "poisson", "grid": grid}
    else:
        rows = between(rng, 500, 12000)
        offsets = [1, rng.randint(2, 20), rng.randint(21, 400)]
        matrix = {"generate": "diagonals", "rows": rows, "offsets": offsets, "diagonal": 7}
    matrix["permute"] = rng.random() < 0.3
    inputs = {"A": matrix, "B": generated(rng, rows, between(rng, 1, 8))}
    return {"job": rng.choice(["lu", "qr"]), "inputs": inputs}


def sparse_qr(rng, folder, scale):
    return sparse(rng, folder, scale) | {"job": "qr"}


# The large ones take much memory for few flops.


def large_square_lu(rng, _folder, _scale):
    order = rng.randint(8400, 8600)
    matrix = generated(rng, order, order, diagonal=2 * math.sqrt(order))
    return {"job": "lu", "inputs": {"A": matrix, "B": generated(rng, order, 1)}}


def streamed_wide_qr(rng, _folder, scale):
    rows = rng.randint(20, 120)
    matrix = generated(rng, rows, rng.randint(30000, 50000) * scale)
    return {"job": "qr", "inputs": {"A": matrix, "B": generated(rng, rows, rng.randint(1, 3))}}


def large_wide_qr(rng, _folder, scale):
    rows = rng.randint(4, 8) * scale
    matrix = generated(rng, rows, rng.randint(540, 600) * MIB * scale // (8 * (rows + 3)))
    return {"job": "qr", "inputs": {"A": matrix, "B": generated(rng, rows, 1)}}


def large_model(rng, _folder, _scale):
    classes = rng.randint(20, 150)
    cols = rng.randint(12_500_000, 13_500_000) // classes
    return model_job(rng, labelled(rng, 2000, cols, classes, 400 / cols), iterations=2)


def large_data(rng, _folder, scale):
    cols = rng.randint(100, 1000)
    rows = rng.randint(560, 640) * MIB * scale // (8 * cols)
    return model_job(rng, labelled(rng, rows, cols, rng.randint(2, 8), 1), iterations=2)
