# shellcheck disable=SC2154 # bats's `run` sets output
load helpers

SPECS=$BATS_TEST_DIRNAME/../../specs

setup() {
    enter_test_folder
    export MATFIT_SITE=/dev/null
    unset CUDA_VISIBLE_DEVICES
}

# write_lu ORDER [LINE]
write_lu() {
    printf '%s\n' 'job: lu' "${2:-}" 'inputs:' "  A: {generate: random, rows: $1, cols: $1}" \
        "  B: {generate: ones, rows: $1, cols: 1}" >job.yaml
}

# expect_plan CONDITION ARGUMENT...
expect_plan() {
    matfit plan --json "${@:2}" >report.json
    expect_report . "$1"
}

@test "a plan names its buffers, overheads, device and request" {
    write_lu 3000
    run matfit plan job.yaml --here --cpus 2 --device cpu
    expect_status 0
    for text in 'lu of 3000 x 3000' 'Chunks' 'the CPU was asked for' 'Host memory' 'page tables' \
        '#SBATCH --mem=' '#SBATCH --cpus-per-task=2' '#SBATCH --time='; do
        expect_output "$text"
    done
}

@test "the lines of a plan add up to its memory" {
    write_lu 3000 'resources: {reserve: {mem: 100M}}'
    # shellcheck disable=SC2016 # a jq variable
    expect_plan '.peak_phase as $phase
        | ([.buffers[] | select(.phase == $phase or .kept)] + .overheads
            | map(select(.space == "host").bytes) | add) as $sum
        | $sum <= .mem_bytes and .mem_bytes < $sum + 1048576 and .reserve_bytes == 104857600
            and .nodes == 1 and .gpus == 0 and .chunks == 1 and .seconds > 0' \
        job.yaml --here --device cpu
}

@test "the minimum that a refusal names is enough, and no less is" {
    write_lu 3000
    run matfit plan job.yaml --here --mem 1M
    expect_status 3
    [[ $output =~ needs\ at\ least\ ([0-9]+)M,\ and\ --mem\ is\ 1M ]]
    least=${BASH_REMATCH[1]}
    expect_plan ".chunks > 1 and .min_mem_bytes == $least * 1048576" job.yaml --here --mem "${least}M"
    run matfit plan job.yaml --here --mem "$((least - 1))M"
    expect_status 3
}

@test "a Slurm job's memory is the limit, and an option wins over the spec" {
    write_lu 8000 'resources: {mem: 1G}'
    SLURM_JOB_ID=1 SLURM_MEM_PER_NODE=200 expect_plan '.mem_bytes <= 200 * 1048576' job.yaml
    expect_plan '.limit_bytes == 300 * 1048576' job.yaml --here --mem '300 MiB'
}

@test "a GPU job is planned without a GPU, for the site's cards" {
    write_lu 100000
    echo 'gpus: {small: {mem: 8G, flops: 1e12}, large: {mem: 80G, flops: 4e13}}' >site.yaml
    expect_plan '.gpu_type == "large" and .gpus > 0 and .gpu_mem_bytes < 80 * 1073741824' \
        job.yaml --site site.yaml
    expect_plan '.gpus == 2 and .gpu_mem_bytes <= 10 * 1073741824' job.yaml --gpus a100:2 --gpu-mem 10G
}

@test "every example spec has a plan" {
    for spec in "$SPECS"/*.yaml; do
        expect_plan '.mem_bytes >= .min_mem_bytes and .min_mem_bytes > 0' "$spec"
    done
    expect_plan '.mem_bytes < 256 * 1048576' "$SPECS/least-squares.yaml" --here --device cpu --cpus 2
    expect_plan '.scratch_bytes + .output_bytes > 4e12' "$SPECS/bigger-than-the-card.yaml"
}

@test "a declared shape is planned before its file exists" {
    echo '{job: lu, inputs: {A: {path: later.npy, rows: 4e3, cols: 4e3}}}' >job.yaml
    expect_plan '.estimated and .rows == 4000' job.yaml --here
    echo '{job: lu, inputs: {A: later.npy}}' >job.yaml
    run matfit plan job.yaml --here
    expect_status 2
    expect_output later.npy
}

@test "Cholesky's many slabs are counted without a walk for each" {
    echo '{job: lu, params: {structure: positive_definite},
           inputs: {A: {path: later.npy, rows: 2e7, cols: 2e7}}}' >job.yaml
    ulimit -t 20
    expect_plan '.chunks > 10000' job.yaml --large --device cpu --mem 700G
}

@test "%a and %j follow the job" {
    with_numpy <<<'np.save("a 7.npy", np.eye(5)); np.save("b.npy", np.ones(5))'
    SLURM_ARRAY_TASK_ID=7 SLURM_JOB_ID=12 run_spec <<<'{job: lu, inputs: {A: a %a.npy, B: b.npy}, output: out-%j}'
    expect_status 0
    expect_close out-12/solution.npy b.npy
}

@test "the schema agrees with the reader" {
    "$PYTHON" "$BATS_TEST_DIRNAME/../planner/schema.py" "$MATFIT_BUILD/test/check_spec" "$SPECS"
}

@test "init writes a job that runs, for each kind" {
    for kind in lu qr multilogreg; do
        matfit init "$kind" --name "$kind"
        grep -qx "#SBATCH --matfit=$kind.yaml" "$kind.sh"
        matfit run "$kind.yaml" --cpus 1
        expect_report "$kind-results" '.plan.job == "'"$kind"'"'
    done
}

@test "init keeps odd file names, and replaces nothing unasked" {
    name='~my "50%a": #1.csv'
    printf 'x,y\n1,2\n2,4\n3,6\n' >"$name"
    matfit init QR "$name" --target y
    matfit run job.yaml
    with_numpy <<<'assert np.allclose(np.load("results/solution.npy"), [2])'
    run matfit init lu
    expect_status 2
    grep -qx 'job: qr' job.yaml
    matfit init lu --force
    grep -qx 'job: lu' job.yaml
}

@test "calibrate writes a site file that plans use, and leaves nothing" {
    write_lu 20000
    matfit calibrate --quick --cpus 1 --device cpu >site.yaml
    rate=$(awk '/core_flops/ {print $2}' site.yaml)
    expect_plan ".calibrated and (.node_flops / $rate - 1 | fabs) < 1e-3" \
        job.yaml --here --site site.yaml --cpus 1 --device cpu
    [ "$(grep -c '^  [a-z_]*: [1-9]' site.yaml)" -eq 7 ]
    [ -z "$(find . -name 'matfit-scratch-*')" ]
}

@test "calibrate describes a GPU, and a partition" {
    write_lu 20000
    MATFIT_GPU_MODULE=test/backend-stand-in.so MATFIT_STAND_IN_MEM=8G \
        matfit calibrate --quick --cpus 1 --gpus odd:1 --partition 'a: b' >site.yaml
    grep -q '^    rates:' site.yaml
    rate=$(awk '/ flops/ {print $2}' site.yaml)
    expect_plan "(.node_flops / $rate - 1 | fabs) < 1e-3" job.yaml --site site.yaml --gpus odd:1
}

@test "a card's start_seconds counts in the predicted time" {
    write_lu 20000
    echo 'gpus: {odd: {mem: 8G, start_seconds: 100}}' >site.yaml
    expect_plan '.seconds > 100 and .seconds < 200' job.yaml --site site.yaml --gpus odd:1
}

@test "a generic OpenBLAS kernel is avoided, or warned of" {
    grep -qw avx2 /proc/cpuinfo || skip 'this processor has no AVX2'
    unset OPENBLAS_CORETYPE
    run matfit calibrate --quick --cpus 1 --device cpu
    expect_status 0
    [[ $output != *warning* ]]
    OPENBLAS_CORETYPE=Prescott run matfit calibrate --quick --cpus 1 --device cpu
    expect_output 'warning: OpenBLAS Prescott is several times slower'
}

@test "every command has help with examples, and bad usage exits 2" {
    commands=$(matfit --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
    [[ $commands == *run* ]]
    for command in $commands; do
        run matfit "$command" --help
        expect_status 0
        expect_output "Usage: matfit $command"
        expect_output 'Examples:'
    done
    run matfit plna job.yaml
    expect_status 2
    expect_output "did you mean 'plan'?"
    for arguments in '' 'a b' 'a --mem' 'a --mem lots' 'a --cpus 0' 'a --what' 'a --here --large'; do
        # shellcheck disable=SC2086 # split into words
        run matfit plan $arguments
        expect_status 2
    done
    run matfit --version
    expect_output 'features: +cpu'
}
