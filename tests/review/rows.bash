# Accounting rows written by the test, for what a sandbox cannot produce. Slurm's other commands
# print squeue.txt, sstat.txt, sacctmgr.txt, partitions.txt and scontrol.txt.
# shellcheck disable=SC2016 # jq's and the stand-ins' own variables

FIXTURE=$BATS_TEST_DIRNAME/../fixtures/report-1
START=1800000000 # 2027-01-15T08:00:00
GIB=1073741824

enter_accounting_folder() {
    enter_test_folder
    mkdir bin
    ln -s "$BATS_TEST_DIRNAME/../review/sacct" bin
    for program in squeue sstat sacctmgr; do
        printf '#!/bin/sh\ncat %s.txt\n' $program >bin/$program
    done
    printf '#!/bin/sh\ncase "$*" in *partition*) cat partitions.txt ;; *) cat scontrol.txt ;; esac\n' >bin/scontrol
    chmod +x bin/{squeue,sstat,sacctmgr,scontrol}
    PATH=$PWD/bin:$PATH
    export TZ=UTC
}

# row FIELD=VALUE...: later ones win.
row() {
    jq -cn '$ARGS.positional | map(capture("^(?<key>[^=]*)=(?<value>.*)"; "p")) | from_entries' \
        --args "$@" >>rows.json
}

# job ID [FIELD=VALUE...]: an hour on 4 cores and 8G.
job() {
    id=$1
    row JobID="$id" JobIDRaw="$id" Cluster=c User=u1 Group=g Account=a1 Partition=p1 JobName=name \
        State=COMPLETED ExitCode=0:0 Start=$START End=$((START + 3600)) ElapsedRaw=3600 NNodes=1 \
        TimelimitRaw=120 AllocTRES=billing=4,cpu=4,mem=8192M,node=1 WorkDir=/home/u1 \
        "SubmitLine=sbatch job.sh" "${@:2}"
}

# step NAME CPU-TIME GIB-A-TASK [FIELD=VALUE...]
step() {
    local usage=cpu=00:00:00,energy=0,mem=$(($3 * GIB)),vmem=$((99 * GIB))
    row JobID="$id.$1" JobIDRaw="$id.$1" State=COMPLETED ExitCode=0:0 NNodes=1 NTasks=1 TotalCPU="$2" \
        TRESUsageInMax="$usage" TRESUsageInTot="$usage" "${@:4}"
}

review() {
    run matfit-seff "$@"
    expect_status 0
}

# record [JQ-FILTER]: the fixture's, as of a job that starts now and lasts the hour.
record() {
    jq ".started = $START | .measured += {seconds: 3600, gpu_utilization: 0.7} | ${1:-.}" "$FIXTURE/report.json" |
        matfit-record --print
}
