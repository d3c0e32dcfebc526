#!/usr/bin/env bats
# Sparse LU and QR. The cases are in tests/sparse/cases.py, which a GPU host runs too.

load helpers

setup() {
    enter_test_folder
    # Spinning threads would crawl on a loaded machine.
    export OMP_WAIT_POLICY=passive
}

cases() {
    "$PYTHON" -B "$BATS_TEST_DIRNAME/../sparse/cases.py" "$@"
}

@test "both fill-in matrices give the known x[0] under 128M, by LU and by QR" {
    cases cpu fill_in_matrices
}

@test "a diagonal of 1e-9 is solved under 128M too" {
    cases cpu tiny_diagonal
}

@test "LU recovers from delayed pivots, out of core and by QR" {
    cases cpu outgrown_prediction grown_pivots
}

# bats test_tags=sanitized
@test "square, tall and wide systems in every type and ordering" {
    cases cpu shapes_and_types very_tall bad_scaling
}

@test "a few dense rows do not fill R" {
    cases cpu dense_rows
}

# bats test_tags=sanitized
@test "a singular matrix exits 4 and names a dependent column" {
    cases cpu singular
}

@test "heavy rows, stubborn units and a chain in single precision get true digits" {
    cases cpu sparse_extremes single_poisson
}

# bats test_tags=sanitized
@test "the least memory gives the same answer, with the plan's ordering" {
    cases cpu spilling
}

@test "out of core, memory to spare holds part of the factors" {
    cases cpu factors_partly_in_memory
}

@test "heavy fill, or a front that does not fit, takes the dense path" {
    cases cpu choice_of_path dense_when_it_must
}

@test "a heavy analysis is estimated until it is saved" {
    cases cpu saved_analysis surveyed_plans survey_cut_short
}

@test "a saved analysis serves other matrices of its pattern" {
    cases cpu sweep_over_shifts
}

@test "threads do not change the ordering" {
    cases cpu ordering_on_any_cores
}

@test "many trees that hang from a dense core are gathered" {
    cases cpu trees_on_a_core
}

# bats test_tags=sanitized
@test "symmetry is found in the values, and a wrong declaration costs nothing" {
    cases cpu symmetry declared_structure
}

@test "a square matrix's determinant is reported" {
    cases cpu determinants
}

@test "kept factors solve again, under any cap, and export" {
    cases cpu kept_factors served_vectors kept_under_other_caps export
}

@test "factors and a checkpoint of format version 1 still open" {
    cases cpu fixtures
}

# bats test_tags=sanitized
@test "a stopped run resumes under another cap, or starts over when damaged" {
    cases cpu resuming damaged_checkpoint
}

@test "large fronts run on a GPU, in slabs when it is small" {
    MATFIT_GPU_MODULE=test/backend-stand-in.so MATFIT_LOGICAL_GPUS=1 cases gpu dense_rows small_card determinants
}

@test "every reference matrix is solved, or called singular or not finite" {
    needs_reference_data
    cases cpu reference_matrices
}

@test "shapes that do not belong together are refused" {
    printf '%%%%MatrixMarket matrix coordinate real general\n30 20 1\n1 1 1\n' >tall.mtx
    run_spec <<<'{job: lu, inputs: {A: tall.mtx}, output: out}'
    expect_status 2
    expect_output "30 x 20, and lu needs a square matrix"
    run_spec <<<'{job: qr, inputs: {A: tall.mtx, B: {generate: ones, rows: 20, cols: 1}}, output: out}'
    expect_status 2
    expect_output "has 20 rows"
}

@test "too little memory for the ordering names a minimum" {
    run_spec --mem 40M <<<'{job: qr, inputs: {A: {generate: poisson, grid: 40}}, output: out}'
    expect_status 3
    expect_output "needs at least"
}

@test "a full disk ends MUMPS with an error" {
    MATFIT_FAULT=disk-full:1 run_spec <<<'{job: lu, inputs: {A: {generate: poisson, grid: 8}}, output: out}'
    expect_status 1
    expect_output "No space left"
    [ ! -e out/factors ]
}

@test "the plan shows the ordering and the fill" {
    echo '{job: qr, inputs: {A: {generate: diagonals, rows: 100, offsets: [1]}}, params: {ordering: natural}}' >job.yaml
    run -0 matfit plan job.yaml
    expect_output "Ordering natural (exact)"
    expect_output "flops, largest front"
}
