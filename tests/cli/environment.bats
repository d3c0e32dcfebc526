#!/usr/bin/env bats
# What a site's modules and login files leave around a job: OpenMP's settings, other BLAS builds, limits.
# shellcheck disable=SC2154 # start_job sets job
load helpers
load runs

setup() {
    enter_test_folder
}

teardown() {
    kill_job_if_any
}

# use_openblas serial|openmp
use_openblas() {
    LD_LIBRARY_PATH=$(echo /usr/lib/*/"openblas-$1")
    export LD_LIBRARY_PATH
    [ -d "$LD_LIBRARY_PATH" ] || skip "no libopenblas0-$1"
    ldd "$MATFIT_BUILD/lib/matfit/backend-cpu.so" | grep -q "openblas-$1" || skip "built for another OpenBLAS"
}

@test "OpenMP's bindings pin no thread to one core" {
    (($(nproc) > 1)) || skip "one core"
    write_tall 100000000
    for setting in OMP_PROC_BIND=true OMP_PROC_BIND=master OMP_PLACES=cores GOMP_CPU_AFFINITY=0; do
        rm -rf out
        export "${setting?}"
        start_job --cpus 2
        unset "${setting%=*}"
        [ "$(grep -h Cpus_allowed: /proc/"$job"/task/*/status | sort -u)" = "$(grep Cpus_allowed: /proc/self/status)" ]
        end_job TERM
    done
}

@test "an OpenBLAS without threads is named, and never called from two" {
    use_openblas serial
    write_tall 400000
    run -0 matfit run job.yaml --cpus 2
    expect_output "this OpenBLAS was built without threads"
    [[ $output == *"parts of the job"* ]] || expect_report out '.plan.cpus == 1'
    run matfit site check
    expect_output "was built without threads"
}

@test "an OpenBLAS built with OpenMP gives the same answer" {
    write_tall 400000
    matfit run job.yaml --cpus 2
    mv out usual
    use_openblas openmp
    matfit run job.yaml --cpus 2
    expect_close out/solution.npy usual/solution.npy
}
