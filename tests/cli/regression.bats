# Regressions by qr. The cases are in tests/regression.
load helpers

setup() {
    enter_test_folder
}

run_cases() {
    PYTHONPATH=$BATS_TEST_DIRNAME/../regression:$BATS_TEST_DIRNAME/../formats OPENBLAS_NUM_THREADS=1 \
        "$PYTHON" -B -m unittest "$@"
}

@test "regression: the intercept, weights, ridge and statistics on every path" {
    run_cases test_terms.Paths test_terms.Terms
}

@test "regression: statistics agree with statsmodels" {
    "$PYTHON" -c 'import statsmodels' || skip "needs statsmodels"
    run_cases test_terms.Peers.test_statsmodels
}

@test "regression: statistics agree with NIST's certified values" {
    needs_reference_data
    run_cases test_terms.Peers.test_nist
}

@test "regression: rank-deficient problems" {
    run_cases test_rank
}

@test "regression: categorical columns, missing values and prediction" {
    run_cases test_frames
}

# bats test_tags=sanitized
@test "regression: a CSV file in one pass" {
    run_cases test_one_pass.Text
}

@test "regression: Parquet files in one pass" {
    [ -x "$MATFIT_BUILD/lib/matfit/matfit-parquet" ] || skip "built without Parquet"
    run_cases test_one_pass.Parquet
}

@test "regression: on a stand-in GPU" {
    MATFIT_GPU_MODULE=test/backend-stand-in.so REGRESSION_FLAGS="--device gpu" \
        run_cases test_terms.Paths.test_weights_and_statistics test_rank.Rank.test_least_norm_as_lapack
}
