# For the tests of the report and of matfit-seff.
# shellcheck disable=SC2154 # bats's `run` sets output

# training_spec OUTPUT [ITERATIONS]: a tiny job. Under $SLOW, an iteration sleeps for 0.1 s.
training_spec() {
    printf '%s\n' "job: multilogreg" "inputs:" \
        "  X: {generate: classes, rows: 600, cols: 200, classes: 8, density: 0.05}" \
        "params: {reg: 1e-6, tol: 1e-300, moi: ${2:-3}}" "output: $1"
}
export SLOW=MATFIT_FAULT=slow-step:1+

expect_no_output() {
    [[ $output != *"$1"* ]] && return
    printf '"%s" in:\n%s\n' "$1" "$output" >&2
    return 1
}

# expect_review CONDITION ARGUMENT...: of matfit-seff --json, in which $job is the first run.
expect_review() {
    matfit-seff --json "${@:2}" >review.json
    jq -e ".jobs[0] as \$job | $1" review.json >/dev/null && return
    printf 'not %s in:\n%s\n' "$1" "$(cat review.json)" >&2
    return 1
}
