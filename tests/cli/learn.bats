#!/usr/bin/env bats
# What --matfit-learn makes of accounting rows. tests/slurm/learn.bats has the whole loop.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # the scripts expand their own variables; rows.bash sets START

load helpers
load ../review/helpers
load ../review/rows

setup() {
    enter_accounting_folder
    touch rows.json squeue.txt
    export MATFIT_LEARN_SECONDS=60
    printf '%s\n' '#!/bin/bash' '#SBATCH --mem=32G' 'python work.py "$1" $SIZE >log.txt' >job.sh
    echo 'print(1)' >work.py
    settings=(mem=32G time=12:00:00)
}

# size [ARGUMENT...]: as the plugin calls it for `sbatch job.sh ARGUMENT...`. Sets $mark.
size() {
    output=$(matfit-learn size once 1 "${settings[@]}" -- sbatch job.sh "$@" 2>&1 | tr '\0' '\n')
    mark=$(grep -o 'matfit-learn=[0-9a-f.]*' <<<"$output")
}

# each_changes_mark TEXT FILE...: writes TEXT into one file after the other.
each_changes_mark() {
    local file before
    for file in "${@:2}"; do
        before=$mark
        echo "$1" >"$file" && size
        [ "$mark" != "$before" ] || ! echo "$file" >&2
    done
}

# ran ID [FIELD=VALUE...]: for ten minutes, with a polled peak of 1G.
ran() {
    job "$1" Comment="$mark" AllocTRES=cpu=1,mem=32G ElapsedRaw=600 TimelimitRaw=720 \
        Start=$((START + $1 * 1000)) End=$((START + $1 * 1000 + 600)) "${@:2}"
    step batch 10:00 1
}

measured() {
    ran "$1" Comment="matfit=1 job=measure state=done mem_peak=${2:-1024}m time=600 cpu_time=600 $mark" "${@:3}"
}

expect_set() {
    [ "$(grep -e '^--mem' -e '^--time' <<<"$output" | xargs)" = "$1" ] || ! echo "$output" >&2
}

@test "it takes three runs, trusts polls less than a measured peak, and stays under the user's figure" {
    size
    ran 1 && ran 2 && size
    expect_set ""
    expect_output "--mem=32G as you set it: 2 of the 3 completed runs"
    ran 3 && size
    expect_set "--mem=4G --time=00:30:00"
    measured 4 && measured 5 && measured 6 && size
    expect_output "--mem=1184M instead of 32G: 6 earlier runs peaked at up to 1G, 3 as measured"
    settings=(mem=1100M time=20) && size
    expect_set ""
    echo "AccountingStorageType = slurmdbd" >scontrol.txt && echo "big|mem=6G|||" >sacctmgr.txt
    settings=(mem=32G time=12:00:00 qos=big signal=B:USR1@3540) && size
    expect_set "--mem=6G --time=01:20:00"
}

# bats test_tags=sanitized
@test "a change that may matter starts it afresh, and one that cannot does not" {
    head -c 2M /dev/zero >input
    size input && measured 1 && measured 2 && measured 3
    sed -i 's/--mem=32G/--mem=30G -J "a b" # less/; $a # a note' job.sh
    echo other >log.txt
    size input
    expect_set "--mem=1280M --time=00:30:00"
    is_afresh() {
        size "$@"
        expect_output "3 runs of that name differed"
    }
    is_afresh other
    SIZE=9 is_afresh input
    head -c 4M /dev/zero >input && is_afresh input
    truncate -s 2M input && settings+=(cpus-per-task=2) && is_afresh input
    unset 'settings[2]' && echo 'print(2)' >work.py && is_afresh input
}

@test "JSON that the script calls settings starts it afresh, and JSON that it writes does not" {
    echo 'train --config a.json --out b.json' >>job.sh
    echo 1 | tee a.json >b.json
    size && measured 1 && measured 2 && measured 3
    echo 2 >b.json && size
    expect_output "3 earlier runs peaked"
    echo 2 >a.json && size
    expect_output "3 runs of that name differed"
}

# bats test_tags=sanitized
@test "so does an edit to a module that the program imports, or to a file that it names" {
    mkdir -p net/layers tools
    printf '%s\n' 'import numpy as np, util' 'from net.model import Net' 'open("config.json"); open("out.json")' >work.py
    printf '%s\n' 'import work' 'from . import (' '    first,' '    second)' 'from .layers import conv' >net/model.py
    echo 'from ..base import *' >net/layers/conv.py
    printf '%s\n' 'python -m net.check' 'bash tools/post.sh' >>job.sh
    echo 'Rscript "$(dirname "$0")/plot.R"' >tools/post.sh
    local files=(util.py config.json net/{__init__,second,base,check}.py tools/plot.R) before
    touch "${files[@]}" out.json unused.py
    size && before=$mark
    echo 1 | tee out.json >unused.py && size
    [ "$mark" = "$before" ]
    each_changes_mark 1 "${files[@]}"
}

# bats test_tags=sanitized
@test "a file is found through ~, variables, arguments and cd" {
    mkdir -p home/{one/two,three}
    export HOME=$PWD/home
    printf '%s\n' 'python ~/a.py "${HOME}/b.py"; sort $SLURM_SUBMIT_DIR/c.csv $1_1.csv $ ${ ${A:-' 'export TOP="$HOME/one"' \
        'cd "$TOP" && Rscript d.R' 'cd two' 'python -m e "${UNSET:-home}"/three/f.py' >>job.sh
    local files=(home/{a,b}.py c.csv word_1.csv home/one/{d.R,two/e.py} home/three/f.py) file before
    touch "${files[@]}"
    size word && before=$mark
    echo 1 >home/three/d.R && size word
    [ "$mark" = "$before" ]
    for file in "${files[@]}"; do
        seq 999 >"$file" && size word
        [ "$mark" != "$before" ] || ! echo "$file" >&2
        before=$mark
    done
}

# bats test_tags=sanitized
@test "an input that grows is seen through a wildcard, a task's number, a variable or an option" {
    mkdir -p parts/{a,b} run3
    cat >>job.sh <<'END'
fit parts/*/*.csv {left,right}.bin plain data_"$SLURM_ARRAY_TASK_ID".csv --out result_$SLURM_ARRAY_TASK_ID.npy
for s in x y; do fit sample_${s}.fq "padded_$(printf %03d $((SLURM_ARRAY_TASK_ID + 1))).h5"; done
cp state state_$(date +%s).old; tar cf $SLURM_JOB_ID.tar $A/$B *
cd run$SLURM_ARRAY_TASK_ID && fit local.dat $( ` ${
#SBATCH --export=ALL,INPUT=exported.dat
END
    settings+=(array=1-5:2)
    local files=(parts/b/1.csv right.bin plain data_5.csv sample_y.fq padded_004.h5 run3/local.dat exported.dat) file
    truncate -s 1M "${files[@]}" parts/a/{1..200}.csv
    size && measured 1 && measured 2 && measured 3
    truncate -s 9G data_4.csv result_1.npy state_1.old 7.tar && size
    expect_output "3 earlier runs peaked"
    for file in "${files[@]}" parts/a/1.csv; do
        truncate -s 5M "$file" && size
        expect_output "3 runs of that name differed" || ! echo "$file" >&2
        truncate -s 1M "$file"
    done
    truncate -s 1M parts/b/{1..30}.csv && size
    expect_output "3 runs of that name differed"
}

@test "a list of inputs counts by its contents, and so do a task's settings" {
    printf '%s\n' 'IN=$(sed -n "${SLURM_ARRAY_TASK_ID}p" samples.txt)' 'solve <deck task$SLURM_ARRAY_TASK_ID.yaml' \
        'echo "$(tail -1 log.txt)"' >>job.sh
    settings+=(array=1-2)
    local files=(samples.txt deck task2.yaml) before
    echo 1 | tee "${files[@]}" task3.yaml >log.txt
    size && before=$mark
    echo 2 | tee task3.yaml >log.txt && size
    [ "$mark" = "$before" ]
    each_changes_mark 2 "${files[@]}"
}

@test "after a kill it asks for the ceiling, and later for more than what killed" {
    size && measured 1 && measured 2 && measured 3
    ran 4 State=OUT_OF_MEMORY AllocTRES=cpu=1,mem=2G
    ran 5 State=TIMEOUT TimelimitRaw=30 ElapsedRaw=1800
    size
    expect_set ""
    expect_output "job 4 was killed for memory at 2G"
    expect_output "job 5 ran out of time at 30 min"
    measured 6 && size
    expect_set "--mem=3G --time=01:20:00"
    ran 7 State=OUT_OF_MEMORY && size
    expect_output "Your --mem is the ceiling, so raise it"
    settings=() && size
    expect_output $'--mem=48G\n'
}

@test "a program that fails by itself in less memory is not given that again" {
    size && measured 1 && measured 2 && measured 3
    ran 4 State=FAILED ExitCode=1:0 AllocTRES=cpu=1,mem=2G
    measured 5 && size
    expect_output "--mem=3G instead"
    echo 'srun --mem=16G true' >>job.sh
    size && measured 6 && measured 7 && measured 8 && size
    expect_set "--time=00:30:00"
}

@test "a script that goes on after a failed step has not shown what it needs" {
    size
    for n in 1 2 3; do ran $n && step 0 00:01 0 State=FAILED ExitCode=1:0; done
    size
    expect_set ""
    expect_review '$job.advice == ["A step failed and the script went on, so size it by another run."]' 1
    measured 4 && measured 5 && measured 6
    ran 7 AllocTRES=cpu=1,mem=2G && step 0 00:01 0 State=FAILED ExitCode=1:0
    size
    expect_output "job 7 failed at 2G"
}

@test "an array learns from all its tasks, unless they differ and it has new ones" {
    size
    measured 1 1000 JobID=1_1 && measured 2 2000 JobID=1_2 && measured 3 3000 JobID=1_3
    settings=(mem=32G array=1-3%2) && size
    expect_output "--mem=8G instead"
    settings=(mem=32G 'array=[1-3]') && size
    expect_output "--mem=8G instead"
    settings=(mem=32G array=2-6:2) && size
    expect_output "--mem=32G as you set it"
}

@test "a slow or absent slurmdbd, or one that has not heard of a kill, leaves the request" {
    size && measured 1 && measured 2 && measured 3
    echo 4 >squeue.txt && size
    expect_set ""
    expect_output "job 4 has just failed"
    rm bin/sacct && printf '#!/bin/sh\nexec sleep 600\n' >bin/sacct && chmod +x bin/sacct
    MATFIT_LEARN_SECONDS=0.2 size
    expect_output "leaves the request as it is: slurmdbd did not answer in time"
}

@test "a slurmdbd that refuses a long window is asked for a shorter one" {
    size && measured 1 && measured 2 && measured 3
    mv bin/sacct bin/rows
    printf '%s\n' '#!/bin/bash' '[[ $* =~ starttime\ ([^ ]*) && ${BASH_REMATCH[1]} < $(date -d -7days +%F) ]] &&' \
        'echo "sacct: error: Too wide of a date range in query" >&2 && exit 1' 'exec rows "$@"' >bin/sacct
    chmod +x bin/sacct
    size
    expect_set "--mem=1280M --time=00:30:00"
}

@test "on real traces the rule frees 55% of the idle memory, and kills at most 0.5% of tasks" {
    needs_reference_data
    local trace
    for trace in "$MATFIT_REFERENCE_DATA"/traces/*.csv; do
        "$MATFIT_BUILD/test/replay" "$trace" | tee /dev/stderr |
            jq -en 'input | .cut_percent >= 55 and .killed_percent <= 0.5'
    done
}
