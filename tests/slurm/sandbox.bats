# shellcheck disable=SC2016,SC2154 # the sandbox expands its own variables; helpers set $job

load helpers

@test "a job over its memory is killed" {
    submit --mem=20M --wrap="$PYTHON -c 'import time; held = b\"x\" * (80 << 20); time.sleep(100)'"
    eventually has_left_queue "$job"
    grep -qi "exceeded.*memory limit" "slurm-$job.out"
}

@test "it runs for an ordinary user, passes the exit code on, and leaves nothing behind" {
    local as_user=() copy
    ((EUID != 0)) || as_user=(setpriv --reuid=daemon --regid=daemon --clear-groups)
    "${as_user[@]}" unshare --map-current-user true || skip "users may not make namespaces here"
    copy=$(mktemp -d "$MATFIT_SANDBOX/copy.XXXXXX")
    cp -r "$REPO"/contrib/sandbox/* "$copy"
    chmod -R a+rX "$copy"
    cd "$copy"
    run "${as_user[@]}" ./run --bare bash -c 'echo "$MATFIT_SANDBOX"; srun -N2 id -u; exit 7'
    expect_status 7
    [[ ${lines[0]} == /tmp/* && ! -e ${lines[0]} && ${lines[-1]} -ne 0 ]]
    [ "$(pgrep -c -x slurmctld)" -eq 1 ]
}
