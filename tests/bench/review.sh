#!/bin/bash
# matfit-seff on 100,000 jobs, and what metering costs a run.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
[[ ${MATFIT_SANDBOX-} ]] || exec "$here/../../contrib/sandbox/run" "$here/review.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
JOBS=${JOBS:-100000}

cat >job.yaml <<END
job: multilogreg
inputs: {X: {generate: classes, rows: 200000, cols: 1000, classes: 150, density: 0.01}}
params: {tol: 1e-300, moi: 40}
output: out
END
job=$(sbatch --parsable --wait -c1 --mem=1G --wrap 'srun true; exec matfit run job.yaml')
matfit-seff "$job" >/dev/null
hook_seconds=$(srun bash -c 'TIMEFORMAT="%U + %S"; time matfit-record <out/report.json' 2>&1)
# Records come at 0, 3, 12 and 39 s and so on, and at the end.
jq -r ".measured | .seconds as \$run | (([0, 3, 12, 39, 120, 363] | map(select(. < \$run)) | length + 1)
    * ($hook_seconds)) as \$hooks | [\$run, 100 * .metering_cpu_seconds / \$run, 100 * \$hooks / \$run]
    | @tsv" out/report.json |
    xargs printf 'Metering, of one core for %.0f s: sampling %.2f%%, records %.2f%% (target: under 1%%)\n\n'

# slurmdbd would take minutes to serve so many, so the real job's rows are repeated under new ids.
mkdir bin
cat >bin/sacct <<END
#!/bin/bash
echo "\$*" >>$work/calls
[[ \$1 != --version ]] || exec $(command -v sacct) "\$@"
$(command -v sacct) "\$@" --jobs=$job | awk -v jobs=$JOBS -f $work/repeat.awk
END
chmod +x bin/sacct
cat >repeat.awk <<'AWK'
{
    match($0, /\037......../)
    separator = substr($0, RSTART, RLENGTH)
    step[NR] = substr($0, 1, RSTART - 1)
    sub(/^[0-9]+/, "", step[NR])
    rest[NR] = substr($0, 2 * RSTART + RLENGTH - 1)
}
END {
    for (n = 0; n < jobs; n++) {
        id = 1000 + n * 7919 % jobs
        for (row = 1; row <= NR; row++)
            print id step[row] separator id step[row] rest[row]
    }
}
AWK
PATH=$work/bin:$PATH /usr/bin/python3 "$here/review_times.py" "$JOBS"
echo "sacct calls for each: $(($(wc -l <calls) / 4))"
