#!/usr/bin/env bats
# Advice that is safe to follow, and that the site allows.
# shellcheck disable=SC2016,SC2086,SC2154 # $job is jq's; rows.bash sets the constants

load helpers
load ../review/helpers
load ../review/rows

setup() {
    enter_accounting_folder
    echo "AccountingStorageType = accounting_storage/slurmdbd" >scontrol.txt
}

@test "steps that overlap add up, and those that follow one another do not" {
    job 1 AllocTRES=cpu=4,mem=32G
    for n in 0 1 2 3; do
        step $n 50:00 7 Start=$((START + n)) End=$((START + 3000))
    done
    job 2 AllocTRES=cpu=4,mem=32G
    step batch 00:01 1 Start=$START End=$((START + 3600))
    step 0 50:00 7 Start=$START End=$((START + 1800))
    step 1 50:00 6 Start=$((START + 1800)) End=$((START + 3600))
    expect_review '[.jobs[].mem_efficiency] == [0.875, 0.25] and $job.advice == []' 1 2
}

@test "the fewer the polls, the smaller the cut, and never under the floor" {
    job 1 AllocTRES=cpu=1,mem=32G ElapsedRaw=125
    step batch 02:00 0 TRESUsageInMax=mem=9M
    job 2 AllocTRES=cpu=1,mem=4G
    step batch 59:00 0 TRESUsageInMax=mem=9M
    job 3 AllocTRES=cpu=1,mem=32G ElapsedRaw=40 TimelimitRaw=10
    step batch 00:40 0 TRESUsageInMax=mem=9M
    expect_review '[.jobs[].advice[0] | capture("--mem=(?<m>[0-9]+[MG])").m // null] == ["8G", "2G", null]
        and all(.jobs[].advice[0]; contains("matfit measure"))' 1 2 3
}

@test "a measured peak allows a deep cut, unless Slurm saw more or a step asks for more" {
    local measured="matfit=1 job=measure state=done mem_peak=400m time=3600 cpu_time=3540"
    for id in 1 2 3; do
        job $id AllocTRES=cpu=1,mem=32G Comment="$measured"
        step 0 59:00 $((id == 2 ? 8 : 0)) Start=$START AllocTRES=mem=$((id == 3 ? 12 : 32))G
    done
    expect_review '[.jobs[].advice[0] | capture("--mem=(?<m>[0-9]+[MG])").m] == ["512M", "10G", "12G"]' 1 2 3
}

@test "no advice goes under a QOS's minimum or over a partition's limit" {
    echo "big|cpu=3,mem=6G|||" >sacctmgr.txt
    echo "PartitionName=p1 MaxTime=03:00:00 MaxMemPerNode=10240" >partitions.txt
    job 1 QOS=big AllocTRES=cpu=4,mem=16G
    step batch 10:00 1
    job 2 State=TIMEOUT
    job 3 State=TIMEOUT TimelimitRaw=180
    job 4 State=OUT_OF_MEMORY
    review 1 2 3 4
    expect_output "--mem=6G would"
    expect_output "3 cores in all"
    expect_output "Try --time=03:00:00"
    expect_output "all the time that its partition"
    expect_output "Try --mem=10G"
}

@test "cores that the site forced on a job are not held against it" {
    printf '%s\n' "PartitionName=whole OverSubscribe=EXCLUSIVE" "PartitionName=p1 MaxMemPerCPU=2048" >partitions.txt
    job 1 Partition=whole AllocTRES=cpu=128,mem=256G
    step batch 59:00 1
    job 2
    step batch 59:00 7
    review 1 2
    expect_output "it gets whole nodes"
    expect_output "MaxMemPerCPU set the cores"
    expect_no_output "would cover"
    expect_no_output "--mem="
}

@test "whole nodes are known by a partition's Exclusive, by the option, or by the CPUs that came unasked" {
    printf 'PartitionName=%s Exclusive=%s OverSubscribe=NO\n' topo TOPO user USER >partitions.txt
    local n=0 field
    for field in Partition=topo ReqTRES=cpu=1 "SubmitLine=sbatch --exclusive"{,=topo}" job.sh" \
        Partition=user ReqTRES=cpu=8 "SubmitLine=sbatch --exclusive=user job.sh"; do
        job $((++n)) AllocTRES=cpu=16,mem=8G "$field" && step batch 59:00 1
    done
    review 1,2,3,4,5,6,7
    [ "$(grep -o -e 'whole nodes' -e '2 cores in all' <<<"$output" | uniq -c | xargs)" = "4 whole nodes 3 2 cores in all" ]
}

@test "memory for each CPU is not divided among CPUs that would go with it" {
    echo "PartitionName=p1 MaxMemPerCPU=4096" >partitions.txt
    job 1 AllocTRES=cpu=8,mem=32G "SubmitLine=sbatch --mem-per-cpu=32G job.sh"
    step batch 59:00 4
    review 1
    expect_output "--mem-per-cpu=5G would leave room to spare, and free the cores"
}

@test "a time limit is cut with room for fewer cores, and raised where it was close" {
    job 1 TimelimitRaw=1440
    step batch 30:00 7
    job 2 TimelimitRaw=62
    review 1 2
    expect_output "1 core in all would cover its average load. Ask for memory by --mem"
    expect_output "--time=03:00:00 would be enough"
    expect_output "--time=02:00:00 would be safer"
}

@test "fewer cores come with the memory and time that they need, within the partition's limit" {
    job 1 AllocTRES=cpu=16,mem=32G TimelimitRaw=70 "SubmitLine=sbatch --mem-per-cpu=2G job.sh"
    step batch 05:30:00 7
    review 1
    expect_output "7 cores in all would cover its average load. Ask for memory by --mem=9G then"
    expect_output "--time=03:45:00 would be safer on fewer cores"
    expect_review '.scripts[0].advice | startswith("7 cores, with --mem=32G --time=03:45:00,")' -j 1
    echo "PartitionName=p1 MaxTime=01:30:00" >partitions.txt
    review 1
    expect_output "11 cores in all"
    expect_output "--time=01:30:00 would be safer"
}

@test "fewer GPUs still hold what the job had on them" {
    local measured="matfit=1 job=measure state=done time=3600 gpus=4 gpu_pct=18 gpu_source=nvml"
    job 1 AllocTRES=cpu=1,gres/gpu=4 Comment="$measured gpu_mem_peak=72000m gpu_mem_total=80000m"
    job 2 AllocTRES=cpu=1,gres/gpu=4 Comment="$measured gpu_mem_peak=30000m gpu_mem_total=80000m"
    job 3 AllocTRES=cpu=1,gres/gpu=4 Comment="$measured"
    expect_review '[.jobs[].advice | map(sub(".*; "; ""))] == [[], ["2 GPUs would cover its average load."],
        ["1 GPU would cover its average load, if its GPU memory then fits."]]' 1 2 3
}

@test "advice holds the reserve, and is never the figure already set" {
    job 1 AllocTRES=cpu=1,mem=8G Comment="$(record '.measured.seconds = 60
        | .plan += {mem_bytes: 7516192768, reserve_bytes: 7e9}')"
    step batch 59:00 1
    job 2 AllocTRES=cpu=1,mem=8G Comment="$(record '.advice = [
        {kind: "more_mem", value: 8589934592, seconds: 1, instead_of_seconds: 9},
        {kind: "less_mem", value: 8589934592, seconds: 9, instead_of_seconds: 9}]')"
    expect_review '[.jobs[].advice] == [[], []]' 1 2
}

@test "waste is weighed by the partition's billing" {
    printf '%s\n' "PartitionName=p1 TRESBillingWeights=CPU=2,Mem=0.5G,GRES/gpu:a100=10" "PartitionName=p2" >partitions.txt
    job 1 AllocTRES=cpu=4,mem=8G,gres/gpu:a100=2,gres/gpu=2
    step 0 01:00:00 2 TRESUsageInTot=mem=2G,gres/gpumem=1G,gres/gpuutil=50
    job 2 Partition=p2
    step 0 01:00:00 2
    expect_review '[.jobs[].waste] == [24, 3]' 1 2
    echo "PriorityFlags = MAX_TRES" >>scontrol.txt
    expect_review '$job.waste == 15' 1
}
