# For the tests of `make test-production`: `load helpers`, which also gives those of tests/slurm.
# A test runs as root, the admin; sbatch, srun, salloc and matfit run as alice, in her home.

load ../helpers

enter_home_folder() {
    BATS_TEST_TMPDIR=$MATFIT_SANDBOX/home/alice/test$BATS_SUITE_TEST_NUMBER
    install -d -o alice -g alice "$BATS_TEST_TMPDIR"
    enter_job_folder
    export MATFIT_CACHE=$PWD/cache TMPDIR=$PWD
}

sbatch() { as-user alice sbatch "$@"; }
srun() { as-user alice srun "$@"; }
salloc() { as-user alice salloc "$@"; }
matfit() { as-user alice matfit "$@"; }

cancel_jobs() {
    scancel --user=alice
    scancel --user=bob
}

setup() {
    enter_home_folder
}

# preempt [JOB]: bob, whose group owns the job's node, takes it for a moment.
preempt() {
    as-user bob sbatch -p lab -w "$(job_field BatchHost "$@")" -o /dev/null -D / -t 1 --wrap=true
}
