# Clusters that differ in what cannot change while the shared one runs.
# shellcheck disable=SC2154,SC2016 # helpers set $REPO; the inner shell expands

load helpers

# on_cluster CONF-LINE... <<EOF: runs the script as root, on a production cluster with those lines.
on_cluster() {
    local line options=()
    for line; do options+=(--conf "$line"); done
    MATFIT_SITE=$PWD/site.yaml run "$REPO/contrib/sandbox/run" --production "${options[@]}" \
        bash -exc "$(cat)"
    expect_status 0
}

@test "hidden nodes, and nodes of unknown memory, are planned for from the site file" {
    on_cluster PrivateData=nodes,jobs,users DefMemPerCPU=0 JobAcctGatherParams=NoShared \
        "NodeName=bare1 NodeHostname=localhost Port=6841 RealMemory=1" \
        "PartitionName=bare Nodes=bare1" <<'EOF'
echo 'planning_seconds: 60' >site.yaml
matfit site check >check && exit 1
grep -q 'FAULT.*hides the nodes from users' check
as-user alice matfit site init && exit 1
as-user alice srun --matfit=small.yaml matfit run 2>errors
grep -q 'for an average one' errors

{ matfit site init && echo 'planning_seconds: 60'; } >draft && mv draft site.yaml
matfit site check
as-user alice matfit site check
as-user alice sbatch --test-only --matfit=large.yaml -p whole --wrap=true 2>errors
grep -q -- --cpus-per-task=128 errors
as-user alice salloc --matfit=small.yaml -p bare srun matfit run 2>errors
grep -E -- '--mem|warning' errors && exit 1

sed -i 's/cpus: 128/cpus: 256/' site.yaml
matfit site check >check && exit 1
grep -q "disagrees with the 'cpus' of big1" check
EOF
}

# bats test_tags=long
@test "RealMemory left at 1 gets no --mem, and fails the check until the site file has it" {
    on_cluster DefMemPerCPU=0 JobAcctGatherParams=NoShared \
        "NodeName=bare1 NodeHostname=localhost Port=6841 RealMemory=1" \
        "PartitionName=bare Nodes=bare1 Default=YES" <<'EOF'
echo 'planning_seconds: 60' >site.yaml
as-user alice sbatch --wait --matfit=small.yaml -p bare --wrap='exec matfit run' 2>errors
grep -q '1G a core is assumed' errors
matfit site check >check && exit 1
grep -q 'FAULT.*memory of bare1' check
{ matfit site init && echo 'planning_seconds: 60'; } >draft && mv draft site.yaml
matfit site check
EOF
}

@test "Slurm starts the requests for a sample of drawn layouts and jobs" {
    "$REPO/tests/slurm/drawn_sites.py" 1 --jobs 24
}

# bats test_tags=long
@test "Slurm starts the requests for 240 drawn layouts and jobs" {
    "$REPO/tests/slurm/drawn_sites.py" 2 3 4 5 --jobs 60
}
