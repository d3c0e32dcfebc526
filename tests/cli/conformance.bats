#!/usr/bin/env bats
# A sample of tests/conformance, which holds every path of LU and QR to one standard of accuracy.
load helpers

setup() {
    enter_test_folder
    export PYTHONDONTWRITEBYTECODE=1 OPENBLAS_NUM_THREADS=1
}

conform() {
    "$PYTHON" "$BATS_TEST_DIRNAME/../conformance/suite.py" --jobs 2 "$@"
}

@test "dense, streaming and sparse LU and QR conform" {
    conform --sample --path 'lu,qr-*,tsqr,sparse-*'
}

@test "a stand-in GPU conforms" {
    MATFIT_GPU_MODULE=test/backend-stand-in.so MATFIT_LOGICAL_GPUS=1 \
        conform --sample --gpus 1 --path 'lu,qr-*,tsqr' --size large \
        --matrix 'plain,geometric-ill,both,overflow,shooting,heavy-all-several,singular-rounded' \
        --cover path,matrix mode type,precision
}

# bats test_tags=sanitized
@test "entries of every size get true digits, and dependent heavy lines no false ones" {
    "$PYTHON" "$BATS_TEST_DIRNAME/../conformance/drawn.py" --path dense,sparse,kept \
        --graded 3,13,42,53,54,180,182,188,265,516,1455,20485 --dependent 0,1,2,3,9,24,42,86,140,219,4600
    "$PYTHON" "$BATS_TEST_DIRNAME/../conformance/drawn.py" --path streamed --graded 182
}

@test "unstable factors of version 1 are refused, or answered rightly" {
    conform --path version-1
}

@test "a selection of no cases fails" {
    run -1 conform --matrix none
    expect_output "0 of 0 cases"
}
