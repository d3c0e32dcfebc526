#!/usr/bin/env bats
# matfit measure and --matfit-learn in real jobs. The tests follow one script through its runs.
# shellcheck disable=SC2016,SC2154 # $job is jq's, or else set by submit

load helpers
load ../review/helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export MATFIT_LEARN_SECONDS=60
    printf '%s\n' "import sys, time" "held = b'x' * (int(open(sys.argv[1]).read()) << 20)" \
        "time.sleep(3)" >hold.py
    printf '%s\n' '#!/bin/bash' '#SBATCH --mem=2G --time=12:00:00 --job-name=learnt' \
        '#SBATCH --matfit-learn' "matfit measure -- $PYTHON -IS hold.py size" >job.sh
    echo 40 | tee size >small
    FIRST=$(sbatch --parsable --array=1-3 --comment=mine job.sh)
    TASKS=$(sbatch --parsable -N2 -n3 --mem=1G --output=tasks.out \
        --wrap "srun matfit measure -- $PYTHON -IS hold.py small")
    BESIDE=$(sbatch --parsable --mem=2G --output=beside.out --wrap "$PYTHON -ISc 'import time
held = b\"x\" * (150 << 20); time.sleep(60)' & matfit measure -- sh -c 'until sstat -anP -j \$SLURM_JOB_ID \
        --noconvert -o MaxRSS | grep -q \"^[0-9]\\{9\\}\"; do sleep 0.5; done'; kill \$!")
    export FIRST TASKS BESIDE
}

teardown_file() {
    cancel_jobs
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

teardown() {
    :
}

# has_completed JOB COUNT
has_completed() {
    [ "$(sacct -nP -j "$1" -o JobID,State | grep -c 'batch|COMPLETED')" -eq "$2" ] &&
        [ "$(sacct -XnP -j "$1" -o State | grep -c COMPLETED)" -eq "$2" ]
}

@test "the tasks of an srun add up to one report, one record and three lines" {
    eventually has_completed "$TASKS" 1
    [ "$(cut -d: -f1 tasks.out | xargs)" = "Efficiency Verdict Advice" ]
    expect_report "matfit-$TASKS.0" '.partial == null and (.measured.nodes | length) == 2'
    expect_review '$job | .mem_source == "matfit" and (.mem_peak_bytes / 1048576 | . > 120 and . < 150)' "$TASKS"
}

@test "a measured command advises no cut when Slurm saw more beside it" {
    eventually has_completed "$BESIDE" 1
    [[ $(<beside.out) == *"counts more than this command"* && $(<beside.out) != *--mem* ]]
}

@test "an array's tasks size the next submission, which keeps the user's comment" {
    eventually has_completed "$FIRST" 3
    run sacct -XnP -j "${FIRST}_1" -o Comment
    [[ $output =~ ^mine\ cpu=[0-9]+%\ mem=2%\ matfit=1\ job=measure\ .*\ matfit-learn= ]]
    submit --hold --comment="also mine" job.sh
    expect_output "--mem=256M instead of 2G: 3 earlier runs peaked at up to"
    expect_field MinMemoryNode 256M
    expect_field TimeLimit "00:??:00"
    [[ $(squeue -h -j "$job" -o %k) == "also mine matfit-learn="* ]]
    scancel "$job"
    submit --hold job.sh argument
    expect_field MinMemoryNode 2G
    scancel "$job"
}

@test "a job killed under what was learnt runs again only with =retry, and the next gets more" {
    echo 300 >size
    submit job.sh
    local once=$job
    submit --matfit-learn=retry job.sh
    eventually has_completed "$job" 1
    [ "$(sacct -DXnP -j "$job" -o State,ReqMem | xargs)" = "REQUEUED|256M COMPLETED|2G" ]
    [ "$(sacct -DXnP -j "$once" -o State)" = FAILED ]
    submit --hold job.sh
    [ "$(job_megabytes)" -gt 300 ]
    [ "$(job_megabytes)" -lt 2048 ]
}
