# The production profile is what it claims to be.
# shellcheck disable=SC2154 # helpers set $job

load helpers

@test "an ordinary user's job is routed, and runs on both threads of a core" {
    submit --time=5 --wrap='id -un'
    finish
    expect_field Partition short
    expect_field NumCPUs 2
    grep -qx alice "slurm-$job.out"
    run ! sbatch -p short --time=5 --wrap=true
    run ! sbatch -p lab --wrap=true
    run ! sbatch --qos=debug --time=5 -c6 --wrap=true
}

@test "a node's owner preempts a guest, who gets a grace time" {
    submit -p spot --wrap='sleep 100'
    eventually expect_field JobState RUNNING 2>/dev/null
    preempt
    eventually expect_field PreemptTime '2*' 2>/dev/null
    expect_field JobState RUNNING
}
