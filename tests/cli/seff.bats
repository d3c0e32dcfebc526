#!/usr/bin/env bats
# matfit-seff on accounting rows written here. tests/slurm/review.bats has real jobs.
# shellcheck disable=SC2016 # $job is jq's

load helpers
load ../review/helpers
load ../review/rows

setup() {
    enter_accounting_folder
}

@test "seff's lines come first, in its order, and a healthy job gets no advice" {
    job 1
    step batch 03:30:00 6
    review 1
    diff <(head -n 11 <<<"$output") - <<'EOF'
Job ID: 1
Cluster: c
User/Group: u1/g
State: COMPLETED (exit code 0)
Nodes: 1
Cores per node: 4
CPU Utilized: 03:30:00
CPU Efficiency: 87.50% of 04:00:00 core-walltime
Job Wall-clock time: 01:00:00
Memory Utilized: 6.00 GB
Memory Efficiency: 75.00% of 8.00 GB (8.00 GB/node)
EOF
    expect_output "0.5 core-hours, 2 GiB-hours"
    expect_no_output Advice
    expect_no_output $'\e'
}

@test "steps add their CPU time but not their memory, and the batch step is only one of them" {
    job 1
    step batch 00:01.500 1
    step 0 59:58.500 6
    step 1 1-00:00:00 5
    expect_review '$job.mem_efficiency == 0.75 and $job.cpu_seconds == 90000' 1
}

@test "tasks count: by MaxRSS times their number, and from Slurm 24.11 by their sum" {
    job 1
    step 0 01:00:00 2 NTasks=3 TRESUsageInTot=mem=$((4 * GIB))
    for version in 22.05.8 23.02.7 23.11.10 24.05.8; do
        FAKE_VERSION=$version review 1
        expect_output "Memory Utilized: 6.00 GB (estimated maximum)"
    done
    for version in 24.11.0 25.05.3 25.11.1; do
        FAKE_VERSION=$version review 1
        expect_output $'Memory Utilized: 4.00 GB\n'
        expect_output "the largest of 3 tasks used 2G"
    done
}

@test "memory is the whole allocation's, and advice is for a node or a core as it was asked for" {
    job 1 NNodes=2 AllocTRES=cpu=8,mem=65536M,node=2 "SubmitLine=sbatch --mem=32G job.sh"
    step 0 07:00:00 1 NTasks=8 NNodes=2 TRESUsageInTot=mem=$((8 * GIB))
    job 2 NNodes=2 AllocTRES=cpu=8,mem=64G,node=2 "SubmitLine=sbatch --mem-per-cpu=8G job.sh"
    step 0 07:00:00 1 NTasks=8 NNodes=2 TRESUsageInTot=mem=$((8 * GIB))
    review 1 2
    expect_output "12.50% of 64.00 GB (32.00 GB/node)"
    expect_output "leaving 56 GiB-hours idle; --mem=5G would"
    expect_output "--mem-per-cpu=1280M would"
}

@test "what Slurm did not sample is unknown, not 0%" {
    job 1 AllocTRES=cpu=4,gres/gpu=1,mem=8192M
    step batch 00:00:00 0 TRESUsageInTot=energy=0,gres/gpumem=0,gres/gpuutil=0
    review 1
    expect_output "CPU Efficiency: unknown"
    expect_output "Memory Efficiency: unknown"
    expect_no_output " 0%"
    expect_no_output Advice
    expect_review '$job | [.cpu_efficiency, .mem_efficiency, .gpu_utilization, .waste] | unique == [null]' 1
}

@test "other jobs' GPU use comes from jobstats, or else from Slurm, and says which" {
    summary=$(gzip <<<'{"nodes": {"n1": {"gpu_utilization": {"0": 50, "3": 0},
        "gpu_used_memory": {"0": 2147483648, "3": 0}}}}' | base64 -w0)
    job 1 AllocTRES=cpu=4,gres/gpu:a100=2,mem=8G AdminComment="JS1:$summary"
    job 2 AllocTRES=cpu=4,gres/gpu:a100=2,gres/gpu=2,mem=8G AdminComment=JS1:Short
    step 0 01:00:00 6 TRESUsageInTot=gres/gpumem=$((8 * GIB)),gres/gpuutil=150
    expect_review '[.jobs[] | .gpu_utilization, .gpu_mem_peak_bytes / 1073741824, .idle_gpu_hours]
        == [0.25, 2, 1.5, 0.75, 4, 0.5]' 1 2
    review 1 2
    expect_output "2 GPUs (jobstats)"
    expect_output "n1 GPU 3"
    expect_output "1 GPU would cover"
    expect_output "(Slurm's gres/gpuutil, a peak)"
}

@test "the record alone gives a reviewer the shape, device, time split and the planner's advice" {
    job 1 Comment="mine $(record '.restart = 2 | .user_set = "mem,time" | .output = "/unreadable"
        | .measured.time = {compute: 1404, disk_wait: 2196}
        | .advice = [{kind: "more_mem", value: 6442450944, seconds: 240, instead_of_seconds: 660}]')"
    review 1
    expect_output "Disk-bound for 61% of the time; --mem=6G would take about 4 min instead of 11 min."
    expect_output "multilogreg of 600 x 200, float64, on 2 GPUs; the user set mem,time"
    expect_output "restart 2"
    expect_output "  GPU 1 "
    expect_review '$job.comment == "mine" and $job.planned_seconds > 0 and $job.gpu_utilization == 0.7' 1
}

@test "each node has its line, with its communication time and the imbalance" {
    job 1 NNodes=2 Comment="$(record '.plan.nodes = 2 | .measured += {imbalance: 0.25, nodes: [
        {cpu_utilization: 0.9, mem_peak_bytes: 2147483648, seconds: 10, time: {communication: 0}},
        {cpu_utilization: 0.5, mem_peak_bytes: 1073741824, seconds: 10, time: {communication: 5}}]}')"
    review 1
    [[ $output =~ Node\ imbalance\ .*\]\ \ 25% ]]
    expect_output "50%  of its cores; peak 1G; communicating 50% of the time"
}

@test "a job killed for memory gets its cause, its last record and a line that asks for more" {
    job 7 JobID=5_3 State=OUT_OF_MEMORY ExitCode=0:125 "WorkDir=/home/u1/my runs" "JobName=a b" \
        "SubmitLine=sbatch -J a b --mem 8G -a 1-9 --exclusive -d afterok:4 job.sh --mem 3" \
        Comment="$(record '.status = "running" | .progress = {phase: "factor", chunk: 3, chunks: 12}')"
    step batch 10:00.000 7 State=OUT_OF_MEMORY
    review 5_3
    expect_output "Killed for memory after 60 min: the limit was 8G, and the last known peak 7G."
    expect_output "phase factor, chunk 3 of 12"
    expect_output "cd '/home/u1/my runs' && sbatch --mem=12G --array=3 -J 'a b' --exclusive job.sh --mem 3"
}

@test "a kill by polling is known by a step over its memory, whoever Slurm runs as" {
    job 1 State=FAILED ExitCode=0:9
    step batch 10:00.000 9 "State=CANCELLED by 64030" ExitCode=0:9 AllocTRES=mem=8192M
    job 2 State=FAILED ExitCode=0:9
    step batch 10:00.000 7 State=CANCELLED ExitCode=0:9 AllocTRES=mem=8192M
    expect_review '[.jobs[].ending] == ["out_of_memory", "failed"]' 1 2
}

@test "a run does not take the record that it inherited, and a reused id is another job" {
    job 1 JobName=older Start=$((START - 9000000)) End=$((START - 8996400))
    job 1 State=REQUEUED Comment="$(record)"
    job 1 State=NODE_FAIL Start=$((START + 60)) Comment="$(record)" NodeList=n7
    expect_review '[.jobs[] | [.run, .matfit_job]] == [[1, null], [1, "multilogreg"], [2, null]]
        and (.jobs[2].verdict | startswith("Lost its node (n7)"))' 1
}

@test "a requeued run whose start Slurm lost keeps its place" {
    job 1
    job 1 State=REQUEUED Start=None End=$((START - 20)) ElapsedRaw=0 AllocTRES=
    expect_review '[.jobs[].ending] == ["requeued", "completed"]' 1
}

@test "a large array is a table with a summary" {
    for task in {1..10}; do
        job $((task + 20)) JobID="20_$task" State="$( ((task % 4)) && echo COMPLETED || echo TIMEOUT)"
    done
    review 20
    [ "$(grep -o '^20_[0-9]*' <<<"$output" | xargs)" = "$(echo 20_{1..10})" ]
    expect_output "8 completed, 2 timeout"
    expect_output "--array=4,8"
}

@test "many jobs: sorted by waste, clipped to the window, each counted once, in one query" {
    job 1 Start=$((START - 1800)) End=$((START + 1800))
    step batch 02:00:00 4
    for _ in 1 2; do
        job 2 User=u2 State=FAILED
        step batch 01:00:00 2
    done
    job 3 Start=$((START + 7200)) End=$((START + 10800))
    job 4 Partition=p2 Comment="$(record '.plan += {mem_bytes: 8589934592, seconds: 1800, gpus: 0}
        | .measured += {mem_peak_bytes: 6442450944, cpu_seconds: 14400, gpu_utilization: null}')"
    window=(--since 2027-01-15T08:00 --until "2027-01-15 10:00")
    expect_review '[.jobs[] | [.job_id, .waste]] == [["2", 4.5], ["1", 1.5], ["4", 0.5]]
        and .total.core_hours == 10 and .total.idle_gib_hours == 10
        and [.users[] | [.name, .runs]] == [["u2", 1], ["u1", 2]] and (.partitions | length) == 2
        and .plans.peak_to_plan.median == 0.75 and .plans.time_to_plan.median == 2' "${window[@]}"
    [ "$(grep -c -- --format calls)" -eq 1 ]
    expect_review '[.jobs[].job_id] == ["2"]' "${window[@]}" --state f,timeout
    review "${window[@]}" --top 1 --user u1,u2 --account a1 --partition p1
    expect_output "2 more are left out"
    grep -q -- "--user u1,u2 --accounts a1 --partition p1" calls
}

@test "names, comments and paths stay text in every format" {
    name=$'=1+1|"x",\n<script>\e[2J\xc2\x9b\xe2\x80\xaeé'
    job 1 JobName="$name" Comment="$name" State=FAILED ExitCode=1:0 WorkDir="/$name" \
        "SubmitLine=sbatch \$(id);x"
    sed -i 's/é/é\\udcff/2' rows.json
    step batch 01:00:00 2
    review 1
    expect_output '=1+1|"x", <script>?[2J??é'
    expect_output "sbatch '\$(id);x'"
    expect_no_output $'\e'
    review --html 1
    expect_output '&quot;x&quot;, &lt;script&gt;'
    expect_no_output '<script'
    matfit-seff --json 1 | jq -en --arg name "$name" 'input | .jobs[0] | .name == $name and .cpus == 4'
    matfit-seff --csv 1 | "$PYTHON" -c 'import csv, sys
[row] = csv.DictReader(sys.stdin)
assert row["name"].startswith("\x27=1+1|\"x\", ") and row["mem_efficiency"] == "0.250000", row'
}

@test "an idle card's verdict names what it waited for" {
    local record="matfit=1 job=lu state=done time=3600 gpus=1 read=8192m"
    job 1 Comment="$record gpu_pct=20 t_compute=1800 t_disk=1500 t_parse=300"
    job 2 Comment="$record gpu_pct=20 t_compute=800 t_disk=300 t_parse=2500"
    job 3 Comment="$record gpu_pct=90 t_compute=3300 t_disk=300"
    review 1 2 3
    expect_output "The GPU waited 25 min for the disk, from which it read 8G."
    expect_output "for the cores to read the input."
    [ "$(grep -c "GPU waited" <<<"$output")" -eq 2 ]
}

# bats test_tags=sanitized
@test "damaged and forged records and summaries are passed over" {
    mkdir fifo && mkfifo fifo/report.json
    job 1 Comment="matfit=1 job=<b> state= mem_peak=-1 time=1e999 t_disk=nan gpu_pct=900 = advice=:::,x"
    job 2 Comment="matfit=9 job=lu mem_peak=1m" AdminComment=JS1:H4sIAAAA
    job 3 Comment="matfit=1 job=lu time=0 t_disk=9 mem_plan=0 mem_peak=1k output=$PWD/fifo gpu_each=,,:"
    for format in --top=1 --csv --html; do
        review $format 1 2 3
        [[ ! $output =~ [^a-z](nan|inf)[^a-z] ]]
    done
    expect_review '[.jobs[].mem_peak_bytes] == [null, null, 1024] and $job.matfit_job == null' 1 2 3
}

@test "where the site keeps no comments, it says what is missing and finds the report" {
    mkdir -p runs/out
    jq '.slurm.job_id = "1"' "$FIXTURE/report.json" >runs/out/report.json
    printf 'Configuration data\nAccountingStoreFlags    = job_env\nX = job_comment\n' >scontrol.txt
    job 1 WorkDir="$PWD"
    review 1
    expect_output "AccountingStoreFlags=job_comment"
    expect_output "multilogreg of 600 x 200"
}

@test "a stored report and a stored record of version 1 still open, with no Slurm" {
    run env PATH=/nowhere "$(command -v matfit-seff)" --html "$FIXTURE"
    expect_status 0
    expect_output "Memory against its limit"
    expect_output "CPU and GPU use"
    [[ ! $output =~ (src|href)=|url\(|https?: ]]
    expect_review '$job.record' "$FIXTURE/report.json"
    jq -S '.jobs[0].record' review.json >from-report.json
    job 1 Start=0 Comment="$(cat "$FIXTURE/record.txt")"
    matfit-seff --json 1 | jq -S '.jobs[0].record' | diff from-report.json -
}

@test "colour needs a terminal, and gives way to NO_COLOR" {
    export TERM=xterm
    NO_COLOR='' run script -qec "matfit-seff $FIXTURE" /dev/null
    expect_output $'\e[1m'
    NO_COLOR=1 run script -qec "matfit-seff $FIXTURE" /dev/null
    expect_output "Memory"
    expect_no_output $'\e'
}

@test "mistakes get one clear line and exit 2; a missing job hides no other" {
    job 1
    echo '{"version": 2, "status": "done"}' >newer.json
    echo '{"version": 1,' >cut.json
    while IFS='|' read -r arguments message; do
        # shellcheck disable=SC2086
        run matfit-seff $arguments
        expect_status 2
        expect_output "$message"
    done <<'EOF'
|name a job
--since 2027-02-30|--since: '2027-02-30' is not a time
--since 1h --until 2h|not before
--state LOST|no state 'LOST'
--json --csv 1|only one of
--user u1 1|not both
--jsn 1|unknown option '--jsn'
1.batch|neither a job id
newer.json|needs a newer matfit
cut.json|cut.json:2:0
1 12|job 12 not found
EOF
    expect_output "Job ID: 1"
}

@test "a failed query is an error, even where sacct exits 0" {
    rm bin/sacct
    printf '#!/bin/sh\necho "sacct: error: Getting response to message type" >&2\n' >bin/sacct
    chmod +x bin/sacct
    run matfit-seff --since 1d
    expect_status 1
    expect_output "sacct failed: sacct: error: Getting response"
}

@test "a job that has just been killed is reviewed once its step has reported" {
    job 1 State=TIMEOUT End="$(date +%s)"
    step batch 10:00 2 State=CANCELLED ExitCode=0:15
    mv rows.json later.json && head -1 later.json >rows.json
    step batch 00:00 0 State=TIMEOUT TRESUsageInMax= TRESUsageInTot=
    mv bin/sacct bin/rows
    printf '%s\n' '#!/bin/bash' 'rows "$@"' '[[ $* != *--jobs* ]] || cp later.json rows.json' >bin/sacct
    chmod +x bin/sacct
    review --mail 1
    expect_output "peak 2G of 8G"
}

@test "a mistake keeps its message when the controller does not answer afterwards" {
    jq '.slurm.job_id = "1"' "$FIXTURE/report.json" >report.json
    SLURM_JOB_ID=1 run matfit-seff --brief report.json missing.json
    expect_status 2
    expect_output "Verdict:"
    expect_output "'missing.json' is neither a job id"
}
