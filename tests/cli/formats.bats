# Input formats. The cases are in tests/formats, where NumPy and SciPy write and check the files.
load helpers

setup() {
    enter_test_folder
}

run_cases() {
    PATH=$PATH:$MATFIT_BUILD/test PYTHONPATH=$BATS_TEST_DIRNAME/../formats OPENBLAS_NUM_THREADS=1 \
        "$PYTHON" -B -m unittest "$1"
}

@test "formats: every reference file is read correctly, or refused for its reason" {
    needs_reference_data
    run_cases test_reference
}

@test "formats: CSV, TSV and aligned columns as people save them" {
    run_cases test_tables
}

@test "formats: random tables as pandas and R write them" {
    run_cases test_round_trip
}

@test "formats: LIBSVM, Matrix Market, i j v, CSR and sparse .npz" {
    run_cases test_sparse
}

@test "formats: .npy, dense .npz and raw binary" {
    run_cases test_binary
}

@test "formats: in plans and jobs, with sidecars and faults" {
    run_cases test_jobs
}

@test "formats: HDF5 and MATLAB" {
    [ -x "$MATFIT_BUILD/lib/matfit/matfit-hdf5" ] || skip "built without HDF5"
    run_cases test_hdf5
}

@test "formats: Parquet" {
    [ -x "$MATFIT_BUILD/lib/matfit/matfit-parquet" ] || skip "built without Parquet"
    run_cases test_parquet
}
