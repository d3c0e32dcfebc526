#!/usr/bin/env bats
# Time limits, cancellation and requeues, in a real Slurm.
# shellcheck disable=SC2154 # `submit` sets job
load helpers
load ../cli/runs

# Slurm's shortest limit is a minute, so the reserve takes most of it. Slowed down, the job then
# outlasts the rest on a machine of any speed.
write_slow_job() {
    printf '%s\n' 'job: multilogreg' 'output: out' "resources: {reserve: {time: $1}}" \
        'inputs: {X: {generate: classes, rows: 1000, cols: 200, classes: 5, density: 0.1}}' \
        'params: {solver: tron, mii: 1, moi: 70, tol: 1e-12, icpt: 1, reg: 0.01}' >job.yaml
    job_script --matfit=job.yaml --time=1 --cpus-per-task=1
    export MATFIT_FAULT=slow-step:1+
}

@test "a job that outlasts its time limit finishes across requeues" {
    write_slow_job 54s
    submit job.sh
    finish
    expect_report out '.restart > 0 and .result.checkpoints.resumed_at > 0'
    grep 'ahead of the time limit at a checkpoint; requeuing' "slurm-$job.out"
    eventually sh -c "sacct -DXnP -j $job -o State,Comment | grep 'COMPLETED.*state=done'"
    sacct -DXnP -j "$job" -o State,Comment | grep '^REQUEUED|cpu=.* matfit=1 .*state=requeued'
    [ "$(matfit-seff --json "$job" | jq '.jobs | length')" -eq "$(report_field out '.restart + 1')" ]

    mv out requeued
    MATFIT_FAULT='' matfit run job.yaml --cpus 1
    expect_close requeued/coefficients.npy out/coefficients.npy
}

@test "with --no-requeue it stops in time, and prints the line that resumes it" {
    write_slow_job 54s
    # The line comes from accounting, which learns of a job up to 5 s after its submission.
    submit --no-requeue --hold job.sh
    eventually sh -c "sacct -XnP -j $job -o SubmitLine | grep -q sbatch"
    scontrol release "$job"
    eventually has_left_queue "$job"
    expect_field ExitCode 75:0
    grep ' with: sbatch --parsable --no-requeue --hold job.sh' "slurm-$job.out"
}

@test "a sparse job that fills in more than estimated goes on with more memory" {
    printf '%s\n' 'job: lu' 'output: out' 'params: {method: sparse}' \
        'inputs: {A: {path: A.npz, rows: 5000, cols: 5000, nnz: 55000}, B: {generate: ones, cols: 1}}' >job.yaml
    job_script --matfit=job.yaml --cpus-per-task=1
    submit --hold job.sh
    PYTHONPATH=$BATS_TEST_DIRNAME/../sparse "$PYTHON" -Bc \
        'import families; families.save("A.npz", families.random_graph(55000))'
    scontrol release "$job"
    finish
    grep 'requeuing with --mem=' "slurm-$job.out"
    expect_report out '.restart == 1 and .plan.details.analysis == "exact, saved"'
}

@test "scancel leaves a checkpoint" {
    write_tall 1000000000
    job_script --matfit=job.yaml --nodes=1 --cpus-per-task=1
    submit job.sh
    eventually test -e out/.matfit/checkpoint/files
    scancel "$job"
    eventually has_left_queue "$job"
    expect_field JobState CANCELLED
    expect_report out '.status == "stopped" and .exit_code == 75'
    run ! grep Comment "slurm-$job.out"
}

@test "an unreachable controller does not fail the job" {
    use_client_conf SlurmctldPort=6899 MessageTimeout=1
    SLURM_JOB_ID=99999 run matfit run small.yaml
    export SLURM_CONF=$MATFIT_SANDBOX/slurm.conf
    expect_status 0
    expect_output "Slurm does not say when this job ends"
}
