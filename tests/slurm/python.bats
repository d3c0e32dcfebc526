#!/usr/bin/env bats
# contrib/python on a cluster. The tutorial submits, waits and reviews.
load helpers

@test "submit stages arrays, raises a job's failure, and survives a timeout and a cancel" {
    PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$REPO/contrib/python with_numpy <<'END'
import glob, unittest, matfit
check = unittest.TestCase()
good = matfit.submit({"job": "lu", "inputs": {"A": 2 * np.eye(3), "B": np.ones(3)}}, output="a", mem=99 << 20)
singular = matfit.submit({"job": "qr", "inputs": {"A": np.ones((3, 2)), "B": np.ones(3)}}, output="b")
held = matfit.submit("small.yaml", set={"inputs.B.cols": 2}, time=9, options=["--hold"])
with check.assertRaises(TimeoutError):
    held.wait(0.1)
held.cancel()
with check.assertRaisesRegex(matfit.MatfitError, "never started"):
    held.wait()
with check.assertRaisesRegex(matfit.NoFitError, "at least"):
    matfit.submit("small.yaml", mem="1M")
result = good.wait()
assert (result.load() == 0.5).all() and result.report["plan"]["limit_bytes"] == 99 << 20
assert matfit.Job(good.id).wait().folder == result.folder
with check.assertRaisesRegex(matfit.SingularError, "rank deficient"):
    singular.wait()
assert len(glob.glob("matfit-inputs-*")) == 1
END
}

@test "inside a job, a run leaves Python its memory" {
    PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$REPO/contrib/python salloc --quiet --mem=500M "$PYTHON" -c '
import matfit
plan = matfit.run({"job": "lu", "inputs": {"A": [[2.0]]}}).report["plan"]
assert 30 << 20 < plan["reserve_bytes"] < plan["limit_bytes"] == 500 << 20, plan'
}
