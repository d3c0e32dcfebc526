#!/usr/bin/env bats
# The review of many jobs, and the mail.
# shellcheck disable=SC2016,SC2154 # $job is jq's; rows.bash sets START

load helpers
load ../review/helpers
load ../review/rows

setup() {
    enter_accounting_folder
    window=(--since 2027-01-15 --until 2027-01-16)
}

several_scripts() {
    for task in 1 2 3; do
        job $((20 + task)) JobID="20_$task" JobName=sweep AllocTRES=cpu=1,mem=32G
        step batch 59:00 "$task"
    done
    for n in 1 2; do
        job "$n" User=u2 "JobName=<b>run-$n" WorkDir="/home/u2/case$n" "SubmitLine=sbatch -c 4 sim.sh $n"
        step batch 30:00 7
    done
    job 3 User=u2 State=OUT_OF_MEMORY "SubmitLine=sbatch other.sh"
}

# bats test_tags=sanitized
@test "an array or a repeated script is one row, with one piece of advice and what it would free" {
    several_scripts
    expect_review '[.scripts[] | [.runs, .advice]] == [[3, "--mem=3840M would free 85 GiB-hours"],
        [2, "1 core, with --mem=8G, would free 6 core-hours"], [1, "1 ran out of memory; try --mem=12G"]]
        and .scripts[0].frees_gib_hours == 84.75 and .total.time_efficiency == 0.5
        and .waste_unit == "core-hours"' "${window[@]}"
    review "${window[@]}"
    [ "$(grep -c sweep <<<"$output")" -eq 1 ]
    expect_output "20_*"
}

@test "one kill among many runs does not hide what they waste, nor is its resource cut" {
    job 1 && step batch 4:00:00 1
    jq -cs '. as $rows | range(2; 60) | tostring as $id | $rows[] | (.JobID, .JobIDRaw) |= sub("^1"; $id)' rows.json >many.json
    cp many.json rows.json && job 99 State=TIMEOUT
    expect_review '.scripts[0].advice | startswith("--mem=2G would free")' "${window[@]}"
    cp many.json rows.json && job 99 State=OUT_OF_MEMORY
    expect_review '.scripts[0].advice == "1 ran out of memory; try --mem=12G"' "${window[@]}"
}

# bats test_tags=sanitized
@test "the page has its pictures, and each link leads to the jobs" {
    several_scripts
    review --html "${window[@]}"
    expect_output "<h2>Waste over time"
    expect_output "&lt;b&gt;run-"
    expect_no_output "<b>"
    diff <(grep -oP 'href="#\K[^"]*' <<<"$output" | sort -u) <(grep -oP ' id="\K[^"]*' <<<"$output" | sort)
}

@test "each user's digest has only their own jobs, and only its writer may read it" {
    several_scripts
    review --digest digests "${window[@]}"
    [ "$(cd digests && stat -c '%n %a' -- * | xargs)" = "u1.txt 600 u2.txt 600" ]
    [ "$(grep -l sweep digests/*) $(grep -l u2 digests/*)" = "digests/u1.txt digests/u2.txt" ]
}

@test "running jobs with idle GPUs are flagged, and unmeasured ones are not" {
    local running=(State=RUNNING End=Unknown "AllocTRES=cpu=4,gres/gpu=1,mem=8G")
    job 1 "${running[@]}" Comment="matfit=1 job=measure state=running gpus=1 gpu_pct=60 gpu_now_pct=0"
    job 2 "${running[@]}" && job 3 "${running[@]}" && job 4 "${running[@]}" Partition=p2
    printf '%s.0|1|mem=1G|mem=1G,gres/gpumem=%s,gres/gpuutil=%s|\n' 2 9G 80 3 0 0 4 0 0 >sstat.txt
    expect_review '.idle_gpu_jobs | sort == ["1", "3"]' "${window[@]}"
    review "${window[@]}"
    expect_output "Running now with idle GPUs"
}

@test "-j, -M and --name go to sacct, and -j has no window of its own" {
    job 1
    expect_review '.total.core_hours == 4' -j 1,2_3 -M east --name a,b
    grep -q -- "--jobs 1,2_3 --name a,b --clusters east" calls
    review -M east 1
    expect_output "Job ID: 1"
}

@test "the mail has the review of this job alone, and goes out when there is none" {
    printf '#!/bin/sh\nprintf "[%%s]" "$@"; cat\n' >bin/mail && chmod +x bin/mail
    job 1 User=former JobName=secret Submit=1 Start=1000 End=2000
    job 1 Submit=2
    run matfit-mail -s $'Slurm Job_id=1 Name=a\nBcc: x Ended, Run time 01:00:00' -Cfile
    expect_output $'[-s][Slurm Job_id=1 Name=a Bcc: x Ended, Run time 01:00:00][--][-Cfile]Job ID: 1\n'
    expect_no_output secret
    SLURM_JOB_MAIL_TYPE=Began run matfit-mail -s "Slurm Job_id=1 Name=x Ended, Began" u1
    [ "$output" = "[-s][Slurm Job_id=1 Name=x Ended, Began][u1]" ]
    run --separate-stderr matfit-mail -s "Slurm Job_id=7 Name=x Failed, Run time" u1
    [ "$output" = "[-s][Slurm Job_id=7 Name=x Failed, Run time][u1]" ]
    # Under a slurmscriptd that has lost the variable, it comes from the daemon above.
    cp /bin/sh slurmscriptd
    MATFIT_MAILER=/bin/echo run sh -c 'env -u MATFIT_MAILER ./slurmscriptd -c "matfit-mail -s hi u1; :"; :'
    [ "$output" = "-s hi u1" ]
}
