# Requests on a cluster as large sites run it.
# shellcheck disable=SC2154 # helpers set $job

load helpers

USABLE='gpus: {a100: {mem: 80G, usable: true}}'

teardown() {
    cancel_jobs
    scontrol update PartitionName=whole Default=NO
}

# asked OPTION: the value that the last submission derived.
asked() {
    grep -oP -- " --$1=\K[^ ;]*" <<<"$output"
}

# allocated TRES: what the job was given.
allocated() {
    job_field TRES | grep -oP "(^|,)$1=\K[^,]*"
}

# starts SBATCH-OPTION...: the request is one that Slurm runs.
starts() {
    submit --wrap=true "$@"
    finish
}

@test "a job gets both threads of each core, runs one thread on each, and is scored by cores" {
    lu_spec 300 "resources: {cpus: 2}" >job.yaml
    local hint
    for hint in multithread nomultithread; do
        submit --matfit=job.yaml --hint=$hint --wrap='exec matfit run'
        finish
        expect_field NumCPUs 4
        jq -e '.plan.cpus == 2 and .plan.threads_per_core == 2' out/report.json
    done
    run as-user alice matfit-seff "$job"
    expect_output "% of 2 cores"
    as-user alice matfit-seff --json "$job" | jq -e '.jobs[0].cpus == 4'
}

@test "the user's -c counts threads, or under --threads-per-core=1 cores" {
    submit --matfit=small.yaml -c4 --wrap='exec matfit run'
    finish
    jq -e '.plan.cpus <= 2 and .plan.threads_per_core == 2' out/report.json
    refused 3 "that many CPUs" --matfit=small.yaml -p urgent -c9 --threads-per-core=1
    starts --matfit=small.yaml -p urgent -c16
    [ "$(srun --matfit=small.yaml -p whole -c3 echo task)" = task ]
}

@test "a job that wants a whole node's cores is accepted however threads are counted" {
    lu_spec 40000 "resources: {nodes: 1, device: cpu}" >job.yaml
    local option
    for option in --hint=nomultithread --threads-per-core=1 '-B*:*:1' --hint=multithread; do
        starts --matfit=job.yaml -p urgent "$option"
        expect_field NumCPUs 16
    done
    starts --matfit=job.yaml --hint=nomultithread --qos=debug
    expect_field NumCPUs 4
}

@test "the derived -c is not multiplied by tasks that other options imply" {
    lu_spec 40000 "resources: {nodes: 1, device: cpu}" >job.yaml
    local options
    for options in -B2:2 '-N1 --threads-per-core=2' '-N1 --cores-per-socket=2'; do
        # shellcheck disable=SC2086 # several options
        hold --matfit=job.yaml -p urgent $options
        expect_field NumCPUs 16
    done
    [ "$(salloc --matfit=small.yaml -p urgent -B2:2 srun echo task)" = task ]
    hold --matfit=large.yaml -p gpu --gpus=2 --ntasks-per-gpu=2
    expect_field NumCPUs 4
}

@test "a job has the memory for all the nodes that -w or a range gives it" {
    [ -e "$MATFIT_BUILD/lib/matfit/ranks-mpi.so" ] || skip "built without MPI"
    hold --matfit=small.yaml -p urgent -N2
    local on_two option
    on_two=$(asked mem)
    for option in -wnode1,node2 -N1-2; do
        hold --matfit=small.yaml -p urgent $option
        [ "$(asked mem)" = "$on_two" ]
    done
}

@test "a request for a list of partitions stays within the limits of each" {
    lu_spec 40000 "resources: {nodes: 1, device: cpu}" >job.yaml
    hold --matfit=job.yaml -p urgent,whole
    scontrol create PartitionName=quick Nodes=node1 MaxTime=15 MaxMemPerNode=4000 MaxCPUsPerNode=6
    hold --matfit=job.yaml -p quick,urgent
    expect_field TimeLimit 00:15:00
    [ "$(job_megabytes)" -le 4000 ]
    cancel_jobs
    eventually scontrol delete PartitionName=quick
}

@test "an exclusive node is planned for in full, whatever the number of tasks" {
    lu_spec 40000 "resources: {nodes: 1, device: cpu}" >job.yaml
    hold --matfit=job.yaml -p whole
    local alone
    alone=$(asked time)
    hold --matfit=job.yaml -p whole -n4
    [ "$(asked time)" = "$alone" ]
}

@test "an exclusive node is used" {
    hold --matfit=large.yaml -p whole
    [ "$(asked cpus-per-task)" -eq 128 ]
    hold --matfit=small.yaml -p urgent --exclusive=user
    [ "$(asked cpus-per-task)" -eq 2 ]
    lu_spec 1500 >job.yaml
    submit --matfit=job.yaml -p urgent --exclusive --wrap='exec matfit run'
    [ "$(asked cpus-per-task)" -eq 16 ]
    finish
    jq -e '.plan.cpus == 8' out/report.json
    refused 3 "that much memory" --matfit=small.yaml -p whole --mem-per-cpu=4G
    refused 3 "a whole node" --matfit=small.yaml -p whole --qos=debug
}

@test "where job_submit picks the partition, the plan is for that one and does not name it" {
    lu_spec 120000 "resources: {nodes: 1, device: cpu}" >long.yaml
    local each
    for each in small:short long:long large:gpu; do
        starts --matfit="${each%:*}.yaml"
        [[ $output != *--partition* ]]
        expect_field Partition "${each#*:}"
    done
    expect_output "in gpu it costs about"
    starts --matfit=small.yaml --time=2:00:00
    expect_field Partition long
    run matfit plan small.yaml
    [[ $output == *"#SBATCH --mem"* && $output != *--partition* ]]
    srun --matfit=small.yaml matfit run
}

@test "job_submit is followed out of a default partition too" {
    scontrol update PartitionName=whole Default=YES
    starts --matfit=small.yaml
    expect_field Partition short
    expect_field NumCPUs 2
    run sbatch --matfit=small.yaml --gres=gpu:a100_3g.40gb:1 --wrap=true
    expect_output "add -p mig"
}

@test "a billing limit bounds cores and memory together, and leaves out a dear card" {
    starts --matfit=large.yaml --qos=billed
    [ "$(allocated billing)" -le 5 ]
    [ -z "$(job_field TresPerNode)" ]
    refused 3 "limit on billing" --matfit=small.yaml --qos=billed -c6
}

@test "under a limit on CPU-minutes the time asked for keeps its margin" {
    lu_spec 24000 "resources: {nodes: 1, device: cpu}" >job.yaml
    SBATCH_PARTITION=urgent SBATCH_QOS=brief matfit plan --json job.yaml >plan.json
    jq -e '.cpus > 1 and .limit_seconds >= 2 * .seconds' plan.json
    starts --matfit=job.yaml -p urgent --qos=brief
    starts --matfit=job.yaml -p urgent --qos=brief --time=30
    expect_field NumCPUs 2
}

@test "a node with two sizes of MIG slice counts once" {
    [ -e "$MATFIT_BUILD/lib/matfit/ranks-mpi.so" ] || skip "built without MPI"
    lu_spec 200000 >job.yaml
    starts --matfit=job.yaml -p mig
    expect_field NumNodes '1?(-1)'
    lu_spec 200000 "resources: {nodes: 2}" >job.yaml
    refused 3 "that many nodes" --matfit=job.yaml -p mig
}

@test "a job that must have several nodes gets what unlike ones have in common" {
    scontrol create PartitionName=unlike Nodes=gpu1,mig1,big1 MinNodes=3
    starts --matfit=small.yaml -p unlike
    expect_field NumNodes '3?(-3)'
    eventually scontrol delete PartitionName=unlike
}

@test "a whole node that the QOS would not allow is excluded" {
    scontrol create PartitionName=sizes Nodes=big1,lab1,lab2 OverSubscribe=EXCLUSIVE
    starts --matfit=small.yaml -p sizes --qos=debug -x lab1
    expect_output --exclude=lab1,big1
    expect_field NodeList lab2
    eventually scontrol delete PartitionName=sizes
}

@test "a job on a GPU node leaves the other cards their cores and memory" {
    lu_spec 170000 "resources: {scratch: $PWD}" >job.yaml
    starts --matfit=job.yaml -p gpu --gres=gpu:2
    [ "$(allocated cpu)" -le 32 ]
    [ "$(job_megabytes)" -le 128000 ]
}

@test "a card that this installation cannot use is not asked for" {
    use_site <<<'gpus: {a100: {usable: false}}'
    hold --matfit=large.yaml -p gpu
    [ -z "$(job_field TresPerNode)" ]
    hold --matfit=large.yaml -p gpu --gres=gpu:1
    expect_output "the job will run on CPUs"
    lu_spec 200 "resources: {device: gpu}" >job.yaml
    refused 3 "this installation of matfit can use" --matfit=job.yaml -p gpu
}

@test "site init leaves owned and dearer partitions to the admin, and a move says what it costs" {
    command matfit site init >site.yaml
    export MATFIT_SITE=$PWD/site.yaml
    [ "$(grep -B1 'offer: true' site.yaml | grep -oP '"\K\w+' | xargs)" = "short long" ]
    starts --matfit=large.yaml
    expect_field Partition short
    lu_spec 60000 "resources: {nodes: 1, device: cpu}" >job.yaml
    use_site <<<"{partitions: {whole: {}}, $USABLE}"
    starts --matfit=job.yaml
    expect_field Partition whole
    expect_output "in whole it costs about"
    expect_output "billing-minutes, against"
}
