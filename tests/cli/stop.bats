#!/usr/bin/env bats
# Signals, the time limit and requeues, against a mock Slurm; tests/slurm/requeue.bats has a real one.
load helpers
load runs

setup() {
    enter_test_folder
    write_tall 100000000
}

teardown() {
    kill_job_if_any
}

expect_no_requeue() {
    expect_status 75
    expect_output "$1"
    expect_output "with: sbatch -p long job.sh"
    expect_report out '.status == "stopped"'
    [ -e scontrol.refuses ] || run ! grep requeue calls
}

@test "SIGTERM, Ctrl-C and a hangup stop at a checkpoint, and say how to resume" {
    for signal in TERM INT HUP; do
        rm -rf out
        start_job --cpus 1
        end_job "$signal"
        expect_status 75
        expect_output "Resume with: matfit run --cpus 1 job.yaml"
        expect_report out '.status == "stopped" and .result.checkpoints.saved_at > 0'
        [ "$(listing out)" = ".matfit report.json" ]
        [ -z "$(listing scratch)" ]
    done
}

@test "the same command resumes, and so does one with other resources" {
    write_tall 400000
    matfit run job.yaml
    mv out whole
    MATFIT_FAULT=stop:1 run matfit run job.yaml
    expect_status 75
    saved=$(report_field out .result.checkpoints.saved_at)
    printf '# a comment\nresources: {cpus: 1}\n' >>job.yaml
    run matfit run job.yaml
    expect_output "resuming from the checkpoint"
    expect_report out ".status == \"done\" and .result.checkpoints.resumed_at == $saved"
    expect_close out/solution.npy whole/solution.npy
    [ "$(listing out)" = "report.json solution.npy" ]
}

@test "a changed spec, a changed input or a damaged checkpoint starts over, and says why" {
    with_numpy <<<'np.save("A.npy", np.random.default_rng(1).random((400000, 8)))'
    write_tall 400000
    sed -i 's/A: .*/A: A.npy/' job.yaml
    while IFS='|' read -r change reason; do
        MATFIT_FAULT=stop:1 run -75 matfit run job.yaml
        eval "$change"
        run -0 matfit run job.yaml
        expect_output "starting over: $reason"
        expect_report out '.result.checkpoints == null'
    done <<'EOF'
sed -i 's/seed: 9/seed: 8/' job.yaml|the spec has changed
dd if=/dev/zero of=A.npy bs=8 count=1 seek=99999 conv=notrunc|an input has changed
truncate -s -1 out/.matfit/checkpoint/state|the checkpoint is damaged
EOF
}

@test "it stops ahead of the time limit without a signal, and requeues" {
    write_tall 100000000 'resources: {requeue: true}'
    mock_slurm
    echo 7 >squeue.says
    MATFIT_FAULT=slow-step:1+ run matfit run job.yaml
    expect_status 75
    expect_output "ahead of the time limit at a checkpoint; requeuing"
    expect_report out '.status == "requeued"'
    [ "$(tail -1 calls)" = "scontrol requeue 7" ]
}

@test "in the middle of a script it does not requeue" {
    mock_slurm
    start_job
    end_job USR1
    expect_no_requeue "would rerun the whole script"
}

@test "requeues are bounded" {
    write_tall 100000000 'resources: {requeue: true}'
    mock_slurm
    SLURM_RESTART_COUNT=3 MATFIT_MAX_REQUEUES=3 start_job
    end_job USR1
    expect_no_requeue "used all the requeues"
}

@test "a run without progress does not requeue" {
    write_tall 100000000 'resources: {requeue: true, reserve: {time: 1h}}'
    mock_slurm
    echo 600 >squeue.says
    run matfit run job.yaml
    expect_no_requeue "needs a longer --time"
}

@test "where the site forbids requeues it gives the line to resubmit" {
    write_tall 100000000 'resources: {requeue: true}'
    mock_slurm
    start_job
    echo 'Requested operation is presently disabled for job 7' >scontrol.refuses
    end_job USR1
    expect_no_requeue "presently disabled"
}

@test "an unreachable controller costs the job nothing" {
    write_lu 200 1
    mock_slurm
    echo 'Unable to contact slurm controller' | tee {scontrol,squeue,sacct}.refuses
    run matfit run job.yaml
    expect_status 0
    expect_output "Slurm does not say when this job ends"
    expect_report out '.status == "done" and .message == null'
}
