#!/usr/bin/env bats
# Real jobs in the accounting record and in matfit-seff. All are submitted first and run side by
# side; those that Slurm is slow to end come last.
# shellcheck disable=SC2016 # $job is jq's

load helpers
load ../review/helpers

# start NAME SBATCH-ARGUMENT...: exports the job's id as $NAME.
start() {
    local id
    id=$(sbatch --parsable --job-name="$1" --output="$1.out" "${@:2}")
    export "$1=$id"
}

# start_endless NAME SBATCH-OPTION...: a matfit job that mostly sleeps.
start_endless() {
    training_spec "$1" 100000 >"$1.yaml"
    start "$@" --partition=gpu --mem=200M --wrap "echo \$\$ >$1.pid; exec env $SLOW matfit run $1.yaml"
}

# has_recorded TEXT JOB
has_recorded() {
    [[ $(squeue -h -j "$2" -o %k) == *"$1"* ]]
}

is_accounted_running() {
    [[ $(sacct -XnP -j "$1" -o State,AllocTRES) == RUNNING\|*cpu* ]]
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    printf '%s\n' "import sys, time" "held = b'x' * (int(sys.argv[1]) << 20)" \
        "time.sleep(float(sys.argv[2]))" >hold.py
    local hold="$PYTHON -IS hold.py"
    echo "record_interval: 1" >site.yaml
    export MATFIT_SITE=$PWD/site.yaml
    training_spec out-%j >job.yaml

    start_endless TIMED_OUT -w gpu2 --time=10
    start_endless REQUEUED -w gpu2
    start_endless CANCELLED -w gpu2
    start_endless LOST -w gpu1 --no-requeue
    training_spec OVER 100000 >OVER.yaml
    start OVER --mem=120M --wrap "env $SLOW matfit run OVER.yaml &
        until squeue -h -j \$SLURM_JOB_ID -o %k | grep -q chunk=; do sleep 0.5; done; $hold 150 100"
    start DONE --hold --matfit=job.yaml --comment=$'Mine | "quoted"\nline two' --wrap 'exec matfit run'
    scontrol update JobId="$DONE" AdminComment=theirs
    scontrol release "$DONE"
    start ROOMY --matfit=job.yaml --mem=4G --wrap 'exec matfit run'
    start STEPS -n2 --mem-per-cpu=200M --wrap "srun $hold 60 3 && srun -n1 $hold 90 3"
    start ARRAY --array=1-2 --matfit=job.yaml --wrap '[ $SLURM_ARRAY_TASK_ID = 1 ] || exit 5
        exec matfit run'
    printf '%s\n' '#!/bin/bash' '#SBATCH -n1' '#SBATCH hetjob' '#SBATCH -n1 --comment=second' \
        'exec matfit run job.yaml' >het.sh
    start HET het.sh
    start HELD --hold --wrap true

    # Stopped, it cannot end itself ahead of its limit as it otherwise would.
    eventually has_recorded chunk= "$TIMED_OUT"
    kill -STOP "$(cat TIMED_OUT.pid)"
    scontrol update JobId="$TIMED_OUT" EndTime=now+1
    eventually has_recorded chunk= "$REQUEUED"
    eventually is_accounted_running "$REQUEUED"
    scontrol requeue "$REQUEUED"
}

lost_node_is_back() {
    [[ $(scontrol -o show node gpu1) == *" State=IDLE "* ]]
}

teardown_file() {
    cancel_jobs
    eventually lost_node_is_back
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

teardown() {
    :
}

# review_ended NAME: as someone who cannot read its files.
review_ended() {
    eventually has_left_queue "${!1}"
    for folder in "$1" "out-${!1}"; do
        [ ! -e "$folder" ] || mv "$folder" "$folder.hidden"
    done
    run matfit-seff "${!1}"
    expect_status 0
}

@test "a finished job's record follows the user's comment, and AdminComment is untouched" {
    eventually has_left_queue "$DONE"
    run matfit-seff --html "$DONE"
    expect_output "Memory against its limit"
    review_ended DONE
    expect_output "multilogreg of 600 x 200, float64, on 1 core; the user set nothing"
    expect_no_output Advice
    expect_review '$job | .comment == "Mine | \"quoted\"\nline two" and .record.state == "done"
        and .mem_peak_bytes > 4e6 and .mem_peak_bytes <= .mem_plan_bytes' "$DONE"
    run sacct -XnP -j "$DONE" -o AdminComment,Comment
    expect_output $'theirs|Mine | "quoted"\nline two cpu='
    [[ $output =~ cpu=[0-9]+%\ mem=[0-9]+%\ matfit=1\ job=multilogreg\ state=done\ mem_plan= ]]
}

@test "a job given too much memory is told the planner's figure" {
    review_ended ROOMY
    expect_output "the user set mem"
    [[ $output =~ of\ 4G.*\;\ --mem=[0-9]{2}M\ would ]]
}

@test "a running job is reviewed from sstat and its live record, and a held one as waiting" {
    eventually has_recorded chunk= "$CANCELLED"
    sampled() { matfit-seff "$CANCELLED" | grep '^Memory Utilized: [0-9]'; }
    eventually sampled
    expect_review '$job | .ending == "running" and .record.phase == "train"' "$CANCELLED"
    run matfit-seff "$HELD"
    expect_output "Efficiency not available for jobs in the PENDING state."
    expect_output "Waiting to start (JobHeldUser)"
}

@test "a cancelled job keeps its phase, chunk and peak" {
    eventually has_recorded chunk= "$CANCELLED"
    scancel "$CANCELLED"
    review_ended CANCELLED
    expect_output "Cancelled by $(id -un) after"
    [[ $output =~ Reached\ +phase\ train,\ chunk\ [0-9]+\ of\ 100000.*peak\ of\ [0-9] ]]
    expect_output "&& sbatch --parsable --job-name=CANCELLED"
}

@test "a job that lost its node says so" {
    eventually has_recorded chunk= "$LOST"
    scontrol update NodeName=gpu1 State=DOWN Reason=test # it returns once its slurmd answers
    review_ended LOST
    expect_output "Lost its node (gpu1)"
    expect_output "phase train, chunk"
}

@test "a job killed for memory gets its cause, and a line that submits it with more" {
    review_ended OVER
    expect_output "Killed for memory after"
    expect_output "the limit was 120M"
    expect_output "phase train, chunk"
    expect_output "resources.reserve"
    line=$(matfit-seff --json "$OVER" | jq -r '.jobs[0].resubmit')
    again=$(bash -c "${line/ sbatch / sbatch --hold }")
    [ "$(job_megabytes "$again")" -gt 170 ]
    diff <(scontrol write batch_script "$OVER" -) <(scontrol write batch_script "$again" -)
}

@test "several steps and tasks, with --mem-per-cpu" {
    review_ended STEPS
    expect_output "of 400.00 MB"
    expect_review '$job.mem_peak_bytes / 1048576 | . >= 120 and . < 160' "$STEPS"
}

@test "each task of an array has its own record, and there is a summary" {
    review_ended ARRAY
    expect_output "1 completed, 1 failed"
    expect_output "--array=2"
    expect_review '[.jobs[] | [.matfit_job, .exit_code]] == [["multilogreg", 0], [null, 5]]' "$ARRAY"
    expect_review '.jobs | length == 1' "${ARRAY}_2"
}

@test "a het job's record goes to the part that ran matfit" {
    review_ended HET
    expect_review '[.jobs[] | [.matfit_job, .comment]] == [["multilogreg", null], [null, "second"]]' "$HET"
}

@test "a requeued job shows each run, with its own record" {
    eventually has_recorded " restart=1 " "$REQUEUED"
    eventually is_accounted_running "$REQUEUED"
    scancel "$REQUEUED"
    review_ended REQUEUED
    expect_review '[.jobs[] | [.ending, .record.restart]] == [["requeued", 0], ["cancelled", 1]]' "$REQUEUED"
}

@test "a selection has each run once, and how close the plans came" {
    expect_review "([.jobs[] | select(.name == \"REQUEUED\")] | length) == 2
        and .plans.peak_to_plan.runs >= 3 and .users[0].name == \"$(id -un)\"" --since 1h --user "$(id -un)"
    expect_review "any(.jobs[]; .raw_id == $OVER) and all(.jobs[]; .ending == \"out_of_memory\")" \
        --state OOM --partition cpu --account root
}

@test "a job that timed out gets its cause and a longer time" {
    has_timed_out() { [ "$(squeue -h -t all -j "$TIMED_OUT" -o %T)" != RUNNING ]; }
    eventually has_timed_out
    review_ended TIMED_OUT
    expect_output "Ran out of time"
    expect_output "phase train, chunk"
    expect_output "&& sbatch --time=00:"
    expect_no_output "--time=10"
}
