"""Solutions in long double, by iterative refinement with residuals of about 80 bits."""

import numpy as np

SLICE_BITS = 17  # 2^18 products of two slices add up exactly in double


def extended(values):
    return values.astype(np.result_type(values, np.longdouble))


def slices(values, axis=None):
    """Three doubles that sum to each value, the first two short (Ozaki and others, 2012)."""
    double = complex if np.iscomplexobj(values) else float
    grid = np.ldexp(1.0, np.frexp(np.abs(values).max(axis).astype(float))[1])
    parts = []
    for _ in range(2):
        grid = grid / 2**SLICE_BITS
        parts.append(np.rint(values.astype(double) / grid) * grid)
        values = values - parts[-1]
    return [*parts, values.astype(double)]


def residual(b, a_slices, x):
    x_slices = slices(x, axis=0)
    r = extended(b)
    for i, j in [(0, 0), (0, 1), (1, 0)]:
        r -= a_slices[i] @ x_slices[j]
    high, middle, low = a_slices
    return r - (high @ x_slices[2] + middle @ sum(x_slices[1:]) + low @ sum(x_slices))


def norm(a):
    """The 2-norm, by the power method."""
    v = np.cos(np.arange(a.shape[1]))
    for _ in range(8):
        v = ((a @ (v / np.linalg.norm(v))).conj() @ a).conj()
    return np.linalg.norm(v) ** 0.5


def refine(inverse, residual_of, x):
    """The solution, and the relative size of its last correction."""
    previous = np.inf
    while True:
        step = inverse @ residual_of(x).astype(inverse.dtype)
        x = x + step
        size = (np.abs(step).max(0) / np.abs(x).max(0)).max()
        if size < 1e-18 or not size < previous / 2:
            assert size < 1e-12, f"the reference stalled at {size:.1e}"
            return x, float(size)
        previous = size


def solve_square(a, b):
    """x, its uncertainty, and the condition of a."""
    q, r = np.linalg.qr(a)  # LU's pivots may grow
    inverse, parts = np.linalg.solve(r, q.conj().T), slices(a)
    x, doubt = refine(inverse, lambda x: residual(b, parts, x), extended(inverse @ b))
    condition = norm(a) * norm(inverse)
    return x, doubt + condition * 2.0**-80, condition


def solve_weighted(a, weights, b, adjoint):
    """With W = diag(weights): the x of least |W (a x - b)|, or with `adjoint` the shortest x with
    (W a)^H x = b; its uncertainty; and its condition. The rows of weight over 1 get multipliers t,
    which keeps the system well conditioned at any weight:
        [L^H L  H^H   ] [y]
        [H      -W^-2 ] [t], for the light rows L, weighted, and the heavy rows H, unweighted."""
    cols, heavy = a.shape[1], weights > 1
    light_weights, softness = np.minimum(weights, 1)[:, None], weights[heavy, None] ** -2.0
    a = a * light_weights
    gram = a[~heavy].conj().T @ a[~heavy]
    inverse = np.linalg.inv(
        np.block([[gram, a[heavy].conj().T], [a[heavy], -np.diag(softness[:, 0])]])
    )
    parts, zeros = slices(a), np.zeros((len(a), b.shape[1]), b.dtype)
    transposed = [part.T for part in parts]
    per_row, per_column = (zeros, b) if adjoint else (b * light_weights, zeros[:cols])

    def residual_of(unknowns):
        r, t = residual(per_row, parts, unknowns[:cols]), unknowns[cols:]
        constraints = r[heavy] + softness * t
        r[heavy] = -t
        return np.r_[residual(per_column.conj(), transposed, -r.conj()).conj(), constraints]

    unknowns, doubt = refine(inverse, residual_of, extended(zeros[: len(inverse)]))
    y, spectrum = unknowns[:cols], np.linalg.eigvalsh(gram) ** 0.5
    condition = spectrum[-1] / spectrum[0]
    if adjoint:
        x = -residual(zeros, parts, y)
        x[heavy] = unknowns[cols:] / weights[heavy, None]
        return x, doubt + condition * np.finfo(np.longdouble).eps, condition
    fit = y.astype(a.dtype)
    misfit = np.linalg.norm((per_row - a @ fit)[~heavy], axis=0) / np.linalg.norm(fit, axis=0)
    return y, doubt, condition * (1 + misfit.max() / spectrum[0])
