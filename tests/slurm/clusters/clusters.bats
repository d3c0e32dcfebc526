#!/usr/bin/env bats
# A second cluster on the sandbox's slurmdbd, with the same partition and folder and its own job ids.
# shellcheck disable=SC2016 # $job is jq's

load ../helpers
load ../../review/helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    local dir=$MATFIT_SANDBOX/other
    mkdir -p "$dir"/{state,spool,log}
    cp "$MATFIT_SANDBOX/cgroup.conf" "$dir"
    HERE=$(sbatch --parsable --job-name=twin --mem=1G --wrap 'matfit measure sleep 600')
    export HERE
    sed -E "/^(NodeName|PartitionName|ClusterName)=/d; /^(State|Slurm(ctl)?d(Pid|Log|Spool))/s|$MATFIT_SANDBOX|$dir|" \
        "$SLURM_CONF" >"$dir/slurm.conf"
    printf '%s\n' ClusterName=other SlurmctldPort=6850 "FirstJobId=$HERE" \
        'NodeName=far NodeHostname=localhost Port=6851 CPUs=4 RealMemory=16384' \
        'PartitionName=cpu Nodes=far Default=YES TRESBillingWeights=cpu=2' >>"$dir/slurm.conf"
    sacctmgr -i add cluster other
    ((EUID == 0)) || sacctmgr -i add user "$(id -un)" account=root cluster=other
    SLURM_CONF=$dir/slurm.conf slurmctld -i </dev/null &>/dev/null 3>&-
    SLURM_CONF=$dir/slurm.conf slurmd -N far -d "$(command -v slurmstepd)" </dev/null &>/dev/null 3>&-
    eventually sbatch --clusters=other --job-name=twin --mem=1G --output=other.out \
        --wrap "matfit measure $PYTHON -ISc 'import time; held = b\"x\" * (50 << 20); time.sleep(600)'"
}

is_gone() {
    [ -z "$(squeue -h --clusters=other -o %A | tr -dc 0-9)" ]
}

teardown_file() {
    cancel_jobs
    scancel --me --clusters=other
    eventually is_gone
    kill "$(<"$MATFIT_SANDBOX/other/far.pid")" "$(<"$MATFIT_SANDBOX/other/slurmctld.pid")"
}

teardown() {
    :
}

@test "-M keeps two clusters' jobs apart, with their live records and their billing" {
    local both=(--clusters=all --name=twin)
    eventually expect_review '[.jobs[] | select(.mem_source == "matfit") | [.cluster, .mem_peak_bytes > 5e7]]
        | sort == [["other", true], ["sandbox", false]]' "${both[@]}" 2>/dev/null
    expect_review '.waste_unit == "billing-hours" and ([.partitions[].name] | sort) == ["other:cpu", "sandbox:cpu"]' "${both[@]}"
    run matfit-seff "${both[@]}"
    expect_output "other:$HERE "
    expect_review '(.jobs | length) == 1 and $job.cluster == "other" and $job.mem_peak_bytes > 5e7' -M other "$HERE"
    run matfit-seff -M sandbox,typo
    expect_status 2
    expect_output "no cluster 'typo'"
}
