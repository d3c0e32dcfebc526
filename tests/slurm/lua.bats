# The variants that use only interfaces that Slurm supports.
# shellcheck disable=SC2154 # helpers set $job and $REPO

load helpers

use_cli_filter() {
    use_plugstack "optional $MATFIT_SANDBOX/spank_matfit.so apply=lua" CliFilterPlugins=lua
    sed "s|@PREFIX@|$MATFIT_BUILD|" "$REPO/contrib/lua/cli_filter.lua" >conf/cli_filter.lua
}

request_of() {
    local key
    for key in Partition MinMemoryNode MinMemoryCPU CPUs/Task TimeLimit TresPerNode MinTmpDiskNode; do
        echo "$key=$(job_field "$key" "$1")"
    done
}

@test "cli_filter.lua passes on the options that the plugin does" {
    diff <(grep -oP 'X\(\w+, "\K[a-z-]+' "$REPO/executor/base/slurm_options.h") \
        <(sed -n '/^local OPTIONS/,/]]/p' "$REPO/contrib/lua/cli_filter.lua" | tr -s ' []' '\n' |
            tail -n +4)
}

@test "cli_filter.lua makes the plugin's requests" {
    local cases=("" "-p gpu" "--mem=1G -t 500" "-p gpu -G1 --mem-per-cpu=2G") wanted=() each
    # shellcheck disable=SC2086 # several options
    for each in "${!cases[@]}"; do
        hold --matfit=large.yaml ${cases[each]}
        wanted[each]=$(request_of "$job")
    done
    use_cli_filter
    # shellcheck disable=SC2086
    for each in "${!cases[@]}"; do
        hold --matfit=large.yaml ${cases[each]}
        diff <(echo "${wanted[each]}") <(request_of "$job")
    done
}

@test "under cli_filter.lua, jobs run, bad specs are refused and other jobs are untouched" {
    use_cli_filter
    local spec="it's \$(touch touched).yaml"
    mv small.yaml "$spec"
    submit --matfit="$spec" --wrap='exec matfit run'
    finish
    [[ -e out/solution.npy && ! -e touched ]]
    lu_spec 3000 "resources: {mem: 72M}" >job.yaml
    srun --matfit=job.yaml matfit run
    expect_below out .plan.mem_bytes $((72 << 20))
    run ! sbatch --matfit=absent.yaml --wrap=true
    expect_output "absent.yaml"
    hold
    expect_field MinMemoryCPU 512M
}

use_job_submit() {
    cp "$REPO/contrib/lua/job_submit.lua" "$MATFIT_SANDBOX"
    grep -q ^JobSubmitPlugins "$SLURM_CONF" && return
    echo JobSubmitPlugins=lua >>"$SLURM_CONF"
    scontrol reconfigure
}

# rest_submit ENVIRONMENT-JSON [JOB-JSON]: through a slurmrestd that talks on stdin and stdout.
rest_submit() {
    local body
    body=$(jq -n --argjson variables "$1" --argjson job "${2:-"{}"}" --arg folder "$PWD" '{
        script: "#!/bin/bash\necho \"left: $MATFIT_REQUEST\"\nexec matfit run",
        job: ({current_working_directory: $folder, environment: ($variables + ["PATH=" + env.PATH]
            | map(capture("(?<key>[^=]*)=(?<value>.*)"; "p")) | from_entries)} + $job)}')
    printf '%s\r\n' "POST /slurm/v0.0.38/job/submit HTTP/1.1" "Content-Type: application/json" \
        "Content-Length: ${#body}" "Connection: close" "" "$body" |
        SLURMRESTD_SECURITY=disable_user_check,disable_unshare_sysv,disable_unshare_files \
            slurmrestd -a rest_auth/local -s v0.0.38 | cat >answer
    job=$(grep -oP '"job_id": *\K\d+' answer) || ! cat answer
}

@test "job_submit.lua applies a precomputed request to a job from slurmrestd" {
    [[ $(sbatch -V) == *" 22.05."* ]] || skip "this client speaks the REST API of Slurm 22.05"
    use_job_submit
    rest_submit "$(matfit request --json small.yaml)"
    finish
    matfit request small.yaml | grep -qx -- "--mem=$(job_megabytes)M"
    [ -e out/solution.npy ]
    grep -qx 'left: ' "slurm-$job.out"
}

@test "job_submit.lua makes the plugin's request, keeps the client's values and rejects nonsense" {
    use_job_submit
    use_site <<<'{partitions: {gpu: {}}, gpus: {a100: {usable: true}}}'
    hold --matfit=large.yaml
    local wanted request
    wanted=$(request_of "$job")
    request=$(matfit request --json large.yaml | jq -r '.[-1] | ltrimstr("MATFIT_REQUEST=")')
    MATFIT_REQUEST=$request hold
    diff <(echo "$wanted") <(request_of "$job")
    MATFIT_REQUEST=$request hold --mem-per-cpu=1G -t 5 -c3 --gres=gpu:a100:2
    expect_field MinMemoryCPU 1G
    expect_field TimeLimit 00:05:00
    expect_field CPUs/Task 3
    expect_field TresPerNode '*gpu:a100:2'
    MATFIT_REQUEST=--mem=lots run ! sbatch --wrap=true
    expect_output "MATFIT_REQUEST has a bad --mem"
}
