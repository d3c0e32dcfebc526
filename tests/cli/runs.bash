# For the tests of matfit run itself: small jobs, jobs in the background, and a mock Slurm.

# write_lu ROWS SEED [LINE...]
write_lu() {
    printf '%s\n' 'job: lu' 'inputs:' \
        "  A: {generate: random, rows: $1, cols: $1, seed: $2}" \
        "  B: {generate: ones, rows: $1, cols: 1}" 'output: out' "${@:3}" >job.yaml
}

# write_tall ROWS [LINE...]: a least-squares job, whose boundaries grow with its rows.
write_tall() {
    printf '%s\n' 'job: qr' 'inputs:' "  A: {generate: random, rows: $1, cols: 8}" \
        "  B: {generate: random, rows: $1, cols: 1, seed: 9}" 'output: out' "${@:2}" >job.yaml
}

listing() {
    find "$1" -mindepth 1 -maxdepth 1 -printf '%f\n' | LC_ALL=C sort | xargs
}

# wait_until COMMAND...
wait_until() {
    for _ in {1..3000}; do
        "$@" && return
        sleep 0.02
    done
    echo "never true: $*" >&2
    return 1
}

# start_job [OPTION...]: runs job.yaml slowly in the background, until it has saved a checkpoint.
start_job() {
    MATFIT_FAULT=${MATFIT_FAULT:-slow-step:1+} MATFIT_CHECKPOINT_SECONDS=0 \
        matfit run job.yaml "$@" >log 2>&1 3>&- &
    job=$!
    wait_until test -e out/.matfit/checkpoint/state
}

# end_job [SIGNAL]: waits for it, and sets $status and $output.
# shellcheck disable=SC2034
end_job() {
    [ -z "${1-}" ] || kill -s "$1" "$job"
    status=0
    wait "$job" || status=$?
    job=
    output=$(<log)
}

kill_job_if_any() {
    [ -z "${job-}" ] || end_job KILL
}

# Job 7 of a Slurm whose commands log their arguments to ./calls and print ./NAME.says. With
# ./NAME.refuses they fail with its text. For squeue, that is the seconds left when it was written.
mock_slurm() {
    mkdir -p mock
    cat >mock/scontrol <<'EOF'
#!/bin/bash
cd "${0%/*}/.." && name=${0##*/} && echo "$name $*" >>calls
[ ! -e "$name.refuses" ] || { cat "$name.refuses" >&2 && exit 1; }
if [[ $name == squeue && $* == *TimeLeft* ]]; then
    left=$(<squeue.says)
    [[ $left == UNLIMITED ]] || left=0:$((left + $(stat -c %Y squeue.says) - EPOCHSECONDS))
    exec echo "7|RUNNING|${left/0:-*/INVALID}|1|2|N/A|${SLURM_RESTART_COUNT:-0}|N/A|N/A|1M|N/A|1|N/A|gres/gpu=1"
fi
[ ! -e "$name.says" ] || cat "$name.says"
EOF
    chmod +x mock/scontrol
    ln -s scontrol mock/squeue
    ln -s scontrol mock/sacct
    echo UNLIMITED >squeue.says
    echo 'sbatch -p long job.sh' >sacct.says
    export PATH=$PWD/mock:$PATH SLURM_JOB_ID=7 SLURM_CPUS_ON_NODE=1
}
