# For tests that share the sandbox of `make test-slurm`: `load helpers`, which also gives those of
# tests/cli. A file that defines its own setup or teardown calls enter_job_folder and cancel_jobs.
# shellcheck disable=SC2154,SC2034 # bats's `run` sets output and stderr; tests read $job and $REPO

REPO=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")

load "$REPO/tests/cli/helpers"

enter_job_folder() {
    cd "$BATS_TEST_TMPDIR" || return
    unset OPENBLAS_CORETYPE
    lu_spec 200 >small.yaml
    lu_spec 30000 "resources: {nodes: 1}" >large.yaml # 6.7G and minutes on CPUs: only planned
}

cancel_jobs() {
    scancel --me
}

setup() {
    enter_job_folder
}

teardown() {
    cancel_jobs
}

slurm_prefix() {
    realpath "$(dirname "$(realpath "$(command -v sbatch)")")/.."
}

# lu_spec SIZE [LINE...]
lu_spec() {
    printf '%s\n' "job: lu" "inputs:" "  A: {generate: random, rows: $1, cols: $1}" \
        "  B: {generate: ones, rows: $1, cols: 1}" "output: out" "${@:2}"
}

# job_script [OPTION...]: writes job.sh, with those #SBATCH lines.
job_script() {
    {
        echo '#!/bin/bash'
        printf '#SBATCH %s\n' "$@"
        echo 'exec matfit run'
    } >job.sh
}

# submit SBATCH-ARGUMENT...: sets $job, and $output to sbatch's messages.
submit() {
    run --separate-stderr sbatch --parsable "$@"
    job=$output output=$stderr
    expect_status 0
}

# hold SBATCH-OPTION...: submits a job that never starts, to look at its request.
hold() {
    submit --hold --wrap=true "$@"
}

# refused STATUS TEXT SBATCH-OPTION...: one line says so, and nothing is queued.
refused() {
    run sbatch --hold --job-name=refused --wrap=true "${@:3}"
    expect_status "$1"
    expect_output "$2"
    [ "${#lines[@]}" -eq 1 ]
    [ -z "$(squeue -h --name=refused)" ]
}

# job_field KEY [JOB]
job_field() {
    scontrol -o show job "${2:-$job}" | head -n 1 | grep -oP "(^| )$1=\K\S*" | head -n 1
}

# expect_field KEY PATTERN [JOB]
expect_field() {
    # shellcheck disable=SC2053 # a pattern
    [[ $(job_field "$1" "${3-}") == $2 ]] && return
    printf '%s is not %s in:\n%s\n' "$1" "$2" "$(scontrol show job "${3:-$job}")" >&2
    return 1
}

job_megabytes() {
    echo $(($(job_field MinMemoryNode "$@" | numfmt --from=iec) >> 20))
}

# eventually COMMAND...: retries for up to two minutes.
eventually() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || return
        sleep 0.1
    done
}

has_left_queue() {
    [ -z "$(squeue -h -j "$1")" ]
}

# finish [JOB]: waits for it to complete. Quicker than sbatch --wait, which polls slowly.
finish() {
    local id=${1:-$job}
    eventually has_left_queue "$id"
    expect_field JobState COMPLETED "$id" || ! cat slurm-*.out >&2
}

expect_no_node_drained() {
    [ -z "$(sinfo -h --all --states=drain,down,fail -o %N)" ]
}

# use_site <<EOF
use_site() {
    cat >site.yaml
    export MATFIT_SITE=$PWD/site.yaml
}

# use_client_conf LINE...: this test's clients read a slurm.conf of their own, in ./conf.
use_client_conf() {
    mkdir -p conf
    cp "$MATFIT_SANDBOX"/{slurm,gres,cgroup}.conf conf
    local line
    for line; do
        sed -i "/^${line%%=*}=/d" conf/slurm.conf
        echo "$line" >>conf/slurm.conf
    done
    export SLURM_CONF=$PWD/conf/slurm.conf
}

# use_plugstack LINE [CONF-LINE...]
use_plugstack() {
    echo "$1" >plugstack.conf
    use_client_conf "PlugStackConfig=$PWD/plugstack.conf" "${@:2}"
}

# use_plugin [ARGUMENT...]
use_plugin() {
    use_plugstack "optional $MATFIT_SANDBOX/spank_matfit.so $*"
}

# fake_program PATH <<EOF: a bash script.
fake_program() {
    mkdir -p "$(dirname "$1")"
    { echo '#!/bin/bash' && cat; } >"$1"
    chmod +x "$1"
}
