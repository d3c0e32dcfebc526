#!/bin/bash
# One real sbatch, to a sandbox that offers this machine's GPUs: the job derives its gres and runs
# on the card. With MATFIT_GPU_MODULE set, the sandbox's stand-in gres do.
set -euo pipefail
repo=$(realpath "$(dirname "$0")/../..")

if [[ ! ${MATFIT_SANDBOX-} ]]; then
    if ! PATH=$PATH:/usr/sbin command -v slurmctld >/dev/null; then
        echo "sbatch.sh: skipped, since Slurm is not installed"
        exit
    fi
    gpus=(--real-gpus)
    [[ ! ${MATFIT_GPU_MODULE-} ]] || gpus=()
    exec "$repo/contrib/sandbox/run" "${gpus[@]}" bash "$(realpath "$0")" "$@"
fi

# Large enough that a GPU pays, with nothing in the spec or script that asks for one.
size=${1:-32768}
cd "$(mktemp -d "$MATFIT_SANDBOX/job.XXXXXX")"
cat >job.yaml <<END
job: lu
inputs:
  A: {generate: random, seed: 1, rows: $size, cols: $size}
  B: {generate: random, seed: 2, rows: $size, cols: 1}
output: results
END
cat >job.sh <<'END'
#!/bin/bash
#SBATCH --matfit=job.yaml
exec matfit run
END
export MATFIT_SITE=$PWD/site.yaml
matfit site init >site.yaml

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

show sinfo -o '%P %N %m %c %G'
show cat job.yaml job.sh
printf '\n$ sbatch job.sh\n'
job=$(sbatch --parsable "${@:2}" job.sh)
until [[ $(sacct -XnP -j "$job" -o JobName,State) =~ job.sh.(COMPLETED|FAILED|TIMEOUT|CANCELLED|OUT) ]]; do
    sleep 0.5
done
show cat "slurm-$job.out"
show sacct -P -j "$job" -o JobID,Partition,State,Elapsed,ReqTRES,MaxRSS,Comment
show matfit-seff "$job"

[[ $(sacct -XnP -j "$job" -o State,ReqTRES) == COMPLETED*gres/gpu=1* ]]
python3 - <<'END'
import json

report = json.load(open("results/report.json"))
error = report["result"]["backward_error"]
assert report["plan"]["gpus"] == 1, "the run used no GPU"
assert error < 1e-12, error
print(f"\nsbatch.sh: ran on a derived GPU, backward error {error:.1e}")
END
