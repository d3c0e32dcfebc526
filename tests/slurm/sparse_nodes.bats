#!/usr/bin/env bats
# Sparse LU on two nodes, each with its share of A.
load helpers
load two_nodes

setup() {
    [ -e "$MATFIT_BUILD/lib/matfit/mumps-mpi.so" ] || skip "built without parallel MUMPS"
    enter_job_folder
}

# expect_solved_as_on_one_node METHOD TOLERANCE: leaves the two nodes' output in two/.
expect_solved_as_on_one_node() {
    expect_status 0
    expect_report out ".result.method | startswith(\"$1\")"
    expect_as_on_one_node solution.npy "$2"
    expect_report two ".result.rcond / $(report_field one .result.rcond) | . > 0.99 and . < 1.01"
}

# write_system UNIT PRECISION <<EOF: from Python that makes the sparse matrix `a`, perhaps with
# band(ORDER, HALF_WIDTH), which is unsymmetric and well conditioned.
write_system() {
    with_numpy "$1" <<EOF
import scipy.sparse as sparse
random, unit = np.random.default_rng(1), eval(sys.argv[1])

def band(order, half):
    offsets = range(-half, half + 1)
    lines = (random.random((2, order - abs(k))) + 4 * half * (k == 0) for k in offsets)
    return sparse.diags([line[0] + unit * line[1] for line in lines], offsets)

$(cat)
sparse.save_npz("A.npz", sparse.csr_matrix(a), compressed=False)
np.save("B.npy", random.random((a.shape[0], 3)))
EOF
    printf '%s\n' 'job: lu' 'inputs: {A: A.npz, B: B.npy}' 'params: {method: sparse}' \
        "precision: $2" 'output: out' >job.yaml
}

# expect_reads NODE PERCENT: of A's size, give or take a tenth of it.
expect_reads() {
    expect_report two ".measured.nodes[$1].disk_read_bytes * 100 / $(stat -c %s A.npz) - $2 | fabs < 10"
}

@test "each node reads half of the entries, though most lie in the first rows" {
    # An entry takes 12 bytes in the file and 16 in scratch, or 20 and 24 if complex.
    for sizes in '0 12 16' '1j 20 24'; do
        read -r unit stored spooled <<<"$sizes"
        write_system "$unit" double <<<'a = sparse.block_diag([band(10000, 80), band(20000, 1)])'
        # Ingest reads half the file, that half from scratch to send it, and then both halves.
        ingest=$((50 + 150 * spooled / stored))
        on_two_nodes
        expect_solved_as_on_one_node "LU on several nodes" 1e-12
        # The first node also reads all of A to order it.
        expect_reads 0 $((ingest + 155))
        expect_reads 1 $((ingest + 50))
        matfit inspect job.yaml --save
        on_two_nodes
        expect_solved_as_on_one_node "LU on several nodes" 1e-12
        expect_reads 0 $((ingest + 55))
        expect_reads 1 $((ingest + 50))
        rm A.npz.matfit*
    done
}

@test "scales, moved columns and residuals span the shares, in each type" {
    while read -r unit precision tolerance error; do
        write_system "$unit" "$precision" <<'EOF'
# Each column has entries in both shares, and the strong ones are off the diagonal.
a = band(3000, 3).tocsr()[random.permutation(3000)]
a = a @ sparse.diags(10 ** random.uniform(-2, 2, 3000))
a = sparse.diags(10 ** random.uniform(-1, 1, 3000)) @ a
EOF
        on_two_nodes
        expect_solved_as_on_one_node "LU on several nodes" "$tolerance"
        with_numpy "$error" "$(report_field two .result.equation_error)" <<'EOF'
import scipy.sparse
a, b, x = scipy.sparse.load_npz("A.npz"), np.load("B.npy"), np.load("two/solution.npy")
error = (abs(b - a @ x) / (abs(a) @ abs(x) + abs(b))).max()
assert error <= float(sys.argv[1]) and 0.2 < float(sys.argv[2]) / error < 5, (error, sys.argv)
EOF
    done <<'EOF'
0 double 1e-12 1e-15
1j double 1e-12 1e-15
0 single 1e-4 1e-6
1j single 1e-4 1e-6
EOF
}

@test "symmetry is found across the shares, with the inertia and the determinant" {
    while read -r method unit change; do
        write_system "$unit" double <<EOF
line = sparse.diags([-1, 2, -1], [-1, 0, 1], (12, 12))
a = (sparse.kronsum(sparse.kronsum(line, line), line) * (1 + unit)).tolil()
$change
EOF
        on_two_nodes
        expect_solved_as_on_one_node "$method on several nodes" 1e-12
        with_numpy <<'EOF'
import json, scipy.sparse
result, one = (json.load(open(f"{name}/report.json"))["result"] for name in ("two", "one"))
sign, log = np.linalg.slogdet(scipy.sparse.load_npz("A.npz").toarray())
assert np.allclose([result["log_abs_det"], complex(*np.ravel(result["det_sign"]))], [log, sign])
assert result.get("inertia") == one.get("inertia"), (result, one)
EOF
    done <<'EOF'
Cholesky 0 pass
LDLT 0 a -= 0.2 * sparse.eye(1728)
LDLT 0 a -= 3.3 * sparse.eye(1728)
LDLT 1j pass
LU 0 a[1727, 1726] = -1.5
EOF
}

@test "a node's share may be empty" {
    write_system 0 double <<<'a = band(2, 1)'
    on_two_nodes
    expect_solved_as_on_one_node "LU on several nodes" 1e-12
}

@test "when parallel MUMPS outgrows its cap, the first node reads all of A and goes on in the plan" {
    printf '%s\n' 'job: lu' 'output: out' 'params: {structure: general}' \
        'inputs:' '  B: {generate: ones, rows: 16385, cols: 1}' \
        '  A: {generate: diagonals, rows: 16385, offsets: [1, 32, 1024], diagonal: 1e-9}' >job.yaml
    on_two_nodes
    expect_status 0
    expect_output "factoring again on one node"
    expect_within_plan
    expect_below out .result.backward_error 1e-13
}

@test "unstable symmetric factors go on from one node, and its checkpoint is not resumed on two" {
    # Rounding decides which draws are unstable; nine in ten are.
    for seed in 1 2 4 5; do
        PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$BATS_TEST_DIRNAME/../sparse \
            write_system 0 single <<<"import families; a = families.growing($seed)"
        rm -rf out
        MATFIT_FAULT=stop:1 run matfit run job.yaml --cpus 1
        expect_status 75
        on_two_nodes
        expect_status 0
        expect_output "starting over: sparse LU resumes only on one node"
        expect_below out .result.forward_error 1e-5
        [[ $output != *"on several nodes failed"* ]] || break
    done
    expect_output "LDLT on several nodes failed"
    expect_within_plan
}

@test "a failed analysis, or a column that no share has, gives one message" {
    write_system 0 double <<<'a = sparse.csr_matrix((300, 300))'
    on_two_nodes
    expect_status 4
    expect_output "every entry is zero"
    expect_one_message
    write_system 0 double <<<'a = band(300, 2) @ sparse.diags(1.0 * (np.arange(300) != 200))'
    on_two_nodes
    expect_status 4
    expect_output "column 201"
    expect_one_message
}

@test "a tree deeper than the stack is analysed" {
    printf '%s\n' 'job: lu' 'output: out' 'inputs:' '  B: {generate: ones, rows: 400000, cols: 1}' \
        '  A: {generate: diagonals, rows: 400000, offsets: [1], diagonal: 4}' >job.yaml
    ulimit -S -s 1024
    on_two_nodes
    expect_solved_as_on_one_node "Cholesky on several nodes" 1e-12
}
