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

# limited OPTION KIB COMMAND...
limited() {
    ulimit "$1" "$2" && exec timeout 120 "${@:3}"
}

@test "under ulimit -v or -d a job names the limit that it needs, and runs in that" {
    with_numpy <<<'import scipy.io, scipy.sparse as s; scipy.io.mmwrite("a.mtx", s.diags([-1, 4, -2], [-1, 0, 9], (500, 500)))'
    while read -r option spec; do
        echo "{$spec, output: out}" >job.yaml
        run -3 limited "$option" 200000 matfit run job.yaml
        expect_output "and ulimit $option is 196M"
        [[ $output =~ \(ulimit\ $option\ ([0-9]+)\) ]]
        run -0 limited "$option" "${BASH_REMATCH[1]}" matfit run job.yaml
        expect_report out '.status == "done" and .plan.cpus == 1'
    done <<'EOF'
-v job: lu, inputs: {A: a.mtx, B: {generate: ones, rows: 500, cols: 1}}
-v job: multilogreg, inputs: {X: {generate: classes, rows: 500, cols: 20, classes: 3}}
-d job: qr, inputs: {A: {generate: random, rows: 900, cols: 90}, B: {generate: ones, rows: 900, cols: 1}}
-v job: lu, inputs: {A: {generate: random, rows: 900, cols: 900}}
EOF
    run -3 limited -v 200000 matfit solve out </dev/null
    [[ $output =~ \(ulimit\ -v\ ([0-9]+)\) ]]
    [ "$(head -c 7200 /dev/zero | (limited -v "${BASH_REMATCH[1]}" matfit solve out) | wc -c)" -eq 7200 ]
    run -3 limited -v 200000 matfit calibrate --quick
}

@test "on Lustre a run stripes its own folders, unless a layout was chosen" {
    write_lu 50 1
    mkdir mock
    # shellcheck disable=SC2016 # a script
    printf '%s\n' '#!/bin/bash' '[ "$1" = getstripe ] && echo "$LAYOUT" || echo "$*" >>calls' >mock/lfs
    chmod +x mock/lfs
    on_lustre() {
        : >calls
        LAYOUT=$1 PATH=$PWD/mock:$PATH LD_PRELOAD=$MATFIT_BUILD/test/lustre.so matfit run job.yaml
    }
    on_lustre 'stripe_count:  1 stripe_size:   1048576 pattern:       raid0 stripe_offset: -1'
    grep -x 'setstripe -E 256M -c 1 -E 16G -c 4 -E -1 -c 16 .*out/.matfit' calls
    grep "^setstripe .* $PWD/scratch/matfit-scratch-" calls
    on_lustre 'stripe_count:  1 stripe_size:   1048576 stripe_offset: -1 pool:          flash'
    grep -- '-c 1 -p flash -E 16G -c 4 -p flash -E -1 -c 16 -p flash ' calls
    for chosen in 'stripe_count:  8 stripe_size:   1048576' 'lcm_entry_count: 2 stripe_count:  1'; do
        on_lustre "$chosen"
        [ ! -s calls ]
    done
}
