"""MultiLogReg by the book, in dense NumPy, for the tests to compare with."""

import numpy as np


def write_problem(rows, cols, labels, density=0.4):
    """Saves one problem as X.npy with Y.npy, and as X.libsvm. Column 1 is constant."""
    random = np.random.default_rng(1)
    x = random.normal(2, 1, (rows, cols)) * (random.random((rows, cols)) < density)
    x[:, 0], x[:, -1] = 0.3, 10 * x[:, -1] + 1
    scores = (x - x.mean(0)) @ random.normal(0, 0.2, (cols, len(labels)))
    y = np.array(labels)[(scores + random.gumbel(size=scores.shape)).argmax(1)]
    np.save("X.npy", x)
    np.save("Y.npy", y)
    with open("X.libsvm", "w") as file:
        for row, label in zip(x, y):
            print(label, *(f"{j + 1}:{row[j]:.17g}" for j in row.nonzero()[0]), file=file)


def probabilities(x, b):
    scores = np.pad(x @ b, ((0, 0), (0, 1)))
    odds = np.exp(scores - scores.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


class Problem:
    """X.npy and Y.npy in the solver's space. `order` lists the labels with the baseline last."""

    def __init__(self, icpt, reg, order):
        x, y = np.load("X.npy"), np.load("Y.npy")
        self.transform = np.eye(x.shape[1] + (icpt > 0))
        if icpt == 2:
            scale = 1 / np.where(np.ptp(x, axis=0) > 0, x.std(0, ddof=1), 1)
            self.transform[:-1, :-1] *= scale
            self.transform[-1, :-1] = -x.mean(0) * scale
        self.x = (np.c_[x, np.ones(len(x))] if icpt else x) @ self.transform
        self.y = y[:, None] == np.array(order)
        self.penalty = reg * (np.arange(len(self.transform)) < x.shape[1])[:, None]
        self.zero = np.zeros((len(self.transform), len(order) - 1))

    def value(self, b):
        return -np.log(probabilities(self.x, b)[self.y]).sum() + (self.penalty * b * b).sum() / 2

    def gradient(self, b):
        return self.x.T @ (probabilities(self.x, b) - self.y)[:, :-1] + self.penalty * b

    def curvature(self, b, v):
        p = probabilities(self.x, b)[:, :-1]
        q = p * (self.x @ v)
        return self.x.T @ (q - p * q.sum(1, keepdims=True)) + self.penalty * v

    def gradient_left(self, coefficients):
        b = np.linalg.solve(self.transform, coefficients)
        return np.linalg.norm(self.gradient(b)) / np.linalg.norm(self.gradient(self.zero))

    def trust_region_step(self, b, radius, most):
        step, residual = self.zero, -self.gradient(b)
        direction, goal, count = residual, 0.1 * np.linalg.norm(residual), 0
        while count < most and np.linalg.norm(residual) > goal:
            product, squares, count = self.curvature(b, direction), (residual**2).sum(), count + 1
            distance = squares / (direction * product).sum()
            if np.linalg.norm(step + distance * direction) > radius:
                terms = (direction**2).sum(), 2 * (step * direction).sum(), (step**2).sum()
                return step + np.roots(terms - np.array([0, 0, radius**2])).max() * direction, count
            step, residual = step + distance * direction, residual - distance * product
            direction = residual + (residual**2).sum() / squares * direction
        return step, count

    def trust_region_log(self, iterations, most):
        """The values that SystemDS's log would have, by (name, iteration)."""
        b = self.zero
        radius = 0.5 * np.sqrt(len(b)) / np.linalg.norm(self.x, axis=1).max()
        log = {("OBJECTIVE", 0): self.value(b), ("TRUST_DELTA", 0): radius}
        for iteration in range(1, iterations + 1):
            step, count = self.trust_region_step(b, radius, most)
            slope, length = (self.gradient(b) * step).sum(), np.linalg.norm(step)
            drop = self.value(b) - self.value(b + step)
            ratio = drop / (-slope - (step * self.curvature(b, step)).sum() / 2)
            assert ratio > 0.25, "the test problem should not need the radius cut"
            radius = min(radius, length) if iteration == 1 else radius
            wanted = length * max(0.25, slope / (drop + slope) / 2)
            radius = np.clip(wanted, radius if ratio >= 0.75 else radius / 4, 4 * radius)
            b = b + step
            values = {
                "LINEAR_TERM_MIN": min(0, (self.x @ b).min()),
                "LINEAR_TERM_MAX": max(0, (self.x @ b).max()),
                "NUM_CG_ITERS": count,
                "POINT_STEP_NORM": length,
                "OBJECTIVE": self.value(b),
                "OBJ_DROP_RATIO": ratio,
                "GRADIENT_NORM": np.linalg.norm(self.gradient(b)),
                "TRUST_DELTA": radius,
            }
            log.update({(name, iteration): value for name, value in values.items()})
        return log
