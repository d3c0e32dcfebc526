#!/usr/bin/env bats
# Faults, kills, scratch and shared output folders. `make test-kill test-faults` are the long forms.
load helpers
load runs

setup() {
    enter_test_folder
    write_tall 100000000
}

teardown() {
    kill_job_if_any
}

# on_small_disk SIZE COMMAND...: with ./small as a tmpfs that only COMMAND sees.
on_small_disk() {
    mkdir -p small
    unshare -rm mount -t tmpfs none small || skip "this account may not make namespaces"
    # shellcheck disable=SC2016
    run unshare -rm sh -c 'mount -t tmpfs -o "size=$0" none small && "$@"' "$@"
}

@test "kill -9 at seeded moments, then resume" {
    "$PYTHON" -B "$BATS_TEST_DIRNAME/../survival/kills.py" --kills 10 \
        lu qr-tall multilogreg sparse-lu sparse-qr
}

@test "failed allocations, reads, writes and GPU operations, and corrupt blocks" {
    "$PYTHON" -B "$BATS_TEST_DIRNAME/../survival/faults.py" --growth 5 lu multilogreg-text sparse-qr
}

@test "a disk or quota without room is found before the work" {
    write_lu 2000 1
    sed -i 's|output: out|output: {dir: small/out, keep_factors: true}|' job.yaml
    MATFIT_FAULT=disk-full:1 run matfit run job.yaml
    expect_status 1
    expect_output "your quota has no room"
    on_small_disk 4M matfit run job.yaml
    expect_status 1
    expect_output "small/out: the disk has"
}

@test "a limit on file size is an error, not a crash" {
    write_lu 500 1
    sed -i 's|output: out|output: {dir: out, keep_factors: true}|' job.yaml
    run bash -c 'ulimit -f 100; exec matfit run job.yaml'
    expect_status 1
    expect_output "File too large"
    [ "$(listing out)" = report.json ]
}

@test "scratch on tmpfs counts as memory" {
    write_lu 2500 1
    least=$(matfit plan job.yaml --json --cpus 1 | jq .min_mem_bytes)
    write_lu 2500 1 'resources: {scratch: small}'
    on_small_disk 1G matfit run job.yaml --cpus 1 --mem "$((least / 1048576))M"
    expect_status 3
    expect_report out '.plan.min_mem_bytes > 2500 * 2500 * 8'
}

@test "an input on tmpfs is not planned at a disk's speed" {
    with_numpy <<<'np.save("A.npy", np.random.default_rng(1).random((100000, 8)))'
    echo '{job: qr, inputs: {A: {path: small/A.npy, target: 8}}}' >job.yaml
    echo 'rates: {input_read_bytes: 1e4}' >site.yaml
    on_small_disk 64M sh -c 'cp A.npy small && matfit plan job.yaml --json --site site.yaml >report.json'
    expect_status 0
    expect_below . .seconds 10
}

@test "an input that changes during the run gives no result and no checkpoint" {
    with_numpy <<<'np.save("A.npy", np.random.default_rng(1).random((400000, 8)))'
    write_tall 400000
    sed -i 's/A: .*/A: A.npy/' job.yaml
    start_job
    kill -STOP "$job"
    dd if=/dev/zero of=A.npy bs=8 count=1 seek=3000000 conv=notrunc
    end_job CONT
    expect_status 2
    expect_output "an input changed"
    [ "$(listing out)" = report.json ]
}

@test "scratch is private, and matfit clean removes a killed run's but not a live one's" {
    start_job
    [ "$(stat -c %a scratch/*)" = 700 ]
    run -0 matfit clean job.yaml --checkpoints
    expect_output "in use by process $job"
    end_job KILL
    run -0 matfit clean --dry-run
    expect_output "would remove $PWD/scratch/matfit-scratch-"
    run -0 matfit clean job.yaml
    [ -z "$(listing scratch)" ]
    [ "$(listing out/.matfit)" = checkpoint ]
    run -0 matfit clean out --checkpoints
    [ ! -e out/.matfit ]
    run -0 matfit clean job.yaml
    expect_output "nothing to remove"
}

@test "a second job on one output folder is refused, with flock or without" {
    write_tall 4000000000
    for fault in none no-flock:1+; do
        rm -rf out
        MATFIT_FAULT=$fault start_job --cpus 1
        MATFIT_FAULT=$fault run matfit run job.yaml
        expect_status 2
        expect_output "process $job on $(hostname) is writing there"
        end_job TERM
        expect_status 75
    done
}

@test "jobs that start at once on one folder leave one job's result" {
    for seed in 1 2 3 4; do
        write_lu 300 "$seed"
        mv job.yaml "$seed.yaml"
        matfit run "$seed.yaml" --quiet
        mv out "alone-$seed"
    done
    for seed in 1 2 3 4; do
        { matfit run "$seed.yaml" --quiet || echo $? >>refusals; } 3>&- &
        racers+=($!)
    done
    wait "${racers[@]}"
    run ! grep -svx 2 refusals
    winner=$(basename "$(report_field out .spec)" .yaml)
    expect_close out/solution.npy "alone-$winner/solution.npy"
    [ "$(listing out)" = "report.json solution.npy" ]
}

@test "a lock from another machine holds while it beats, and not once it is old" {
    write_lu 100 1
    mkdir -p out/.matfit
    echo 'host=far machine=other pid=1 started=1 job=12 restart=0' >out/.matfit/lock
    while sleep 0.2; do touch out/.matfit/lock; done 3>&- 2>log &
    job=$!
    run matfit run job.yaml
    expect_status 2
    expect_output "job 12 on far is writing there"
    end_job KILL
    touch -d '1 hour ago' out/.matfit/lock
    matfit run job.yaml
}
