# For tests of jobs on two nodes: `load two_nodes` after `load helpers`.

setup() {
    [ -e "$MATFIT_BUILD/lib/matfit/ranks-mpi.so" ] || skip "built without MPI"
    enter_job_folder
}

# Runs job.yaml, setting $status and $output.
on_two_nodes() {
    run salloc --quiet --nodes=2 --cpus-per-task=1 --mem=2G matfit run job.yaml </dev/null
}

expect_within_plan() {
    expect_report out '.plan.nodes == 2 and ([.measured.nodes[].mem_peak_bytes | numbers] | length == 2)'
    expect_below out '[.measured.nodes[].mem_peak_bytes] | max' "$(report_field out .plan.mem_bytes)"
}

# expect_as_on_one_node FILE TOLERANCE: moves the outputs to two/ and one/.
expect_as_on_one_node() {
    expect_status 0
    expect_within_plan
    rm -rf one two && mv out two
    matfit run job.yaml --quiet --cpus 1
    expect_close "two/$1" "out/$1" "$2"
    mv out one
}

expect_scratch_below() {
    expect_below out '[.measured.nodes[].scratch_peak_bytes] | max' "$1"
}

# A failure is told once for all nodes, and the log ends as every run's does.
# shellcheck disable=SC2154 # bats sets output
expect_one_message() {
    [ "$(cut -d: -f1 <<<"$output" | xargs)" = "matfit Efficiency Verdict Advice" ]
}
