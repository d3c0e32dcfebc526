#!/usr/bin/env bats
# A sample of tests/conformance on two nodes.
load helpers
load two_nodes

conform() {
    PYTHONDONTWRITEBYTECODE=1 OPENBLAS_NUM_THREADS=1 \
        salloc --quiet --nodes=2 --cpus-per-task=1 --mem=4G \
        "$PYTHON" "$REPO/tests/conformance/suite.py" --nodes 2 --sample --size large "$@" </dev/null
}

# bats test_tags=sanitized
@test "ScaLAPACK conforms" {
    conform --path lu,qr-square --mode fresh --precision double,single \
        --matrix plain,geometric-ill,both,shooting,singular-rounded \
        --cover path,matrix type,precision
}

@test "panels and streaming QR conform on two nodes" {
    conform --path lu,qr-tall,qr-wide --mode fresh,kept,served --precision mixed \
        --matrix both,shooting,heavy-all-several --cover path,mode matrix
    conform --path tsqr --mode fresh --matrix both,heavy-all-last,singular-rounded \
        --cover matrix type precision
}

@test "two nodes agree on the rows to cap" {
    PYTHONDONTWRITEBYTECODE=1 salloc --quiet --nodes=2 --cpus-per-task=1 --mem=4G \
        "$PYTHON" "$REPO/tests/conformance/drawn.py" --path dense,streamed --nodes 2 \
        --graded 180,182,265 --dependent 24 </dev/null
}

# bats test_tags=sanitized
@test "parallel MUMPS conforms" {
    [ -e "$MATFIT_BUILD/lib/matfit/mumps-mpi.so" ] || skip "built without parallel MUMPS"
    conform --path sparse-lu --mode fresh --matrix mesh-ones,both-banded,shooting,singular-rounded \
        --cover matrix type precision
}
