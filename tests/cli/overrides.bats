#!/usr/bin/env bats
# Varying a spec from the command line, and driving matfit from a program.
load helpers

setup() {
    enter_test_folder
    mkdir project
    printf 'x,y,z\n1,2,3\n2,4,6\n' >project/t.csv
    printf 'job: qr\ninputs:\n  A: {path: t.csv, columns: x, target: y}\noutput: out\n' >project/job.yaml
}

# expect_slope FOLDER VALUE
expect_slope() {
    [ "$(cat "$1/solution.csv")" = "$2" ]
}

# bats test_tags=sanitized
@test "--set and --output vary a spec, with paths from the current folder" {
    mkdir 100%a && cd 100%a
    printf 'x,y\n1,5\n2,10\n' >'t: #1.csv'
    matfit run ../project/job.yaml --set output.format=csv
    expect_slope ../project/out 2
    matfit run ../project/job.yaml --set output.format=csv --set inputs.A.target=z --output z
    expect_slope z 3
    matfit run ../project/job.yaml --set 'output={dir: own, format: csv}' --set 'inputs.A.path=t: #1.csv'
    expect_slope own 5
    matfit run ../project/job.yaml --set output.format=csv --set inputs.A.target=null \
        --set inputs.B=../project/t.csv --set 'inputs.B.columns=[z]' --output named
    expect_slope named 3
}

@test "a setting makes another spec, whose result does not replace the first" {
    matfit run project/job.yaml --set output.format=csv
    matfit run project/job.yaml --set output.format=csv --set resources.cpus=1
    [ ! -e project/out/previous ]
    matfit run project/job.yaml --set output.format=csv --set inputs.A.target=z
    expect_slope project/out 3
    expect_slope project/out/previous 2
}

# bats test_tags=sanitized
@test "a setting leaves alone what shares its alias" {
    run_spec --set inputs.B.column=z <<'EOF'
job: qr
inputs: {A: &table {path: project/t.csv, column: x}, B: *table}
output: {dir: out, format: csv}
EOF
    expect_status 0
    expect_slope out 3
}

# bats test_tags=sanitized
@test "a bad setting is named, and the spec's own faults keep their lines" {
    local setting message
    while IFS='|' read -r setting message; do
        run matfit plan project/job.yaml --set "$setting"
        expect_status 2
        expect_output "$message"
    done <<EOF
precison=single|--set precison: unknown key 'precison' (did you mean 'precision'?)
resources.cpus=many|--set resources.cpus: resources.cpus must be a whole number
precision|'precision' is not KEY=VALUE
precision=|--set precision: has no value
job.kind=lu|--set job.kind: a key on the way holds a value
inputs.A.columns=[x|--set inputs.A.columns:2:1:
inputs.A.target=$(printf 'a\377b')|is not UTF-8
inputs.A.path=null|job.yaml:3:6: inputs.A needs 'path' or 'generate'
EOF
}

# bats test_tags=sanitized
@test "a spec on stdin counts paths from the current folder, and --array-task fills %a" {
    cp project/t.csv t7.csv
    spec='{job: qr, inputs: {A: {path: t%a.csv, columns: x, target: y}}, output: {dir: out%a, format: csv}}'
    matfit plan - --array-task 7 <<<"$spec"
    matfit inspect - --array-task 7 <<<"$spec"
    SLURM_ARRAY_TASK_ID=1 matfit run - --array-task 7 <<<"$spec"
    expect_slope out7 2
    run matfit run - --array-task ../7 <<<"$spec"
    expect_status 2
    run matfit run - <<<'{job: qr, inptus: {}}'
    expect_output "stdin:1:11: unknown key 'inptus'"
}

@test "run --json prints the report and nothing else, also for a failure" {
    matfit run project/job.yaml --json >printed.json
    [ "$(jq -c . printed.json)" = "$(jq -c . project/out/report.json)" ]
    run --separate-stderr matfit run project/job.yaml --json --set 'inputs.A.columns=[x, z]'
    expect_status 4
    jq -e '.exit_code == 4 and (.message | contains("rank deficient"))' <<<"$output"
    run --separate-stderr matfit run absent.yaml --json
    jq -e '.status == "failed" and .exit_code == 2' <<<"$output"
}

@test "a shape alone gets the plan of its file" {
    with_numpy <<<'np.save("A.npy", np.ones((900, 900), "f4")); np.save("B.npy", np.ones((900, 3)))'
    figures='[.job, .rows, .cols, .type, .method, .mem_bytes, .hint]'
    real=$(matfit plan - --json <<<'{job: lu, inputs: {A: A.npy, B: B.npy}}' | jq -c "$figures")
    [ "$(matfit plan lu rows=900 rhs=3 dtype=float32 --json | jq -c "$figures")" = "$real" ]
    matfit plan qr rows=1e6 cols=1e4 nnz=3e6 --large | grep '3000000 nonzeros'
    matfit plan multilogreg rows=1e6 cols=50 classes=7 --set params.icpt=1 | grep 'multilogreg of 1000000 x 50'
    run matfit plan qr rows=5
    expect_output "needs rows=N cols=N"
    run matfit run - <<<'{job: lu, inputs: {A: {rows: 9, cols: 9}}}'
    expect_output "needs 'path' or 'generate'"
}

@test "the plan mentions single precision only for a float32 input that is widened" {
    matfit plan lu rows=900 dtype=float32 | grep "^Hint .*'precision: single'"
    matfit plan lu rows=900 --json | jq -e '.hint == null'
    matfit plan lu rows=900 dtype=float32 --set precision=single --json | jq -e '.hint == null'
}
