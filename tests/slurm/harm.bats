# Whatever is broken, other jobs run, a job with --matfit is told why not, and no node drains.
# shellcheck disable=SC2154 # helpers set $job and $REPO

load helpers

teardown() {
    export SLURM_CONF=$MATFIT_SANDBOX/slurm.conf
    cancel_jobs
    expect_no_node_drained
}

plain_job_runs() {
    submit --wrap=true
    finish
}

# build_plugin [COMPILER-ARGUMENT...]: makes ./spank_matfit.so, and has the clients load it.
build_plugin() {
    cc -shared -fPIC -D_GNU_SOURCE -DMATFIT_VERSION='"0"' -I"$REPO/executor" "$@" \
        -isystem "$(slurm_prefix)/include" -o spank_matfit.so "$REPO"/plugin/*.c \
        "$REPO"/executor/base/{program,status}.c
    use_plugstack "optional $PWD/spank_matfit.so"
}

@test "the plugin links only libc, and of the hooks that root runs has only init and exit" {
    run readelf -d "$MATFIT_BUILD/lib/spank_matfit.so"
    [ -z "$(grep NEEDED <<<"$output" | grep -Ev 'lib(c|dl|pthread)\.so|ld-linux' || true)" ]
    run nm -D --defined-only --format=just-symbols "$MATFIT_BUILD/lib/spank_matfit.so"
    [ "$(grep -v plugin_ <<<"$output" | xargs)" = "slurm_spank_exit slurm_spank_init slurm_spank_init_post_opt slurm_spank_task_init" ]
}

@test "a missing, crashing, mute or hanging planner" {
    use_plugin "program=$PWD/planner" timeout=0.5
    refused 1 "cannot run $PWD/planner" --matfit=small.yaml
    fake_program planner <<<'exec sleep 600'
    refused 1 "did not finish in 0.5 s" --matfit=small.yaml
    use_plugin "program=$PWD/planner"
    fake_program planner <<<'ulimit -c 0; kill -SEGV $$'
    refused 1 "was killed: Segmentation fault" --matfit=small.yaml
    fake_program planner <<<'touch started'
    plain_job_runs
    [ ! -e started ]
    refused 1 "gave no plan" --matfit=small.yaml
}

@test "a mistake in plugstack.conf or the site file" {
    use_site <<<'partitons: {}'
    refused 2 "site.yaml:1:1: unknown key 'partitons'" --matfit=small.yaml
    use_plugin timout=3
    refused 1 "'timout=3' is not" --matfit=small.yaml
    plain_job_runs
}

@test "an input that never answers" {
    use_site <<<'planning_seconds: 1'
    fake_program bin/scontrol <<<'exec sleep 5'
    PATH=$PWD/bin:$PATH refused 1 "1 s" --matfit=small.yaml
    mkfifo pipe.yaml
    run sbatch --matfit=pipe.yaml --wrap=true
    [[ $status -ne 0 && ${#lines[@]} -eq 1 ]]
}

@test "an unreachable controller" {
    use_site <<<'planning_seconds: 2'
    use_client_conf SlurmctldPort=6899
    run sbatch --matfit=small.yaml --wrap=true
    expect_status 1
    [[ $output == *"cannot ask Slurm what it offers"* || $output == *"no plan after 2 s"* ]]
}

@test "a plugin built for another release" {
    mkdir -p other/slurm
    printf '#define SLURM_VERSION_NUMBER 0x150800\n' >other/slurm/slurm_version.h
    build_plugin -Iother
    plain_job_runs
    run ! sbatch --matfit=small.yaml --wrap=true
    expect_output "Incompatible Slurm plugin"
    run -1 matfit site check
    expect_output "fix: build the plugin against this Slurm's headers"
}

@test "a Slurm without the internal option calls" {
    echo '#include <dlfcn.h>
#define dlsym(handle, name) NULL' >no_symbols.h
    build_plugin -include no_symbols.h
    refused 1 "cli_filter.lua or job_submit.lua" --matfit=small.yaml
    plain_job_runs
}

@test "root does not open a spec on another user's behalf" {
    ((EUID == 0)) || skip "only root may pass --uid"
    refused 2 "submit as them" --uid=daemon --matfit=small.yaml
}

@test "a caller that ignores SIGCHLD still gets a plan" {
    run env --ignore-signal=CHLD sbatch --hold --matfit=small.yaml --wrap=true
    expect_status 0
    expect_output "asking for"
}

@test "a job whose input has gone fails alone" {
    with_numpy <<<'np.save("A.npy", np.eye(3))'
    echo '{job: lu, inputs: {A: A.npy}, output: out}' >job.yaml
    submit --hold --matfit=job.yaml --wrap='exec matfit run'
    rm A.npy
    scontrol release "$job"
    eventually has_left_queue "$job"
    expect_field ExitCode 2:0
}

@test "a mix of good and bad submissions" {
    "$BATS_TEST_DIRNAME/mixed-submissions" 20
}
