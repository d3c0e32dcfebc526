#!/usr/bin/env bats
# Dense LU and QR. The numerical cases are in tests/dense, where `make test-gpu` shares them.
load helpers

setup() {
    enter_test_folder
    export PYTHONDONTWRITEBYTECODE=1 OPENBLAS_NUM_THREADS=1
}

cases() {
    "$PYTHON" "$BATS_TEST_DIRNAME/../dense/cases.py" "$@"
}

on_stand_in_gpus() {
    MATFIT_GPU_MODULE=test/backend-stand-in.so MATFIT_LOGICAL_GPUS=$1 cases "$2" --device gpu --gpus "$1"
}

@test "LU and QR solve square, tall and wide systems of every type" {
    cases types,edges,sides,by_rows
}

# bats test_tags=sanitized
@test "out of core, LU and QR give the answer that they give in memory" {
    cases slabs,pivoting
}

# bats test_tags=sanitized
@test "tall least squares and wide least norm stream" {
    cases streaming,streaming_wide
}

@test "a singular matrix exits 4 naming its column, and an ill-conditioned one warns" {
    cases singular,condition,streamed_condition
}

@test "mixed precision refines, or falls back to double" {
    cases mixed,mixed_copy
}

# bats test_tags=sanitized
@test "a positive definite matrix goes by Cholesky, and any other by LU" {
    cases cholesky,not_definite,nearly_symmetric,determinant
}

@test "a stopped factorization resumes under another cap" {
    cases resume
}

@test "kept factors serve a later job, matfit solve and matfit export" {
    cases kept
}

# bats test_tags=sanitized
@test "scaling, caps and QR after LU stay in the plan, and resume" {
    cases stages,units_seen_early
}

@test "many right-hand sides are refined, and a solution out of range is refused" {
    cases many_sides,range
}

@test "heavy rows, stubborn units and another matrix beside kept factors get true digits" {
    cases extremes
}

# bats test_tags=sanitized
@test "factors of version 2 keep what checking needs, and export in the user's units" {
    cases kept_alone,export_scaled,version_2
}

@test "the NIST least-squares sets come within a digit of LAPACK" {
    needs_reference_data
    cases nist
}

@test "the GPU schedule is right on one stand-in GPU" {
    on_stand_in_gpus 1 pivoting,mixed,mixed_copy,resume,kept,streaming,cholesky
}

@test "the GPU schedule is right on 2, 3 and 4 stand-in GPUs" {
    on_stand_in_gpus 2 streaming,long_columns
    on_stand_in_gpus 3 slabs,cholesky
    on_stand_in_gpus 4 resume
}
