#!/usr/bin/env bats
# Kept dense factors and checkpoints as stored files, and what goes wrong around them.
load helpers

setup() {
    enter_test_folder
    cp -r "$BATS_TEST_DIRNAME/../fixtures/dense-1/." .
}

# reuse JOB ROWS A: solves with the fixture's factors, and checks against that generated A.
reuse() {
    run_spec <<EOF
job: $1
inputs:
  factors: $1
  A: {generate: random, $3}
  B: {generate: ones, rows: $2, cols: 1}
output: out
EOF
}

# bats test_tags=sanitized
@test "factors of format 1 still solve" {
    reuse lu 66 "rows: 66, cols: 66"
    expect_status 0
    expect_below out .result.backward_error 1e-6
    reuse qr 3 "rows: 3, cols: 5, dtype: complex128"
    expect_status 0
    expect_below out .result.backward_error 1e-15
}

# bats test_tags=sanitized
@test "a checkpoint of format 1 still resumes" {
    run matfit run stopped.yaml
    expect_status 0
    expect_output resuming
    [[ $output != *"starting over"* ]]
    expect_below stopped .result.backward_error 1e-6
}

@test "a damaged checkpoint is dropped, and the job starts over" {
    printf x | dd of=stopped/.matfit/checkpoint/files/panels bs=1 seek=5000 conv=notrunc status=none
    run matfit run stopped.yaml
    expect_status 0
    expect_output "starting over"
    expect_below stopped .result.backward_error 1e-6
}

# bats test_tags=sanitized
@test "damaged, cut and mismatched factors are refused" {
    reuse lu 66 "rows: 66, cols: 66, seed: 5"
    expect_status 4
    expect_output "not the matrix that was factored"
    reuse lu 65 "rows: 65, cols: 65"
    expect_status 2
    expect_output "of a 66 x 66 matrix"

    printf x | dd of=lu/factors/panels bs=1 seek=5000 conv=notrunc status=none
    reuse lu 66 "rows: 66, cols: 66"
    expect_status 2
    expect_output "panel 1 is damaged"
    truncate -s 5000 qr/factors/panels
    run matfit export qr
    expect_status 2
    expect_output truncated
    cp lu/factors/panels qr/factors/panels
    run matfit export qr
    expect_status 2
    expect_output "another factorization"
    [ ! -e qr/R.npy ]
}

@test "matfit solve refuses a short or non-finite vector, after answering those before it" {
    head -c 300 /dev/zero >short.bin
    run bash -c 'matfit solve lu <short.bin >x.bin'
    expect_status 2
    expect_output "vector 2 ends after 36 bytes"
    [ "$(stat -c %s x.bin)" -eq 264 ]
    head -c 264 /dev/zero | tr '\0' '\377' >nan.bin
    run bash -c 'matfit solve lu <nan.bin >x.bin'
    expect_status 2
    expect_output "vector 1, entry 1"
    run matfit solve lu --mem 1M </dev/null
    expect_status 3
    matfit solve lu --mem "${output##*--mem }" </dev/null
    run matfit solve lu/factors </dev/null
    expect_output "name the one that holds it"
}

@test "exported text gives the same numbers" {
    matfit export lu binary
    mkdir text && echo mine >text/L.csv
    matfit export lu text --format csv
    [ "$(cat text/L.csv.previous)" = mine ]
    with_numpy <<'EOF'
for name in "LUP":
    stored = np.load(f"binary/{name}.npy")
    assert (np.loadtxt(f"text/{name}.csv", stored.dtype, delimiter=",") == stored).all()
EOF
}

@test "matfit solve --tagged refuses an unknown letter, and a letter without its vector" {
    run matfit solve lu --tagged <<<T
    expect_status 2
    expect_output "not N or C"
    run matfit solve qr --tagged < <(printf C)
    expect_status 2
    expect_output "vector 1 ends after 0 bytes; each is 5 complex128"
}
