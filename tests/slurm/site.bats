# matfit site init and matfit site check.

load helpers

setup() {
    enter_job_folder
    export MATFIT_CACHE=$PWD/cache # these tests change what Slurm answers
}

@test "the draft describes the cluster, passes the check, and sends long jobs to GPUs" {
    matfit site init >site.yaml
    export MATFIT_SITE=$PWD/site.yaml
    grep -qF '"v100": {mem: 16G}' site.yaml
    run matfit site check
    expect_status 0
    expect_output "a trial submission was sized"
    expect_output "BLAS kernel: OpenBLAS"
    MATFIT_GPU_MODULE=test/backend-stand-in.so hold --matfit=large.yaml
    expect_field Partition gpu
}

@test "faults of the site file are named, each with its fix" {
    use_site <<'EOF'
gpus: {h100: 80G}
partitions: {batch: {}}
scratch: [/no/such/disk]
hooks: [/no/such/hook]
EOF
    run -1 matfit site check
    for name in "GPU type h100" "partition batch" /no/such/disk /no/such/hook; do
        grep -A1 "^FAULT.*$name" <<<"$output" | grep -q fix:
    done
    use_site <<<'gpus: ['
    run -1 matfit site check
    expect_output "site.yaml:"
}

@test "a plugin that is missing, required or left without its filter is a fault" {
    use_plugstack ""
    run -1 matfit site check
    expect_output "sbatch has no --matfit"
    use_plugin apply=lua
    run -1 matfit site check
    expect_output "a trial submission was not sized"
    echo "required $MATFIT_SANDBOX/spank_matfit.so" >required.conf
    echo "include $PWD/req*.conf" >included.conf
    fake_program bin/scontrol <<EOF
$(command -v scontrol) "\$@" | sed 's|^\(PlugStackConfig *= \).*|\1$PWD/included.conf|'
EOF
    PATH=$PWD/bin:$PATH run -1 matfit site check
    expect_output "fix: load it as optional"
}

@test "accounting without comments, an unknown card and a slow BLAS kernel are faults" {
    fake_program bin/scontrol <<EOF
$(command -v scontrol) "\$@" | sed 's/job_comment/(null)/; s/gpu:v100/gpu:zeta/'
EOF
    PATH=$PWD/bin:$PATH OPENBLAS_CORETYPE=Prescott run -1 matfit site check
    expect_output "fix: add job_comment"
    expect_output "the memory of gpu:zeta is unknown"
    if grep -qw avx2 /proc/cpuinfo; then expect_output "slower than this CPU allows"; fi
}
