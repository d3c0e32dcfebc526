"""What a solution and its report must satisfy."""

import numpy as np

FIELDS = ["factorization", "rcond", "backward_error", "equation_error", "forward_error",
          "correct_digits", "residual_norm", "refinement_steps", "checked_against"]  # fmt: skip
REFINED_EPSILONS = 32  # what "near working precision" allows
# A sketch may pass a fit whose weights magnify rounding this much; docs/dense.md has the rule.
SKETCHED_MAGNIFICATION = 1e5
PESSIMISM = 100  # how far the reported bound may lie above the error that is allowed


def error_of(x, exact, units=1):
    """In the max norm, for the worst right-hand side."""
    return float((np.abs((x - exact) * units).max(0) / np.abs(exact * units).max(0)).max())


def allowed_errors(problem, epsilon, refined):
    """In the base's units, and in the user's, where the unknown with the least unit counts most."""
    rows, cols = problem.a.shape
    exact, units = np.abs(problem.exact), problem.units
    leverage = ((exact * units).max(0) / units.min() / exact.max(0)).max() if rows >= cols else 1
    # LAPACK's backward error grows about as the square root of the length of its sums.
    backward = np.sqrt(max(rows, cols)) * (0 if refined else epsilon)
    floor = REFINED_EPSILONS * epsilon + problem.doubt
    if problem.weighted and not refined:
        floor += min(SKETCHED_MAGNIFICATION, epsilon**-0.5) * epsilon
    return [float(floor + problem.condition * backward * factor) for factor in (1, leverage)]


def expect_right(problem, x, dtype, result=None):
    """Without a `result`, as from `matfit solve`, x must have LAPACK's accuracy."""
    assert (x.shape, x.dtype) == (problem.exact.shape, dtype), f"x is {x.shape} of {x.dtype}"
    against = (result or {}).get("checked_against")
    in_base, allowed = allowed_errors(problem, float(np.finfo(dtype).eps), against == "matrix")
    error, base_error = error_of(x, problem.exact), error_of(x, problem.exact, problem.units)
    note = f"(condition {problem.condition:.0e}, checked against {against})"
    assert error <= allowed, f"error {error:.1e} over {allowed:.1e} {note}"
    assert base_error <= in_base, f"error {base_error:.1e} in base units over {in_base:.1e} {note}"
    if result is not None:
        expect_fields(problem, result)
        bound, digits = result["forward_error"], result["correct_digits"]
        assert error <= bound + problem.doubt, f"claims {bound:.1e}, but is {error:.1e} off {note}"
        assert bound <= PESSIMISM * allowed, f"claims only {bound:.1e}, at {error:.1e} {note}"
        assert bound > 0, "claims no error at all"
        assert max(digits, 0) == max(np.floor(-np.log10(bound)), 0), f"{digits} digits for {bound}"


def expect_fields(problem, result):
    rows, cols = problem.a.shape
    weakest = "weakest_row" if rows < cols else "weakest_column"
    missing = [field for field in [*FIELDS, weakest] if result.get(field) is None]
    assert not missing, f"the result lacks {', '.join(missing)}"
    assert result["factorization"] in ("lu", "qr", "cholesky", "ldlt"), result
    assert result["checked_against"] in ("matrix", "sketch", "factors"), result
    assert 0 < result["rcond"] <= 1.001 and 1 <= result[weakest] <= min(rows, cols), result
