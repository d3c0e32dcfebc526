# The memory promise; see tests/planner/promise.py.
load helpers

setup() {
    enter_test_folder
    export MATFIT_SITE=/dev/null
}

promise() {
    OPENBLAS_NUM_THREADS=1 run "$PYTHON" "$BATS_TEST_DIRNAME/../planner/promise.py" "$@"
    expect_status 0
}

@test "dense LU keeps the promise" {
    promise lu:24 --reblocked 6
}

@test "dense QR keeps the promise" {
    promise qr:24 --reblocked 5
    promise streamed_wide_qr:2 --reblocked 0
}

@test "regressions keep the promise" {
    promise regression:6 sparse_regression:1 --reblocked 1
}

@test "MultiLogReg keeps the promise" {
    promise multilogreg:24 --reblocked 8
    promise lean_multilogreg:2 --one-cap
}

@test "sparse LU and QR keep the promise" {
    promise sparse:12 --reblocked 3
}

@test "a plan for 16 cores has no more than they use" {
    promise sparse:2 large_square_lu:1 --one-cap --cpus 16
}

@test "twenty jobs over 512M keep the promise" {
    promise large_square_lu:1 large_model:1 large_data:1 --reblocked 3 --cpus 1 --workers 2
    expect_output '3 over 512M'
    promise large_wide_qr:2 large_model:3 large_data:12 --first-seed 1 --one-cap --cpus 1 --workers 2
    expect_output '17 over 512M'
}

@test "GPU schedules fit their caps and agree" {
    MATFIT_GPU_MODULE=test/backend-stand-in.so \
        promise lu:2 qr:3 card_lu:1 card_qr:1 multilogreg:3 --reblocked 3 --device gpu --stand-in --cpus 2
}
