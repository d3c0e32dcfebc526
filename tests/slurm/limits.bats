# The request follows the cluster's nodes, partitions and limits, so that no job pends for ever.
# shellcheck disable=SC2154 # helpers set $job

load helpers

setup() {
    enter_job_folder
    export MATFIT_CACHE=$PWD/cache # these tests change what Slurm answers
}

teardown() {
    cancel_jobs
    local undo
    for undo in "${undo_steps[@]}"; do
        # shellcheck disable=SC2086 # a command line
        eventually $undo
    done
}

undo_later() {
    undo_steps+=("$1")
}

# partition SETTING...: makes partition `limited`, of the CPU nodes unless told otherwise.
partition() {
    scontrol create PartitionName=limited Nodes=node1,node2 "$@"
    undo_later "scontrol delete PartitionName=limited"
}

# qos SETTING...: makes a QOS, named in $qos, that this user may use.
qos() {
    qos=qos$BATS_SUITE_TEST_NUMBER
    sacctmgr -iQ add qos "$qos" "$@"
    sacctmgr -iQ modify user "$(id -un)" set "qos+=$qos"
    is_known() { [[ $(scontrol show assoc_mgr flags=qos) == *"QOS=$qos("* ]]; }
    eventually is_known
}

# starts SBATCH-OPTION...: the large job's request is one that Slurm runs.
starts() {
    submit --matfit=large.yaml --wrap=true "$@"
    finish
}

# fake_nodes LINE...: `scontrol show node` tells of these nodes instead.
fake_nodes() {
    printf '%s\n' "$@" >nodes
    fake_program bin/scontrol <<EOF
[[ \$* == *"show node" ]] && exec cat "$PWD/nodes"
exec $(command -v scontrol) "\$@"
EOF
    PATH=$PWD/bin:$PATH
}

@test "MaxMemPerNode, MaxCPUsPerNode and MaxTime bound the request" {
    partition MaxMemPerNode=600 MaxCPUsPerNode=2 MaxTime=7
    starts -p limited
    [ "$(job_megabytes)" -le 600 ]
    expect_field NumCPUs '[12]'
    expect_field TimeLimit 00:07:00
    refused 3 "that much memory" --matfit=small.yaml -p limited --mem=1G
    refused 3 "that much time" --matfit=small.yaml -p limited -t 8
}

@test "under MaxMemPerCPU, Slurm has no CPUs to add silently" {
    partition MaxMemPerCPU=400
    starts -p limited
    expect_output "--cpus-per-task=$(job_field NumCPUs) "
    starts -p limited -c1
    expect_field NumCPUs 1
}

@test "a QOS's limits bound the request" {
    qos MaxTRESPerJob=mem=700M,cpu=2,gres/gpu=0 MaxWall=9
    starts --qos="$qos" -p gpu
    [ "$(job_megabytes)" -le 700 ]
    expect_field NumCPUs '[12]'
    expect_field TimeLimit 00:09:00
    [ -z "$(job_field TresPerNode)" ]
}

@test "limits on a whole job are shared among its nodes" {
    [ -e "$MATFIT_BUILD/lib/matfit/ranks-mpi.so" ] || skip "built without MPI"
    qos MaxTRESPerJob=mem=1000M,cpu=4
    lu_spec 30000 "resources: {nodes: 2}" >large.yaml
    starts --qos="$qos"
    [ "$(job_megabytes)" -le 500 ]
    expect_field NumCPUs '[24]'
    partition MaxNodes=1
    refused 3 "that many nodes" --matfit=large.yaml -p limited
}

@test "a partition's QOS applies, its minimums and CPU minutes too" {
    qos MinTRESPerJob=cpu=2,gres/gpu=1 MaxTRESMinsPerJob=cpu=6
    partition Nodes=gpu1 QOS="$qos"
    submit --matfit=small.yaml -p limited --wrap=true
    finish
    expect_field NumCPUs 2
    expect_field TresPerNode '*gpu:v100:1'
    expect_field TimeLimit 00:03:00
}

@test "a partition's MinNodes is planned for, and shares the job's limits" {
    qos MaxTRESPerJob=cpu=4,mem=2G
    partition MinNodes=2
    lu_spec 30000 >large.yaml
    starts -p limited --qos="$qos"
    expect_field NumNodes '2?(-2)'
    [ "$(job_megabytes)" -le 1024 ]
}

@test "an association's limits apply, and those of the accounts above it" {
    sacctmgr -iQ add account faculty GrpTRES=mem=800M
    sacctmgr -iQ add account lab parent=faculty
    sacctmgr -iQ add user "$(id -un)" account=lab MaxTRES=cpu=1 MaxWall=11
    eventually sbatch --test-only -A lab --wrap=true
    starts -A lab
    [ "$(job_megabytes)" -le 800 ]
    expect_field NumCPUs 1
    expect_field TimeLimit 00:11:00
}

@test "--constraint, --nodelist and --exclude narrow the nodes" {
    local node="Partitions=cpu State=IDLE CPUEfctv=8 TmpDisk=0 RealMemory=99999"
    fake_nodes "NodeName=a $node Gres=gpu:a100:1(S:0,1) AvailableFeatures=new,ib" \
        "NodeName=b $node Gres=gpu:v100:1 AvailableFeatures=old,ib" \
        "NodeName=c $node Gres=(null) AvailableFeatures=old"
    gres() { matfit request large.yaml -- "$@" 2>/dev/null | sed -n 's/^--gres=//p'; }
    [ "$(gres -C new)" = gpu:a100:1 ]
    [ "$(gres -C 'ib&(old|none)')" = gpu:v100:1 ]
    [ "$(gres -w a)" = gpu:a100:1 ]
    [ "$(gres -x b)" = gpu:a100:1 ]
    [ -z "$(gres -x a,b)" ]
    run matfit request small.yaml -- -C 'new&old'
    expect_status 3
    expect_output "check --partition, --constraint"
}

@test "there is no --tmp where TmpDisk is not configured, and MemSpecLimit is left alone" {
    fake_nodes "NodeName=a Partitions=cpu State=IDLE CPUEfctv=2 RealMemory=900 MemSpecLimit=400 TmpDisk=0"
    run --separate-stderr matfit request large.yaml
    expect_status 0
    [[ $output =~ --mem=([0-9]+)M && ${BASH_REMATCH[1]} -le 500 && $output != *--tmp* ]]
}

@test "a relative QOS's limits are percentages, of its partition or of the cluster" {
    qos MaxTRESPerJob=mem=10,cpu=25
    partition QOS="$qos"
    # Slurm has the flag from 23.11.
    fake_program bin/sacctmgr <<EOF
$(command -v sacctmgr) "\$@" | sed 's/^$qos|/&Relative/'
EOF
    lu_spec 60000 "resources: {nodes: 1}" >job.yaml
    PATH=$PWD/bin:$PATH SBATCH_PARTITION=limited matfit plan --json job.yaml >plan.json
    jq -e '.cpus == 2 and .limit_bytes == 3276 * 1048576' plan.json
    PATH=$PWD/bin:$PATH SBATCH_QOS=$qos SBATCH_PARTITION=cpu matfit plan --json job.yaml >plan.json
    jq -e '.cpus == 4 and .limit_bytes == 6553 * 1048576' plan.json
}

@test "an exclusive partition is known as Slurm 26.05 prints it too" {
    partition OverSubscribe=EXCLUSIVE
    fake_program bin/scontrol <<EOF
$(command -v scontrol) "\$@" | sed "s/OverSubscribe=EXCLUSIVE/Exclusive=\$KIND OverSubscribe=NO/"
EOF
    for kind in NODE TOPO; do
        KIND=$kind PATH=$PWD/bin:$PATH run matfit request small.yaml -- -p limited
        expect_output --cpus-per-task=4
    done
}

@test "only cards that the installed CUDA module has kernels for are asked for" {
    mkdir -p prefix/{bin,lib/matfit}
    cp "$MATFIT_BUILD/bin/matfit" prefix/bin
    use_site <<<'planning_seconds: 60'
    gres() { prefix/bin/matfit request large.yaml -- -p gpu "$@" | sed -n 's/^--gres=//p'; }
    [ -z "$(gres)" ]
    printf "\\177ELF\\0matfit's CUDA architectures: 700,800\\0" >prefix/lib/matfit/backend-cuda.so
    [ "$(gres)" = gpu:v100:1 ]
    printf "\\177ELF\\0matfit's CUDA architectures: 750,800\\0" >prefix/lib/matfit/backend-cuda.so
    [ "$(gres)" = gpu:a100:1 ]
    [ -e "$MATFIT_BUILD/lib/matfit/backend-cuda.so" ] || return 0
    grep -qaP "matfit's CUDA architectures: \d+0\b" "$MATFIT_BUILD/lib/matfit/backend-cuda.so"
}

@test "a drained node's GPUs are passed over, unless nothing else fits" {
    scontrol update NodeName=gpu1 State=DRAIN Reason="Gres=gpu:fake:9 test"
    undo_later "scontrol update NodeName=gpu1 State=RESUME"
    hold --matfit=large.yaml -p gpu
    expect_field TresPerNode '*gpu:a100:1'
    hold --matfit=large.yaml -p gpu --gres=gpu:v100:1
    expect_output "it will wait for them"
}

@test "a reservation's nodes and partition are the ones planned for" {
    scontrol create ReservationName=mine Nodes=gpu2 PartitionName=gpu Users="$(id -un)" \
        StartTime=now+1hour Duration=60
    undo_later "scontrol delete ReservationName=mine"
    run matfit request large.yaml -- --reservation=mine
    expect_output "--gres=gpu:a100:1"
}

@test "with no -p it stays in the default partition, and mentions a faster one" {
    hold --matfit=large.yaml
    expect_field Partition cpu
    expect_output "; with -p gpu about"
    lu_spec 200 "resources: {device: gpu}" >job.yaml
    refused 3 "it fits with -p gpu" --matfit=job.yaml
    refused 2 "there is no 'nowhere'" --matfit=job.yaml -p nowhere
}

@test "with no -p it picks among the partitions that the site offers, within their caps" {
    use_site <<<'{partitions: {gpu: {max_mem: 2G}, cpu: {}}, gpus: {a100: {usable: true}}}'
    hold --matfit=large.yaml
    expect_field Partition gpu
    expect_field TresPerNode '*gpu:?100:1'
    [ "$(job_megabytes)" -le 2048 ]
    hold --matfit=small.yaml
    expect_field Partition cpu
    hold --matfit=large.yaml -p cpu
    expect_field Partition cpu
}

@test "an offered partition that is closed to the user is not picked" {
    partition Nodes=gpu1 DenyAccounts=root
    use_site <<<'{partitions: {limited: {}, gpu: {offer: false}}, gpus: {a100: {usable: true}}}'
    hold --matfit=large.yaml
    expect_field Partition cpu
    [[ $output != *"with -p"* ]]
}

@test "advise_only says what it would ask for, changes nothing, and the job still runs" {
    use_site <<<'advise_only: true'
    submit --matfit=small.yaml --wrap='exec matfit run'
    expect_output "advice only, would ask for --mem="
    finish
    expect_field MinMemoryCPU 512M
    [ -e out/solution.npy ]
    hold --matfit=small.yaml --mem=10M
    expect_output "would refuse"
}

@test "with slurmdbd silent, the job is submitted with a warning" {
    fake_program bin/sacctmgr <<<'echo "Connection refused" >&2; exit 1'
    PATH=$PWD/bin:$PATH hold --matfit=small.yaml
    expect_output "planning without QOS and account limits"
    expect_output "asking for"
}

@test "many submissions share one query of the nodes" {
    fake_program bin/scontrol <<EOF
echo "\$*" >>"$PWD/queries"
exec $(command -v scontrol) "\$@"
EOF
    PATH=$PWD/bin:$PATH
    for _ in 1 2 3 4; do hold --matfit=small.yaml; done
    [ "$(grep -c 'show node' queries)" -eq 1 ]
    truncate -s 30 cache/*
    hold --matfit=small.yaml
    [ "$(grep -c 'show node' queries)" -eq 2 ]
}
