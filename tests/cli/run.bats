#!/usr/bin/env bats
# matfit run: limits, devices, exit codes, and what becomes of the output folder.
load helpers
load runs

setup() {
    enter_test_folder
    write_lu 200 1
}

# bats test_tags=sanitized
@test "a run prints its summary and leaves only its results" {
    run matfit run job.yaml
    expect_status 0
    expect_output backward_error
    expect_output "$PWD/out: solution.npy, report.json"
    expect_report out '.status == "done" and .exit_code == 0 and .result.checkpoints == null'
    [ "$(listing out)" = "report.json solution.npy" ]
    [ -z "$(listing scratch)" ]
    [ -z "$(matfit run job.yaml --quiet 2>&1)" ]
}

@test "without a spec it runs the text that was submitted, or says what to do" {
    run matfit run
    expect_status 2
    expect_output "no spec"
    text=$(<job.yaml)
    write_lu 100 1
    SLURM_SPANK_MATFIT_SPEC=$PWD/job.yaml SLURM_SPANK_MATFIT_TEXT=$text matfit run
    expect_report out '.problem.rows == 200'
}

@test "below the minimum it exits 3 and names a minimum that runs" {
    run matfit run job.yaml --mem 4M
    expect_status 3
    expect_report out '.status == "failed" and .exit_code == 3'
    [[ $output =~ needs\ at\ least\ ([0-9.]+M) ]]
    matfit run job.yaml --mem "${BASH_REMATCH[1]}"
}

@test "it fits the memory and cores that Slurm granted" {
    write_lu 2000 1
    mock_slurm
    mib=$(($(matfit plan job.yaml --json --cpus 1 | jq .min_mem_bytes) / 1048576))
    SLURM_MEM_PER_NODE=$mib SLURM_CPUS_ON_NODE=1 matfit run job.yaml
    expect_report out "(.plan.mem_bytes | . > 0 and . <= $mib * 1048576) and .plan.cpus == 1 and .plan.chunks > 1"
}

@test "--device gpu with no usable GPU is an error that says why" {
    CUDA_VISIBLE_DEVICES='' run matfit run job.yaml --device gpu
    expect_status 1
    expect_output GPU
    mock_slurm
    MATFIT_GPU_MODULE=test/backend-stand-in.so run matfit run job.yaml --device gpu
    expect_status 1
    expect_output "Slurm granted this job none"
}

@test "a granted GPU that does not open leaves the job to the CPU" {
    mock_slurm
    SLURM_GPUS_ON_NODE=1 MATFIT_GPU_MODULE=test/backend-stand-in.so MATFIT_LOGICAL_GPUS=0 \
        run matfit run job.yaml
    expect_status 0
    expect_output "going on with the CPU"
    expect_report out '.plan.gpus == 0'
}

@test "it goes by the card's free memory, also when that shrinks after the plan" {
    printf '%s\n' 'job: multilogreg' 'params: {moi: 1}' 'output: out' \
        'inputs: {X: {generate: classes, rows: 250000, cols: 200, classes: 2}}' >job.yaml
    export MATFIT_GPU_MODULE=test/backend-stand-in.so
    MATFIT_STAND_IN_MEM=1M run matfit run job.yaml --device gpu
    expect_status 3
    MATFIT_STAND_IN_MEM_LATER=330M run matfit run job.yaml --device gpu
    expect_status 0
    expect_output "the GPU now has only 330M free"
    expect_report out '.plan.gpus == 1 and .result.iterations == 1'
}

@test "an earlier result outlives a failed run, and gives way to a good one" {
    matfit run job.yaml
    cp out/solution.npy first.npy
    write_lu 200 2
    MATFIT_FAULT=disk-full:1+ run matfit run job.yaml
    expect_status 1
    cmp out/solution.npy first.npy
    [ "$(jq -r .status out/report.previous.json)" = "done" ]
    matfit run job.yaml
    run ! cmp out/solution.npy first.npy
    cmp out/previous/solution.npy first.npy
    expect_report out/previous '.status == "done"'
}

@test "the same spec replaces its result, also from a copy of the project or with other resources" {
    write_lu 200 1 'resources: {cpus: 1}'
    sed -i 's/^output:.*/output: {dir: out, keep_factors: true}/' job.yaml
    matfit run job.yaml
    mkdir copy
    cp -r job.yaml out copy
    sed -i 's/^resources:.*/# none/' copy/job.yaml
    matfit run copy/job.yaml
    [ "$(listing copy/out)" = "factors report.json solution.npy" ]
}

@test "tasks that differ only in their inputs keep each other's results" {
    echo '{job: lu, inputs: {A: a%a.csv, B: b.csv}, output: {dir: out, format: csv}}' >job.yaml
    echo 8 >b.csv
    for task in 1 2 4; do
        echo "$task" >"a$task.csv"
        SLURM_ARRAY_TASK_ID=$task matfit run job.yaml
    done
    [ "$(cat out/{previous,previous.2,.}/solution.csv | xargs)" = "8 4 2" ]
}

@test "an edited result or report, a file added to the factors and a user's report are kept" {
    sed -i 's/^output:.*/output: {dir: out, format: csv, keep_factors: true}/' job.yaml
    mkdir out
    echo '{"status": "done"}' | tee out/report.json >out/report.previous.json
    matfit run job.yaml
    cmp out/report.json.previous out/report.previous.json.previous
    cp -p out/solution.csv before.csv
    tr 1 2 <before.csv | tee edited.csv >out/solution.csv
    touch -r before.csv out/solution.csv
    echo mine >out/factors/notes.txt
    matfit run job.yaml
    cmp out/solution.csv.previous edited.csv
    [ "$(<out/factors.previous/notes.txt)" = mine ]
    sed -i 's/"message": null/"message": "a note"/' out/report.json
    matfit run job.yaml
    grep -q 'a note' out/report.json.previous.2
}

@test "a result of version 0.1.0 gives way to its own spec only, and only unchanged" {
    as_released() {
        rm -rf out
        matfit run job.yaml
        jq 'del(.checksum, .result.written)' out/report.json >old.json
        mv old.json out/report.json
    }
    as_released
    matfit run job.yaml
    [ "$(listing out)" = "report.json solution.npy" ]
    as_released
    touch -d tomorrow out/solution.npy
    matfit run job.yaml
    [ -e out/solution.npy.previous ]
    as_released
    cp job.yaml other.yaml
    matfit run other.yaml
    [ -e out/previous/solution.npy ]
}

@test "matfit clean leaves folders that only look like scratch" {
    mkdir -m 700 matfit-scratch-{notes,0123456789abcdef}
    touch matfit-scratch-{notes,0123456789abcdef}/thesis.txt
    run -0 matfit clean .
    expect_output "nothing to remove"
    [ "$(listing matfit-scratch-0123456789abcdef)" = thesis.txt ]
}

@test "a resume sees an edit that keeps an input's size and mtime, and goes on after a copy" {
    with_numpy <<<'x = np.random.default_rng(0).normal(size=(9000, 5))
np.save("x.npy", x), np.save("y.npy", x[:, 0] + np.sin(99 * x[:, 1]) > 0)'
    echo '{job: multilogreg, inputs: {X: x.npy, Y: y.npy}, output: out}' >job.yaml
    MATFIT_FAULT=stop:2 run -75 matfit run job.yaml
    cp -p x.npy copy.npy && cp -p x.npy before.npy && mv copy.npy x.npy
    MATFIT_FAULT=stop:1 run -75 matfit run job.yaml
    expect_output "resuming from"
    head -c 8 /dev/zero | dd of=x.npy bs=8 seek=5000 conv=notrunc status=none
    touch -r before.npy x.npy
    run -0 matfit run job.yaml
    expect_output "starting over: an input has changed"
}

@test "a file that no run wrote, or that is an input, is never replaced" {
    mkdir out
    echo mine >out/solution.npy
    run matfit run job.yaml
    expect_status 0
    expect_output "is now solution.npy.previous"
    [ "$(<out/solution.npy.previous)" = mine ]
    cp out/solution.npy first.npy
    sed -i 's|B: .*|B: out/solution.npy|' job.yaml
    matfit run job.yaml
    cmp out/solution.npy.previous.2 first.npy
}

@test "a commit that a kill cut short is completed" {
    mkdir -p out/.matfit/ready
    echo old >out/a.npy
    echo new >out/.matfit/ready/a.npy
    echo '{"result": {"files": ["a.npy", "../escape"]}}' >out/.matfit/ready/.journal
    matfit clean out
    [ "$(<out/a.npy)" = new ]
}

@test "an output folder that cannot be made is refused at once" {
    touch out
    run matfit run job.yaml
    expect_status 2
    expect_output "$PWD/out"
}

# Large enough to be sampled, with its widest row between the samples.
write_misleading_rows() {
    rows() {
        yes "1 1:0.5 2:1 # $(printf '%01000d' 0)"$'\n'"2 1:1 2:0.5" | head -n "$1"
    }
    { rows 47000 && echo "2 400000:1" && rows 45000; } >X.libsvm
    printf '%s\n' 'job: multilogreg' 'inputs: {X: X.libsvm}' 'params: {moi: 1}' 'output: out' >job.yaml
    matfit plan job.yaml --json --cpus 1 >estimate.json
    jq -e .estimated estimate.json
}

@test "a wrong estimate is planned again inside the allocation" {
    write_misleading_rows
    matfit run job.yaml --cpus 1 --mem 1G
    expect_report out ".problem.cols == 400000 and .plan.estimated == false
        and .plan.mem_bytes > $(jq .mem_bytes estimate.json)"
}

@test "if the true shape does not fit, it saves a sidecar and gives a line that runs" {
    write_misleading_rows
    run matfit run job.yaml --cpus 1 --mem "$(($(jq .mem_bytes estimate.json) / 1024))K"
    expect_status 3
    expect_output "the true shapes are now saved"
    [[ $output =~ Run\ it\ again\ with:\ (matfit\ run\ --mem=.*) ]]
    line=${BASH_REMATCH[1]}
    matfit plan job.yaml --json | jq -en 'input | .estimated == false'
    $line
}

@test "a run on one node loads no MPI" {
    for job in 'lu, inputs: {A: {generate: random, rows: 50, cols: 50}}' \
        'lu, inputs: {A: {generate: poisson, grid: 5}}' \
        'multilogreg, inputs: {X: {generate: classes, rows: 500, cols: 5, classes: 3}}'; do
        echo "{job: $job}" >job.yaml
        rm -rf results
        LD_DEBUG=files LD_DEBUG_OUTPUT=$PWD/loaded matfit run job.yaml --quiet --device cpu
    done
    grep -q 'file=.*libopenblas' loaded.*
    run -1 grep 'file=.*libmpi\.so' loaded.*
}
