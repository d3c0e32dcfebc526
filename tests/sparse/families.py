"""Sparse matrices of ten and more families, each of about a given number of entries."""

import itertools

import numpy as np
import scipy.sparse as sp
from scipy.spatial import Delaunay

RANDOM = np.random.default_rng(0)


def laplacian(*sides):
    a = sp.csr_matrix((1, 1))
    for side in sides:
        a = sp.kronsum(a, sp.diags([-1, 2, -1], [-1, 0, 1], (side, side)), format="csr")
    return a


def shuffled(a):
    order = RANDOM.permutation(a.shape[0])
    return a.tocsr()[order][:, order]


def skewed(a):
    """The same pattern, with unsymmetric values."""
    return a + 0.25 * (sp.triu(a, 1) - sp.tril(a, -1))


def of_edges(n, starts, ends):
    edges = sp.coo_matrix((np.ones(len(starts)), (starts, ends)), (n, n))
    edges = (edges + edges.T).tocsr()
    return sp.diags(np.ravel(edges.sum(1)) + 1) - edges


def mesh_2d(entries):
    side = round((entries / 5) ** 0.5)
    return laplacian(side, side)


def mesh_3d(entries):
    side = round((entries / 7) ** (1 / 3))
    return laplacian(side, side, side)


def shuffled_2d(entries):
    return skewed(shuffled(mesh_2d(entries)))


def shuffled_3d(entries):
    return shuffled(mesh_3d(entries))


def elasticity(entries):
    """Three unknowns at each point of a 27-point stencil."""
    side = round((entries / 243) ** (1 / 3))
    line = sp.diags([1, 4, 1], [-1, 0, 1], (side, side))
    return sp.kron(sp.kron(sp.kron(line, line), line), np.eye(3) + 0.1)


def triangulated(points):
    corners = Delaunay(points).simplices
    pairs = list(itertools.combinations(range(corners.shape[1]), 2))
    return of_edges(len(points), *(corners[:, ends].ravel() for ends in zip(*pairs)))


def triangles(entries):
    return triangulated(RANDOM.random((entries // 7, 2)))


def tetrahedra(entries):
    return skewed(triangulated(RANDOM.random((entries // 16, 3))))


def tridiagonal(entries):
    return sp.diags([-1, 2.01, -1], [-1, 0, 1], (entries // 3, entries // 3))


def banded(entries):
    offsets = np.arange(-20, 21)
    return sp.diags(1 + 60.0 * (offsets == 0) + offsets / 50, offsets, (entries // 41,) * 2)


def block(entries):
    return sp.kron(sp.eye(entries // 400), RANDOM.standard_normal((20, 20)) + 10 * np.eye(20))


def arrow(entries):
    n = entries // 13
    border = sp.csr_matrix(RANDOM.standard_normal((n, 5)) / n**0.5)
    return sp.bmat([[sp.diags([-1, 4, -1], [-1, 0, 1], (n, n)), border], [border.T, 9 * sp.eye(5)]])


def circuit(entries):
    """Short wires, a few long ones, and four supply rails."""
    n = entries // 5
    starts = RANDOM.integers(0, n, 2 * n)
    ends = (starts + RANDOM.integers(1, 30, 2 * n)) % n
    ends[: n // 200] = RANDOM.integers(0, n, n // 200)
    ends[-n // 20 :] = RANDOM.integers(0, 4, -(-n // 20))
    return skewed(of_edges(n, starts, ends))


def power_law(entries):
    n = int(entries / 3.4)
    starts = np.r_[np.arange(n), RANDOM.integers(0, n, n // 5)]
    return of_edges(n, starts, (starts * RANDOM.random(len(starts)) ** 4).astype(int))


def random_graph(entries):
    n = entries // 11
    return of_edges(n, *RANDOM.integers(0, n, (2, 5 * n)))


def fixed_effects(entries):
    """Least squares with an effect for each worker and each firm, and two covariates."""
    rows = entries // 4
    workers, firms = rows // 10, rows // 400
    worker = np.arange(rows) % workers
    firm = np.where(RANDOM.random(rows) < 0.8, worker % firms, RANDOM.integers(0, firms, rows))
    dummies = [sp.csr_matrix((np.ones(rows), (np.arange(rows), of))) for of in (worker, firm)]
    return sp.hstack([dummies[0], dummies[1][:, 1:], RANDOM.standard_normal((rows, 2))])


def saddle_point(entries):
    """Darcy flow on a staggered grid."""
    side = round((entries / 14) ** 0.5)
    step, eye = sp.diags([-1, 1], [0, 1], (side, side + 1)), sp.eye(side)
    divergence = sp.hstack([sp.kron(eye, step), sp.kron(step, eye)])
    mass = sp.diags([1, 4, 1], [-1, 0, 1], (side + 1, side + 1))
    masses = sp.block_diag([sp.kron(eye, mass), sp.kron(mass, eye)])
    return sp.bmat([[masses, divergence.T], [divergence, None]])


FAMILIES = [
    (mesh_2d, "lu"),
    (mesh_3d, "lu"),
    (shuffled_2d, "lu"),
    (shuffled_3d, "lu"),
    (elasticity, "lu"),
    (triangles, "lu"),
    (tetrahedra, "lu"),
    (tridiagonal, "lu"),
    (banded, "lu"),
    (arrow, "lu"),
    (circuit, "lu"),
    (power_law, "lu"),
    (random_graph, "lu"),
    (saddle_point, "lu"),
    (block, "qr"),
    (fixed_effects, "qr"),
    (mesh_2d, "qr"),
]


def save(path, a):
    a = sp.csr_matrix(a)
    a.eliminate_zeros()
    sp.save_npz(path, a, compressed=False)
    return a


def growing(seed, side=10):
    """Symmetric, with a condition near 1e6, and a diagonal that only just passes as pivots."""
    random = np.random.default_rng(seed)
    a = sp.triu(laplacian(side, side, side), 1).tocsr()
    a.data = random.choice([-1.0, 1], a.nnz)
    a = a + a.T + sp.diags(random.choice([-0.015, 0.015], side**3))
    values = np.linalg.eigvalsh(a.toarray())
    return a - (values[abs(values).argmin()] + 2e-6) * sp.eye(side**3)
