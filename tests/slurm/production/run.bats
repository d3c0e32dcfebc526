# Running where jobs submit jobs, are preempted, extended and suspended, and carry a login's limits.
# shellcheck disable=SC2154,SC2016,SC2030,SC2031 # helpers set $job; jobs expand their own variables

load helpers
load ../../cli/runs

# nest PARENT-OPTIONS PREFIX CHILD-OPTION...: a job submits job.sh, through PREFIX. Sets $parent and $job.
nest() {
    # shellcheck disable=SC2086 # several options
    submit --time=5 $1 --wrap="$2 sbatch --parsable --time=5 ${*:3} job.sh >child"
    parent=$job
    finish
    job=$(<child)
}

# start_endless SBATCH-ARGUMENT...: submits job.sh, and waits for its first checkpoint.
start_endless() {
    write_tall 1000000000 "${SPEC_LINE-}"
    [ -e job.sh ] || job_script --partition=urgent --matfit=job.yaml --nodes=1 --cpus-per-task=1
    MATFIT_FAULT=slow-step:1+ MATFIT_CHECKPOINT_SECONDS=0 submit "$@" job.sh
    eventually test -e out/.matfit/checkpoint/state
}

log_has() {
    grep -qs -- "$1" "slurm-$job.out"
}

expect_requeued_once() {
    eventually log_has "$1"
    eventually expect_field Restarts 1 2>/dev/null
    expect_report out '.status == "requeued" and .result.checkpoints.saved_at > 0'
    run ! log_has ' with: '
}

@test "a job that an array task submitted records and requeues itself, not that task" {
    write_tall 1000000000
    job_script --partition=urgent --matfit=job.yaml --nodes=1 --cpus-per-task=1
    MATFIT_FAULT=slow-step:1+ MATFIT_CHECKPOINT_SECONDS=0 nest --array=7 ''
    eventually test -e out/.matfit/checkpoint/state
    scancel --batch --signal=USR1 "$job"
    expect_requeued_once requeuing
    expect_field Comment "cpu=*"
    expect_field JobState COMPLETED "$parent"
    expect_field Restarts 0 "$parent"
    [ -z "$(job_field Comment "$parent")" ]
}

@test "a job that another submitted has its own memory and no GPU of that one's" {
    printf '%s\n' '#!/bin/bash' 'matfit plan --json small.yaml >plan.json' 'exec matfit run small.yaml' >job.sh
    for pair in '--mem-per-cpu=60 --mem=1G' '--mem=60 --mem-per-cpu=512' '--mem-per-gpu=60 --mem=1G'; do
        rm -rf out
        nest "--gpus=1 ${pair% *}" '' -c2 "${pair#* }"
        finish
        expect_report out '.plan.limit_bytes == 1073741824'
        jq -e '.limit_bytes == 1073741824' plan.json
        run ! log_has GPU
    done
}

@test "a job that another submitted uses all its CPUs, though that one had -c" {
    printf '%s\n' '#!/bin/bash' 'exec matfit run small.yaml' >job.sh
    nest -c2 '' -N1 -n8
    finish
    expect_report out '.plan.cpus >= 4'
}

@test "a job that a step submitted uses both its nodes" {
    [ -e "$MATFIT_BUILD/lib/matfit/ranks-mpi.so" ] || skip "built without MPI"
    write_tall 200000
    job_script --partition=urgent --matfit=job.yaml
    nest '--gpus=1 --mem-per-cpu=100' 'srun --mpi=pmix' -N2
    finish
    expect_report out '.plan.nodes == 2'
}

@test "a job that a het job or an array task submitted is neither itself" {
    [ -e "$MATFIT_BUILD/lib/matfit/ranks-mpi.so" ] || skip "built without MPI"
    write_tall 200000
    printf '%s\n' '#!/bin/bash' 'sed s/out$/out%a/ job.yaml >task.yaml' 'matfit run task.yaml' \
        'exec matfit run job.yaml' >job.sh
    SLURM_ARRAY_JOB_ID=1 SLURM_ARRAY_TASK_ID=3 submit -t5 -n1 \
        --wrap='sbatch --parsable -t5 -N2 job.sh >child' : -t5 -n1
    eventually test -s child
    job=$(<child)
    finish
    expect_report out '.plan.nodes == 2'
    [ ! -e out3 ]
}

@test "inside a step of the user's own, a run stays on its node" {
    write_tall 200000
    submit -N2 --time=5 --wrap='srun -N1 -n1 matfit run job.yaml'
    finish
    expect_report out '.plan.nodes == 1'
}

@test "an array task asks the controller about itself alone" {
    sed -i 's/^output: .*/output: out-%a/' small.yaml
    fake_program spy/squeue <<EOF
echo "\$SLURM_JOB_ID \$*" >>$PWD/calls; exec $(type -P squeue) "\$@"
EOF
    PATH=$PWD/spy:$PATH submit -p urgent --matfit=small.yaml --array=1-2 --wrap='exec matfit run'
    eventually has_left_queue "$job"
    first=$(job_field JobId "${job}_1")
    grep -E "^$first .*(-j|--jobs) $first( |$)" calls
    run ! grep -E "^$first .*${job}_" calls
    expect_field Comment "cpu=*" "${job}_1"
    expect_field Comment "cpu=*" "${job}_2"
}

@test "a job finds the matfit that sized it, with no module loaded" {
    PATH=$(tr : '\n' <<<"$PATH" | while read -r folder; do [ -e "$folder/matfit" ] || echo "$folder"; done | paste -sd:)
    job_script --partition=urgent --matfit=small.yaml
    for export in ALL SLURM_CONF; do
        submit --export=$export job.sh
        finish
    done
    srun -n1 -p urgent --matfit=small.yaml matfit run
    salloc -p urgent --matfit=small.yaml matfit run
    submit --time=5 --wrap='! command -v matfit'
    finish
}

@test "where the Comment may not be changed, one line says so and the review still works" {
    submit --job-name=audited -p urgent --matfit=small.yaml --wrap='exec matfit run'
    finish
    log_has 'did not take this job.s record into its Comment (.*denied'
    [ "$(grep -ci 'denied\|hook' "slurm-$job.out")" -eq 1 ]
    eventually sh -c "sacct -XnP -j $job -o State | grep -q COMPLETED"
    run as-user alice matfit-seff "$job"
    expect_output "lu of 200 x 200"
}

@test "a login's ulimit -v and OpenMP settings follow the job, which fits them or names the limit" {
    lu_spec 1500 >job.yaml
    job_script --partition=urgent --matfit=job.yaml --cpus-per-task=8 --mem=2G
    job=$(ulimit -Sv 700000 && OMP_PLACES=cores OMP_STACKSIZE=1G sbatch --parsable job.sh)
    finish
    log_has 'warning: ulimit -v is 684M, too little.*--propagate=NONE'
    job=$(ulimit -Sv 300000 && sbatch --parsable job.sh)
    eventually has_left_queue "$job"
    expect_field ExitCode 3:0
    log_has 'and ulimit -v is 293M.*--propagate=NONE'
    job=$(ulimit -Sv 300000 && sbatch --parsable --propagate=NONE job.sh)
    finish
}

@test "a job that Slurm requeues says so, and offers no line that would double it" {
    start_endless
    scontrol requeue "$job"
    expect_requeued_once 'at a checkpoint; Slurm has requeued the job'
}

@test "a preempted job hears its grace time, and requeues where Slurm would cancel it" {
    start_endless -p spot --time=10
    preempt
    expect_requeued_once 'by a preemption at a checkpoint; requeuing'
    run ! grep "JobId=$job has been killed" "$MATFIT_SANDBOX/log/slurmctld.log"
}

# bats test_tags=long
@test "where Slurm would requeue, so does a job in the middle of its script, and it resumes" {
    printf '%s\n' '#!/bin/bash' '#SBATCH --matfit=job.yaml -N1 -c1' 'matfit run' 'sleep 60' >job.sh
    start_endless -p scavenge --time=10
    preempt
    expect_requeued_once 'by a preemption at a checkpoint; requeuing'
    eventually log_has 'resuming from the checkpoint'
}

# bats test_tags=long
@test "a job preempted with no grace time is requeued once, by Slurm or by itself" {
    for partition in spot scavenge; do
        rm -rf out
        scontrol update PartitionName=$partition GraceTime=0
        start_endless -p $partition --time=10
        preempt
        expect_requeued_once 'at a checkpoint; .*requeu'
        scontrol update PartitionName=$partition GraceTime=20
        scancel "$job"
    done
}

# bats test_tags=long
@test "a job cancelled in its grace time stays cancelled" {
    start_endless -p spot --time=10
    scancel --batch --signal=STOP "$job"
    preempt
    eventually expect_field PreemptTime '2*' 2>/dev/null
    sleep 3
    scancel "$job"
    eventually has_left_queue "$job"
    expect_field JobState CANCELLED
}

# bats test_tags=long
@test "a preempted job that may not requeue gives the line, with its account and partition" {
    write_tall 1000000000
    MATFIT_FAULT=slow-step:1+ MATFIT_CHECKPOINT_SECONDS=0 \
        submit --no-requeue -A physics -p spot -N1 -c1 --time=10 --matfit=job.yaml --wrap='exec matfit run'
    eventually test -e out/.matfit/checkpoint/state
    preempt
    eventually log_has "Resume with: sbatch .*-A physics -p spot .* --wrap 'exec matfit run'$"
}

# bats test_tags=long
@test "a job whose limit is raised goes on" {
    SPEC_LINE='resources: {reserve: {time: 48s}}' start_endless --time=1
    scontrol update "JobId=$job" TimeLimit=10
    sleep 16
    expect_field JobState RUNNING
    expect_field Restarts 0
}

# bats test_tags=long
@test "a suspended job keeps the time that it had left" {
    SPEC_LINE='resources: {reserve: {time: 40s}}' start_endless --time=1
    scontrol suspend "$job"
    sleep 22
    scontrol resume "$job"
    sleep 5
    expect_field JobState RUNNING
    expect_field Restarts 0
    expect_requeued_once 'ahead of the time limit'
}
