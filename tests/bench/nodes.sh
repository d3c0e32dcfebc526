#!/bin/bash
# Two sandbox nodes of one thread, over TCP: against one node of two threads, and against ScaLAPACK.
set -euo pipefail
# shellcheck source=best-kernel.bash
. "$(dirname "$0")/best-kernel.bash"
[[ ${MATFIT_SANDBOX-} ]] || exec "$(dirname "$0")/../../contrib/sandbox/run" bash "$0"
ORDER=7000

# phase_seconds NODES CPUS PHASE
phase_seconds() {
    salloc --quiet --nodes="$1" --cpus-per-task="$2" --mem=4G \
        matfit run job.yaml --quiet --cpus "$2" 2>messages || ! cat messages >&2
    jq -e ".measured.phases.$3" out/report.json
}

best_of_three() {
    for _ in 1 2 3; do "$@"; done | sort -g | head -n 1
}

# compare NAME PHASE PEER-NAME PEER-COMMAND...
compare() {
    local peer ours
    peer=$(best_of_three "${@:4}")
    ours=$(best_of_three phase_seconds 2 1 "$2")
    jq -r --argjson ours "$ours" --argjson peer "$peer" \
        '[$ours, (.measured.nodes | map(.mem_peak_bytes) | max / 1048576), .plan.mem_bytes / 1048576,
          $peer, $peer / $ours] | @tsv' out/report.json |
        xargs printf "%-12s %8.2f %9.0f %9.0f %8.2f %6.2f  $3\n" "$1"
}

printf '%-12s %8s %9s %9s %8s %6s  %s\n' job seconds 'peak MiB' 'plan MiB' peer speed 'the peer'

cat >job.yaml <<END
job: multilogreg
inputs: {X: {generate: classes, rows: 600000, cols: 1000, classes: 150, density: 0.01}}
params: {icpt: 1, reg: 0.01, moi: 12}
output: out
END
compare multilogreg train 'one node, two threads' phase_seconds 1 2 train

cat >job.yaml <<END
job: qr
inputs:
  A: {generate: random, rows: 800000, cols: 256}
  B: {generate: ones, rows: 800000, cols: 1}
output: out
END
compare 'tall QR' factor 'one node, two threads' phase_seconds 1 2 factor

cat >job.yaml <<END
job: lu
inputs:
  A: {generate: random, rows: $ORDER, cols: $ORDER}
  B: {generate: ones, rows: $ORDER, cols: 1}
output: out
END
compare LU factor pdgetrf env OPENBLAS_NUM_THREADS=1 \
    SLURM_PMIX_FENCE=ring srun --quiet --mpi=pmix --nodes=2 --mem=4G \
        "$MATFIT_BUILD/bench/peer_scalapack" "$ORDER" 128
