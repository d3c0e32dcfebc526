# Shared by the bats files: `load helpers`, and call `enter_test_folder` from setup.
# shellcheck disable=SC2154 # bats's `run` sets status and output

bats_require_minimum_version 1.5.0

PYTHON=/usr/bin/python3

# Works in the test's own folder, with scratch in ./scratch and no Slurm job around it.
enter_test_folder() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir -p scratch
    export TMPDIR=$PWD/scratch
    unset "${!SLURM_@}"
}

# run_spec [OPTION...] <<EOF: saves stdin as job.yaml and runs it, setting $status and $output.
run_spec() {
    cat >job.yaml
    run matfit run job.yaml "$@"
}

expect_status() {
    [ "$status" -eq "$1" ] && return
    printf 'exit %s, not %s:\n%s\n' "$status" "$1" "$output" >&2
    return 1
}

expect_output() {
    [[ $output == *"$1"* ]] && return
    printf 'no "%s" in:\n%s\n' "$1" "$output" >&2
    return 1
}

# report_field FOLDER FILTER: for example `report_field out .result.backward_error`.
report_field() {
    jq -r "$2" "$1/report.json"
}

# expect_report FOLDER CONDITION: for example `expect_report out '.plan.chunks > 1'`.
# jq orders null below every number, so bound a field with expect_below.
# With -n and `input`, jq fails on an empty file too.
expect_report() {
    jq -en "input | $2" "$1/report.json" >/dev/null && return
    printf 'not %s in:\n%s\n' "$2" "$(jq -c 'del(.. | .timeline?)' "$1/report.json")" >&2
    return 1
}

# expect_below FOLDER FILTER BOUND: the field is a number, and at most BOUND.
expect_below() {
    expect_report "$1" "$2 | type == \"number\" and . <= $3"
}

# expect_close A.npy B.npy [TOLERANCE]: same shape, and max|A - B| <= TOLERANCE x max|B|.
expect_close() {
    cmp -s "$1" "$2" && return
    with_numpy "$1" "$2" "${3:-1e-9}" <<'EOF'
a, b = np.load(sys.argv[1]), np.load(sys.argv[2])
assert a.shape == b.shape, f"shapes {a.shape} and {b.shape}"
error = np.abs(a - b).max() / max(np.abs(b).max(), 1e-300)
assert error <= float(sys.argv[3]), f"{sys.argv[1]} and {sys.argv[2]} differ by {error:.3g}"
EOF
}

# with_numpy [ARG...] <<EOF: runs stdin as Python, with np and sys imported.
with_numpy() {
    OPENBLAS_NUM_THREADS=1 "$PYTHON" -c "import sys, numpy as np
$(cat)" "$@"
}

needs_reference_data() {
    [ -d "${MATFIT_REFERENCE_DATA:-}" ] || skip "MATFIT_REFERENCE_DATA names no folder"
}
