# What the user set wins, and the plan fits it.
# shellcheck disable=SC2154 # helpers set $job

load helpers

@test "memory, CPUs, time and tmp are kept, from a script, the environment or the command line" {
    job_script --hold --matfit=large.yaml --mem=2G
    SBATCH_TIMELIMIT=77 submit -c3 --tmp=20G job.sh
    expect_output "it fits what you set"
    expect_field MinMemoryNode 2G
    expect_field CPUs/Task 3
    expect_field TimeLimit 01:17:00
    expect_field MinTmpDiskNode 20G
}

@test "--mem-per-cpu, --mem-per-gpu and --mem=0 get no --mem beside them" {
    hold --matfit=large.yaml --mem-per-cpu=1G
    expect_field MinMemoryCPU 1G
    hold --matfit=large.yaml -p gpu --mem-per-gpu=4G
    expect_field MemPerTres '*gpu:4096'
    expect_field TresPerNode '*gpu:?100:1'
    hold --matfit=large.yaml --mem=0
    expect_field MinMemoryNode 0
}

@test "a long job gets a typed gres where there are GPUs, and a short one none" {
    hold --matfit=large.yaml -p gpu
    expect_field TresPerNode '*gpu:?100:1'
    hold --matfit=small.yaml -p gpu
    [ -z "$(job_field TresPerNode)" ]
}

@test "no gres is added beside any of the user's GPU options" {
    for option in -G1 --gpus-per-node=1 "--gpus-per-task=1 -n1" --gres=gpu:a100:1 --gres=none \
        "--gpus-per-socket=1 --sockets-per-node=1"; do
        # shellcheck disable=SC2086 # some are two options
        hold --matfit=large.yaml -p gpu $option
        [[ $output == *--mem=* && $output != *--gres* ]]
    done
}

@test "the user's other gres stay beside the derived GPU" {
    run matfit request large.yaml -- -p gpu --gres=gres:nvme:2
    expect_output "--gres=nvme:2,gpu:"
}

@test "the spec's resources become the request" {
    lu_spec 200 "resources: {mem: 3G, cpus: 2, gpus: 1, reserve: {time: 2h}}" >job.yaml
    hold --matfit=job.yaml -p gpu
    expect_field MinMemoryNode 3G
    expect_field CPUs/Task 2
    expect_field TresPerNode '*gpu:?100:1'
    expect_field TimeLimit '02:0?:00'
}

@test "a plan for two nodes asks for one task on each, but not under srun" {
    [ -e "$MATFIT_BUILD/lib/matfit/ranks-mpi.so" ] || skip "built without MPI"
    lu_spec 30000 "resources: {nodes: 2, cpus: 3}" >job.yaml
    submit --matfit=job.yaml --wrap=true
    expect_output "--nodes=2 --ntasks-per-node=1"
    finish
    expect_field NumNodes '2?(-2)'
    expect_field NumCPUs 6
    run matfit request --client srun job.yaml
    [[ $output == *--mem=* && $output != *--nodes* ]]
}

@test "several tasks stay on one node, with no CPUs multiplied" {
    hold --matfit=large.yaml -n3
    expect_field NumCPUs 3
    expect_field NumNodes '1?(-1)'
}

@test "the derived time is no less than --time-min" {
    hold --matfit=small.yaml --time-min=45
    expect_field TimeLimit 00:45:00
}

@test "a job that spills asks for that much --tmp" {
    hold --matfit=large.yaml --mem=1G
    expect_field MinTmpDiskNode '@([5-9]???M|[5-9]G)'
}

@test "what no node has is refused" {
    refused 3 "that many CPUs" --matfit=small.yaml -c5
    refused 3 "that much memory" --matfit=small.yaml --mem=17G
    refused 3 "GPU of that type" --matfit=small.yaml -p gpu --gres=gpu:h100:1
}
