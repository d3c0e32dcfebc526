"""Small problems at the edges of scaling and refinement, for dense and sparse jobs alike. Each
takes `make`, which is Job or SparseJob with its device."""

import numpy as np
from harness import distance, exact_solution, expect_true_digits, random


def heavy_rows(make):
    """They contradict each other; or one is zero, and only its right-hand side is large."""
    weight = 1e14
    disputed = np.array([[1, 0], [0, 1], *[[weight, -weight]] * 3])
    expect_true_digits(make("qr", disputed, np.array([1, 2, 0.3 * weight, weight, -weight])), 13)
    for rows, size in (6, 1e37), (6, 1e99), (60, 1e37), (60, 1e99):
        a, b = random(rows, 3), random(rows)
        a[1], b[1] = 0, size
        job = make("qr", a, b)
        expect_true_digits(job, 13)
        assert abs(job.result["residual_norm"] / size - 1) < 1e-9, job.result


def repeated_constraints(make):
    """Of a polynomial fit, whose light rows have faint entries. Each pair has a weight of its own."""
    points, weights = np.r_[np.geomspace(1e-4, 1, 30), 0.25, 0.25, 0.5, 0.5], np.ones(34)
    weights[30:] = 1e16, 1e16, 1e20, 1e20
    a = np.vander(points, 8) * weights[:, None]
    b = np.r_[np.sin(5 * points[:30]), 1, 1.1, 0.5, 0.7] * weights
    expect_true_digits(make("qr", a, b), 12)
    expect_true_digits(make("qr", a.T.copy(), random(8)), 12)


def late_correction(make):
    """x[0] rests on an equation that shows only once the larger ones are left out."""
    a = np.zeros((7, 7))
    a[0, 4], a[1, [2, 4, 5]] = 1.919e-13, (-3.496e-42, -1.017e-25, -1.091e-37)
    a[2, [0, 1, 6]] = 3.719e-60, -9.139e3, -5.878e-20
    a[3, [0, 2, 6]] = -4.52e-64, 4.006e-34, -4.027e-25
    a[4, [1, 3, 5, 6]] = -2.433e-48, 1.538e11, -2.737e45, 1.338e-20
    a[5, [1, 6]], a[6, [3, 5]] = (-42.09, -8.666e12), (2.065e-59, 1.797e-19)
    b = np.array([-1.677e-13, -1.865e-26, 1.907e4, 7.42e-25, 3.958e45, -2.074e12, -3.239e-19])
    first = make("qr", a, name="first")
    first.run()
    job = make("qr", None, b, factors=first.out)
    assert distance(job.run(), exact_solution(a, b)) <= job.result["forward_error"] < 1e-13


def pinned_unknowns(make):
    """Rows of weight 1e99 pin some unknowns of a sparse fit, or its adjoint's columns do."""
    for _ in range(4):
        a = np.vstack([np.eye(6) * 2, random(12, 6) * (random(12, 6) > 0)])
        a = np.vstack([a, np.eye(6)[:3] * random(3, 1) * 1e99])
        expect_true_digits(make("qr", a, random(21) * np.abs(a).max(1)), 13)
        a[-3:] = random(3, 6) * [[1e6], [1e99], [1e99]]
        expect_true_digits(make("qr", a.T.copy(), random(6)), 13)


def nearly_dependent_caps(make):
    """A Markov chain's balance and its sum. Under caps its solution creeps, by little each step."""
    up, down = [1.4e-8, 5.8e-17, 5.7e-13, 6.7e-18, 1.8e-15], [1e-18, 2.7e-9, 0.44, 2.3e-7, 1e-24]
    a = np.diag(up, -1) + np.diag(down, 1)
    a = np.vstack([a - np.diag(a.sum(0) + np.eye(6)[5] * 5e-26), np.ones(6)])
    expect_true_digits(make("qr", a, np.array([0.13, 0.005, 0.21, 0.44, 1.16, -0.84, 1.25])), 13)


def drift_below_rounding(make):
    """Another such chain, whose solution creeps by less than its rounding."""
    up = [2.96e-20, 0.115, 7.04e-7, 1.87e-11, 1.18e-30, 4.77e-9, 1.45e-9]
    a = np.eye(8, 7, -1) * up + np.eye(8, 7, 1) * [
        0,
        7.09e-30,
        1.94e-16,
        3.32e-21,
        3.6e-18,
        5.6e-5,
        9.28e-4,
    ]
    a = np.vstack([a - np.eye(8, 7) * a.sum(0), np.ones(7)]).astype("f4")
    b = np.array([0.468, -0.373, -0.409, -1.54, 1.65, 1.61, 1.81, -0.972, -0.561], "f4")
    expect_true_digits(make("qr", a, b, precision="single"), 6)


def graded_weights(make):
    """Rows of every weight, with a condition near 1 / epsilon."""
    for seed in range(12):
        draw = np.random.default_rng(seed)
        a = draw.standard_normal((7, 5)) * 10.0 ** np.array([[-6, 12, 0, 9, -10, 7, -3]]).T
        expect_true_digits(make("qr", a, np.ones(7)), 12)


def dependent_heavy_columns(make):
    """Columns 2 and 8 are parallel, and caps hide their true weights. x[7] is -2e-16."""
    a = np.zeros((6, 10))
    a[0, [0, 4, 5]] = -15, -1.5e-29, 1e-14
    a[1, [0, 1, 2, 3, 7, 9]] = -1e-28, 7.4e22, 2.7e-9, -0.52, -7.9e5, -1e-23
    a[2, [1, 2, 4]] = 2e-5, 1.6e-20, -8e10
    a[3, [1, 4, 5, 9]] = 5.2e-18, -3e-6, 3.3e-27, 1.1e-5
    a[4, [0, 3, 4]] = 1.3e8, 2.2e-13, 1.9e-27
    a[5, 3] = 3.2e-25
    expect_true_digits(make("qr", a, np.ones(6)), 7)


def heavy_chain(make):
    """A null vector runs through columns of every weight, so the multipliers hardly move it."""
    up, down = [8.7e-17, 8.9e-11, 1.6e-10, 5.3e-6, 5.6e-25], [1.4e-5, 5.5e-16, 1.3e-7, 0.98, 5.1e-2]
    a = np.diag(up, 1) + np.diag(down, -1)
    a = np.column_stack([a - np.diag(a.sum(1)), np.eye(6)[5] * 4.8e-20, np.ones(6)])
    expect_true_digits(
        make("qr", a, np.array([-0.31, -0.75, 2.8, -1.4, 0.42, -0.33]), keep=True), 13
    )


def one_light_column(make):
    """Every column but the fifth is capped, and rounding settles in that one."""
    a = np.zeros((8, 12), "f4")
    a[0, [3, 6, 7, 8, 11]] = 3.00e13, -4.69e-07, 7.30e22, 4.89e-18, -6.15e02
    a[1, [4, 8]] = -2.04e00, 4.20e18
    a[2, [2, 7, 10, 11]] = -3.54e01, 1.25e15, -3.02e07, -2.33e-20
    a[3, [0, 1, 3, 6, 7, 9]] = 2.50e07, -5.73e13, 2.36e10, 7.34e05, 5.02e-07, -4.33e03
    a[4, [2, 9, 10]] = 4.48e-25, 1.65e18, -9.46e27
    a[5, [0, 6, 7, 8, 9, 10]] = -4.80e-12, 6.64e04, -8.85e09, 2.94e07, 5.68e06, 4.92e-10
    a[6, [2, 8, 10]] = 2.15e24, -9.89e18, 2.87e27
    a[7, [0, 3, 5, 11]] = 1.63e25, -3.73e-13, 8.74e24, 5.22e23
    expect_true_digits(make("qr", a, np.ones(8, "f4"), precision="single"), 6)


def caps_for_later(make):
    """Kept factors are capped in case, and the multipliers' rounding is no drift."""
    a = np.zeros((3, 7))
    a[0, [1, 2, 6]] = 7.358e-12, 8.573e28, -1.782e-7
    a[1, [2, 3, 4, 6]] = -6.224e-25, -4.797e20, -3.473e-6, 5.515e-8
    a[2, 0] = 4.479e20
    first = make("qr", a, name="first")
    first.run()
    for b in np.eye(3):
        job = make("qr", None, b, factors=first.out)
        assert distance(job.run(), exact_solution(a, b)) <= job.result["forward_error"] < 1e-11


def kept_parallel_columns(make):
    """Under caps their shares of x creep: after the corrections have vanished, or below rounding."""
    slow = np.array([[-1.831e-4, 4.511e-11, 0], [1.831e-4, -4.511e-11, -5.066e-24]])
    unseen = np.zeros((5, 7))
    unseen[0, 2], unseen[4, 6] = -2.7e22, 5.9e11
    unseen[1] = 1.1e15, 1.3e29, -3.9e23, 5.4e29, -1.8e-26, 8.2e26, 2.9e18
    unseen[2, [1, 2, 4, 6]] = -2.9e-13, -2.6e15, 6.3e-5, 2.1e-5
    unseen[3, [2, 4, 5, 6]] = 3.7e-7, 1.5e6, 1.7e25, -1.3e18
    for a, b in (slow, np.array([-7.218e-5, -1.455e-4])), (unseen, np.abs(unseen).max(1)):
        first = make("qr", a, name="first")
        first.run()
        job = make("qr", None, b, factors=first.out)
        assert distance(job.run(), exact_solution(a, b)) <= job.result["forward_error"] < 1e-7


def kept_short_null_vector(make):
    """Its null vector runs through the heaviest columns, whose multipliers never start to move."""
    a = np.zeros((7, 10))
    a[0, [0, 1, 2, 5, 6, 7, 9]] = (
        4.40e-17,
        -2.25e-23,
        -3.50e24,
        6.87e-5,
        -8.92e5,
        -9.59e18,
        1.65e-25,
    )
    a[1, [1, 4, 7, 9]] = -5.90e-5, -6.16e29, 1.63e8, 8.80e-1
    a[2, [0, 2, 4, 7, 9]] = -3.70e-24, 1.87e2, -1.87e-20, 3.40e4, 2.49e14
    a[3, [0, 1, 3, 4, 6]] = 2.65e-24, 1.32e-20, -4.39e27, -1.32e-1, 4.37e7
    a[4, [0, 1, 3, 5]] = 4.90e-12, 1.39e-23, -5.67e-15, -2.95e15
    a[5, [0, 4, 5]] = 1.36e-8, -7.24e17, 7.89e22
    a[6, [2, 3, 4, 5, 7]] = 6.80e-24, -3.78e15, 6.89e-8, 3.00e-21, 3.07e-4
    b = np.array([1.21e24, -4.83e29, 3.64e14, -4.71e27, -1.99e15, 5.31e22, 4.40e13])
    first = make("qr", a, name="first")
    first.run()
    job = make("qr", None, b, factors=first.out)
    assert distance(job.run(), exact_solution(a, b)) <= job.result["forward_error"] < 1e-13


def other_caps(make):
    """The first converges only under a lower cap than the usual one, the second under a higher."""
    a = 2e16 * np.eye(5, 8) + 8.388e15 * np.eye(5, 8, -1)
    a[4, 4] = 2
    expect_true_digits(make("qr", a, np.array([0.881, 1.166, -0.959, 0.222, -0.981])), 8)
    a = np.zeros((7, 4))
    a[[1, 3, 4, 5], 0] = -8.13e-27, 1.516e-6, 1.687e-14, -4.214e7
    a[[0, 3, 5, 6], 1] = 1.635e-7, 1.096e-26, 2.703e15, -4.157e-22
    a[[0, 2, 3, 4, 5], 2] = -3.771e7, 6.597, 7.929e-17, -5.541e-28, 1.699e-5
    a[[0, 4, 5, 6], 3] = -3.891e-3, -1.486e-24, -6.762e8, -2.007e-11
    expect_true_digits(make("qr", a, np.array([0.05, 0.72, -0.88, -1.2, 0.47, 0.02, 0.36])), 13)


def no_digit_under_caps(make):
    """Only its capped form is regular: five columns differ by 1e-30 of their size."""
    a = np.eye(68, 6) * 1e-30
    a[0], a[:, 0] = 1, 1
    job = make("qr", a.astype("f4"), np.eye(68, dtype="f4")[51], precision="single")
    x = job.run(status=None)
    if job.report["exit_code"] != 4:
        assert distance(x, exact_solution(job.a, job.b)) < 1e-3, job.result


def chains(make):
    """Each is well conditioned entry by entry, and singular in the norm."""
    rates = np.diag([9.1e-3, 3.3e-24, 1.4e-3, 2.2e-14, 8.2e-26, 3.2e-22, 1.4e-4], -1)
    rates += np.diag([3.2e-26, 2.5e-13, 5e-15, 2.9e-10, 8.2e-4, 6.1e-20, 0], 1)
    markov = rates - np.diag(rates.sum(1))
    markov[:, -1] = 1
    for kind in "lu", "qr":
        expect_true_digits(make(kind, markov, np.eye(8)[5]), 13)
        job = make(kind, np.eye(130) - 2 * np.eye(130, k=-1), np.ones(130))
        assert distance(job.run(), 2.0 ** np.arange(1, 131) - 1) < 1e-14, job.result


def nearly_singular_chain(make):
    """Its condition is 1e14. Through the normal equations, some corrections vanish by chance."""
    a = np.diag([9e-4, 6e-3, 5e-3, 2e-4], 1) + np.diag([0.3, 0.3, 0.1, 0.02], -1)
    a -= np.diag(a.sum(0))
    a[4, 4] *= 1 + 181 * 2.0**-52
    b = a @ np.random.default_rng(0).integers(1, 10, (5, 48))
    job = make("qr", a, b)
    errors = map(distance, job.run().T, (exact_solution(a, each) for each in b.T))
    assert max(errors) <= job.result["forward_error"] < 1e-8, job.result


def below_the_residual(make):
    """x[0] rests on a difference that even a doubled residual rounds."""
    a = np.zeros((3, 3))
    a[0, 1] = -1.3840627758500475e-19
    a[1] = -2.0524416830239102e-26, 0.999999496147631, -0.9999994961476308
    a[2] = 0, -0.05578777941447073, 0.05578777941447077
    b = np.array([2.0667841562761658e-19, -1.145025563279036, 0.06387846573345723])
    for kind in "lu", "qr":
        expect_true_digits(make(kind, a, b), 9)
    a = np.eye(4, 3) * [3.548330444764301, 3.548330444764301e16, 3.5483304447643006e32]
    a += np.eye(4, 3, 1) * [0, 4679925611518518.0, 4.679925611518518e31]
    a += np.eye(4, 3, -1) * [1.99129846306039, 1.99129846306039e16, 1.99129846306039e16]
    b = [2228887012760619.5, -1.5441051209100005e31, -1.1707440812640665e32, -6570134675867377.0]
    expect_true_digits(make("qr", a, np.array(b)), 9)


def stuck_fit(make):
    """Its corrections end the same at every step, with the second unknown lost in their rounding."""
    a = np.array(
        [
            [1960.2064461889672, 7.385868170076805e-11],
            [-3.4811002201056976e-30, 0.0],
            [-1.075640677284518e-09, 0.0],
            [2.2998396366338713e-16, 0.0],
        ]
    )
    expect_true_digits(
        make(
            "qr",
            a,
            np.array(
                [
                    -1534.5897279093338,
                    2.725254092487543e-30,
                    8.420884124176977e-10,
                    -1.800478867457374e-16,
                ]
            ),
        ),
        12,
    )


def convection_in_two_units(make):
    """The scales that undo the units also make it symmetric, and grade x by 1e50."""
    a = 4 * np.eye(80) - 0.1 * np.eye(80, k=1) - 1.9 * np.eye(80, k=-1)
    x = random(80)
    rows, cols = (2.0 ** np.where(np.arange(80) < split, 100, -100) for split in (25, 50))
    for kind in "lu", "qr":
        job = make(kind, rows[:, None] * a / cols, rows * (a @ x))
        assert distance(job.run(), cols * x) < 1e-14, job.result
        assert job.result["correct_digits"] >= 14 and job.result["factorization"] == kind


def stubborn_units(make):
    """Each is well conditioned in other units, which a few sweeps do not find."""
    arrow = np.diag([1, 1e-30, 1e-30, 1e-30])
    arrow[0], arrow[:, 0] = 1, 1
    short_column = random(5, 5)
    short_column[:, 0] = [0, 0, 9e22, -3e22, 0]
    chain = np.eye(8) + 1e4 * np.eye(8, k=-1)
    for kind in "lu", "qr":
        for a in arrow, short_column, chain:
            expect_true_digits(make(kind, a, random(len(a))), 13)


def penalty_residual(make):
    """residual_norm is in the user's units, where one rounding of a penalty row is large."""
    a = 2 * np.eye(9) - np.eye(9, k=1) - np.eye(9, k=-1)
    a[0, 0], b = 1e30, np.r_[0.3e30, random(8)]
    job = make("lu", a, b)
    expect_true_digits(job, 14)
    assert 1e-18 < job.result["residual_norm"] / b[0] < 1e-15, job.result
    a = np.vstack([random(9, 3), [1e20, 0, 0]])
    job = make("qr", a, np.r_[random(9), 0])
    left = np.linalg.norm((job.b - a @ job.run())[:9])
    assert abs(job.result["residual_norm"] / left - 1) < 1e-9, (job.result, left)


def other_than_kept(make):
    """What differs from the job that kept the factors: a tiny imaginary part, or the matrix."""
    for kind, rows, cols in ("lu", 9, 9), ("qr", 9, 9), ("qr", 14, 6), ("qr", 6, 14):
        a, b = random(rows, cols) + 4 * np.eye(rows, cols), random(rows)
        first = make(kind, a, name="first")
        first.run()
        second = make(kind, 1.2 * a, b, factors=first.out)
        x = second.run(status=None)
        if second.report["exit_code"] != 4:
            assert distance(x, exact_solution(1.2 * a, b)) < 1e-12, (kind, rows, cols)

    a, b = (random(9, 9) + 4 * np.eye(9)).astype("f4"), random(9, dtype="f4")
    first = make("lu", a, name="first", precision="single")
    first.run()
    x = make("lu", None, b + 1e-37j * b[::-1].astype(float), factors=first.out).run()
    assert distance(x.real, exact_solution(a, b)) < 1e-6
    assert distance(x.imag.astype(float) * 1e37, exact_solution(a, b[::-1])) < 1e-5


def check_all(make):
    for case in heavy_rows, nearly_dependent_caps, stubborn_units, penalty_residual:
        case(make)
    repeated_constraints(make)
    late_correction(make)
    pinned_unknowns(make)
    other_than_kept(make)
    caps_for_later(make)
    other_caps(make)
    kept_parallel_columns(make)
    kept_short_null_vector(make)
    heavy_chain(make)
    drift_below_rounding(make)
    graded_weights(make)
    one_light_column(make)
    nearly_singular_chain(make)
    below_the_residual(make)
    stuck_fit(make)
    for case in dependent_heavy_columns, no_digit_under_caps, chains, convection_in_two_units:
        case(make)
