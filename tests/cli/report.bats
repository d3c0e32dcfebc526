#!/usr/bin/env bats
# What a run measures, shows and gives to its hooks.
# shellcheck disable=SC2016 # the hooks expand their own variables

load helpers
load ../review/helpers

setup() {
    enter_test_folder
    training_spec out >job.yaml
}

# hook NAME SCRIPT
hook() {
    printf '#!/bin/bash\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

run_on_two_gpus() {
    local driver=$MATFIT_BUILD/test/driver
    training_spec out 5 >job.yaml
    echo "resources: {gpus: 2}" >>job.yaml
    run env "$SLOW" LD_PRELOAD="$driver/libcuda.so.1" LD_LIBRARY_PATH="$driver" "$@" \
        ASAN_OPTIONS=verify_asan_link_order=0 MATFIT_LOGICAL_GPUS=2 \
        MATFIT_GPU_MODULE=test/backend-stand-in.so matfit run job.yaml --device gpu
    expect_status 0
}

@test "the report has the plan, the result, and a time split that sums to the whole" {
    matfit run job.yaml
    expect_report out '.version == 1 and .status == "done" and .result.iterations == 3'
    expect_report out '.measured.mem_peak_bytes > 4e6 and .measured.mem_peak_bytes <= .plan.mem_bytes'
    expect_report out '.measured | ((.time | add) - .seconds | fabs) < 1e-6 and .phases.train > 0'
    expect_report out '.measured | .flops > 0 and .cpu_seconds > 0 and .timeline[-1].seconds == .seconds'
    expect_report out '.advice == [] and .measured.gpu_utilization == null'
    expect_review '.jobs[0] | .ending == "completed" and .advice == [] and .cpus > 0' out
}

@test "parsed text counts as scratch" {
    seq 500000 | sed 's/.*/&,1,2&/' >A.csv
    echo '{job: qr, inputs: {A: {path: A.csv, target: 3}}, params: {rcond: auto}, output: out}' >job.yaml
    env "$SLOW" matfit run job.yaml
    expect_report out '.measured.scratch_peak_bytes as $peak | $peak >= 12e6 and $peak < 1.01 * .plan.scratch_bytes'
}

@test "the peak agrees with one measured from outside" {
    printf '%s\n' "job: lu" "inputs: {A: {generate: random, rows: 2000, cols: 2000}}" "output: out" >job.yaml
    /usr/bin/time -f %M -o kilobytes matfit run job.yaml
    expect_report out ".measured.mem_peak_bytes / 1024 / $(cat kilobytes) | . > 0.95 and . < 1.05"
}

@test "a job that works from disk for lack of memory is told by the planner what more would save" {
    printf '%s\n' "job: lu" "inputs: {A: {generate: random, rows: 10000, cols: 10000}}" "output: out" >job.yaml
    echo "rates: {scratch_read_bytes: 2e7, scratch_write_bytes: 2e7}" >site.yaml
    MATFIT_FAULT=stop:1 run matfit run job.yaml --mem 128M --cpus 1 --site site.yaml
    expect_status 75
    expect_report out '.advice[0] | .kind == "more_mem" and .value > 2e8 and .seconds < .instead_of_seconds'
    run matfit-seff out
    expect_output " would take about "
}

# bats test_tags=sanitized
@test "hooks get the report at the start and at the end, and their failures are only warnings" {
    hook keep 'jq -r .status >>"$1"'
    hook fails 'exit 3'
    hook hangs '[ -e hung ] || { touch hung && sleep 600; }'
    cat >site.yaml <<EOF
hooks: [$PWD/fails, $PWD/absent, [$PWD/keep, $PWD/states]]
record_interval: 0
EOF
    training_spec out 4 >job.yaml
    run env "$SLOW" matfit run job.yaml --site site.yaml
    expect_status 0
    [ "$(xargs <states)" = "running done" ]
    [ "$(grep -c 'fails: exit 3' <<<"$output")" -eq 1 ]
    expect_output "absent: cannot run"

    printf 'hooks: [%s]\nhook_timeout: 1\n' "$PWD/hangs" >site.yaml
    run matfit run job.yaml --site site.yaml
    expect_status 0
    expect_output "hangs: stopped after 1 s"
}

@test "a Slurm that cannot be reached does not fail the job" {
    mkdir bin
    hook bin/squeue 'echo "Unable to contact slurm controller" >&2; exit 1'
    PATH=$PWD/bin:$PATH SLURM_JOB_ID=1 run matfit run job.yaml
    expect_status 0
    expect_output "Unable to contact slurm controller"
    expect_report out '.status == "done"'
}

@test "the record is one lower-case line, and gives way to a long comment of the user's" {
    training_spec "Out 'x'|y" >job.yaml
    matfit run job.yaml
    run matfit-record --print <Out*/report.json
    [[ $output =~ ^cpu=[0-9]+%\ mem=\?\ matfit=1\ job=multilogreg\ state=done\ mem_plan=[0-9]+m\ mem_peak=[0-9]+[km](\ [a-z_]+=[a-z0-9_.,:/%-]+)+$ ]]

    mkdir bin
    hook bin/squeue 'format=${4/\%A/1}; echo "${format/\%k/$COMMENT}"'
    hook bin/scontrol 'echo -n "${3#Comment=}"'
    export PATH=$PWD/bin:$PATH SLURM_JOB_ID=1
    mine=$(printf '%0900d' 0)
    COMMENT="$mine cpu=5% mem=7% gpu=? matfit=1 job=lu state=running" run matfit-record <Out*/report.json
    [[ $output == "$mine cpu="*"% mem=? matfit=1 job=multilogreg state=done mem_plan="* && ${#output} -lt 1024 ]]
    COMMENT=$(printf '%01000d' 0) run matfit-record <Out*/report.json
    expect_status 2
    expect_output "no room"
}

@test "the Prometheus hook leaves one readable file that Prometheus's parser accepts" {
    mkdir metrics
    echo "hooks: [[$(command -v matfit-prometheus), $PWD/metrics]]" >site.yaml
    (umask 077 && matfit run job.yaml --site site.yaml)
    [ "$(stat -c %a metrics/*)" = 644 ]
    "$PYTHON" - metrics/matfit-*.prom "$(report_field out .measured.mem_peak_bytes)" <<'EOF'
import sys
from prometheus_client.parser import text_string_to_metric_families as parse
families = {family.name: family.samples for family in parse(open(sys.argv[1]).read())}
assert families["matfit_memory_peak_bytes"][0].value == int(sys.argv[2])
assert families["matfit_state"][0].labels["state"] == "done"
assert len(families["matfit_activity_seconds"]) == 6
assert "matfit_gpu_utilization_ratio" not in families
EOF
}

@test "each GPU has its own figures from NVML" {
    run_on_two_gpus
    expect_report out '.measured.gpus | map(.mem_peak_bytes / 1073741824) == [1, 2]
        and .[0].utilization > .[1].utilization and .[1].utilization > 0
        and all(.energy_joules > 0 and .energy_joules < 5000)'
    run matfit-seff out
    expect_output "peak 2G, Card 1"
}

@test "on a MIG slice, NVML gives memory, and the rest is unknown" {
    run_on_two_gpus FAKE_MIG=1
    expect_report out '.measured | .gpu_source != "nvml" and .gpu_mem_peak_bytes == 2147483648
        and .gpu_energy_joules == null and .gpus[0].utilization == null'
}

@test "a terminal gets a bar with an ETA, and a log does not" {
    training_spec out 15 >job.yaml
    run env "$SLOW" script -qec "matfit run job.yaml" /dev/null
    [[ $output =~ train\ \[#+\ *\]\ [0-9]+%,\ chunk\ [0-9]+\ of\ 15.*ETA ]]
    run matfit run job.yaml
    expect_no_output $'\r'
}
