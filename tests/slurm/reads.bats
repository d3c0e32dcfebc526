#!/usr/bin/env bats
# Each of two nodes reads only its share of an input.
load helpers
load two_nodes

# write_job JOB INPUTS [REST]
write_job() {
    echo "{job: $1, inputs: {$2}, output: out${3:+, $3}}" >job.yaml
}

write_training() {
    write_job multilogreg "$1" 'params: {icpt: 1, reg: 1, tol: 1e-9}'
}

scratch_on_two_nodes() {
    matfit plan job.yaml --nodes 2 --cpus 1 --json | jq .scratch_bytes
}

# expect_shared FILE PERCENT: job.yaml gives its one-node result, and each node reads at most that
# much of FILE. A sidecar spares them the sample, which would be most of a file of a test's size.
expect_shared() {
    local result=solution.npy tolerance=1e-9 size
    ! grep -q multilogreg job.yaml || result=coefficients.npy tolerance=1e-6
    matfit inspect job.yaml --save >/dev/null
    rm -f reads.log
    LD_PRELOAD=$MATFIT_BUILD/test/count-reads.so ASAN_OPTIONS=verify_asan_link_order=0 \
        COUNT_READS_OF=$(realpath "$1") COUNT_READS_LOG=$PWD/reads.log on_two_nodes
    expect_status 0
    # A run plans before ingest, and again after it.
    expect_scratch_below "$(jq "[.plan.scratch_bytes, $(scratch_on_two_nodes)] | max" out/report.json)"
    expect_as_on_one_node "$result" "$tolerance"
    size=$(stat -c %s "$1")
    awk -v name="$1" -v size="$size" -v most="$2" '{ read[$1] += 100 * $2 / size } END {
        print name ": the nodes read " read[0] "% and " read[1] "%"
        exit !(read[0] + read[1] > 95 && read[0] <= most && read[1] <= most) }' reads.log
}

# No node kept more than that of the input.
expect_writes_below() {
    expect_below two '[.measured.nodes[].disk_written_bytes] | max' "$1"
}

# expect_refusal TEXT
expect_refusal() {
    on_two_nodes
    expect_status 2
    expect_output "$1"
    expect_one_message
}

@test "labels in a file of their own, or in a column of a binary file" {
    # The nodes meet the classes in different orders, and only the second has the last.
    with_numpy <<'EOF'
random = np.random.default_rng(1)
x = random.standard_normal((200000, 3))
y = np.digitize(x[:, 0] + random.standard_normal(len(x)), [-1, 1])
y[:3], y[99000:101000], y[-500:] = [0, 1, 2], 2, 3
np.save("X.npy", x), np.save("Y.npy", y * 1.0), np.save("XY.npy", np.c_[x, y])
with open("Y.csv", "w") as file:
    file.writelines(["one", "two", "three", "four"][label].ljust(500) + "\n" for label in y)
y = y * 1.0
y[150000] = np.nan
np.save("bad.npy", y)
EOF
    write_training 'X: X.npy, Y: Y.npy'
    expect_shared Y.npy 65
    write_training 'X: X.npy, Y: {path: Y.csv, header: false}'
    expect_shared Y.csv 70
    expect_report two '.result.classes == ["four", "one", "three", "two"]'
    # Half of it for the labels, and half to train on.
    write_training 'X: {path: XY.npy, target: last}'
    expect_shared XY.npy 110

    write_training 'X: X.npy, Y: {path: Y.csv, header: false}'
    sed -i '180000s/^[a-z]*/NA/' Y.csv
    expect_refusal "Y.csv:180000: column 1 is 'NA'"
    write_training 'X: X.npy, Y: bad.npy'
    expect_refusal "bad.npy: the value at row 150001"
}

@test "LIBSVM for LU and square QR, and a right-hand side in text" {
    # Rows of unlike lengths, of which only the last has the last column.
    with_numpy <<'EOF'
random = np.random.default_rng(1)
a = np.tril(random.standard_normal((400, 400))) * (random.random((400, 400)) < 0.3) + 20 * np.eye(400)
b = random.standard_normal(400)
np.save("A.npy", a), np.save("x.npy", np.linalg.solve(a, b))
with open("A.libsvm", "w") as file:
    for row, side in zip(a, b):
        pairs = " ".join(f"{col + 1}:{row[col]:.17g}" for col in np.flatnonzero(row))
        print(f"{side:.17g} {pairs}".ljust(250000), file=file)
with open("B.csv", "w") as file:
    file.writelines(f"{side:.17g}".ljust(250000) + "\n" for side in b)
EOF
    write_job lu 'A: A.libsvm'
    expect_shared A.libsvm 70
    expect_close two/solution.npy x.npy 1e-12
    write_job qr 'A: A.libsvm' 'params: {method: dense}'
    expect_shared A.libsvm 70
    expect_close two/solution.npy x.npy 1e-12
    write_job lu 'A: A.npy, B: B.csv'
    expect_shared B.csv 70

    write_job lu 'A: A.libsvm'
    rm A.libsvm.matfit*
    sed -i '390s/:/;/' A.libsvm
    expect_refusal "A.libsvm:390:"
}

needs_hdf5() {
    [ -e "$MATFIT_BUILD/lib/matfit/matfit-hdf5" ] || skip "built without HDF5"
}

@test "compressed HDF5, by rows and as MATLAB stores it" {
    needs_hdf5
    # No share ends where a chunk does.
    with_numpy <<'EOF'
import h5py
random = np.random.default_rng(1).standard_normal

def save(name, a, chunks):
    with h5py.File(f"{name}.h5", "w") as file:
        file.create_dataset("A", data=a, chunks=chunks, compression=1)
    with h5py.File(f"{name}.mat", "w", userblock_size=512) as file:
        file.create_dataset("A", data=a.T, chunks=chunks[::-1], compression=1)
        file["A"].attrs["MATLAB_class"] = "double"

tall = random((150001, 9))
tall[:, -1] = np.digitize(tall[:, 0] + tall[:, -1], [-1, 1])
tall[-500:, -1] = 3
save("tall", tall, (2001, 4))
save("square", random((601, 601)) + 100 * np.eye(601), (37, 41))
np.save("B.npy", random(601))
tall[140000, 2] = np.nan
save("bad", tall, (2001, 4))
EOF
    for type in h5 mat; do
        write_job qr "A: {path: tall.$type, target: last}"
        expect_shared "tall.$type" 60
        expect_writes_below $((150001 * 9 * 8 * 55 / 100))
        write_training "X: {path: tall.$type, target: last, ignore: 2}"
        expect_shared "tall.$type" 60
        expect_writes_below $((150001 * 9 * 8 * 60 / 100))
        write_job lu "A: square.$type, B: B.npy"
        expect_shared "square.$type" 65
        write_job qr "A: {path: bad.$type, target: last}"
        expect_refusal "bad.$type: the value at row 140001, column 3"
    done
}

# A.npz is a banded matrix in the layout $1; x.npy solves it for B.npy.
write_band() {
    with_numpy "$1" <<'EOF'
import h5py, scipy.sparse, scipy.sparse.linalg
random = np.random.default_rng(1).standard_normal
bands = random((40, 20000))
bands[20] += 50
a = scipy.sparse.dia_matrix((bands, range(-20, 20)), (20000, 20000))
b = random(20000)
np.save("B.npy", b), np.save("x.npy", scipy.sparse.linalg.spsolve(a.tocsc(), b))
layout = sys.argv[1]
if layout.endswith("mat"):
    a = a.tocsc()
    with h5py.File(f"A.{layout}", "w", userblock_size=512) as file:
        for name, array in ("data", a.data), ("ir", a.indices), ("jc", a.indptr):
            file.create_dataset(f"S/{name}", data=array, compression=1 if "z" in layout else None)
        file["S"].attrs["MATLAB_sparse"] = np.uint64(20000)
else:
    a = a.tobsr((2, 4)) if layout == "bsr" else a.asformat(layout)
    scipy.sparse.save_npz("A.npz", a, compressed=False)
EOF
}

@test "sparse .npz in each layout" {
    for layout in csr csc coo bsr dia; do
        write_band $layout
        write_job lu 'A: A.npz, B: B.npy'
        expect_shared A.npz 65
        expect_close two/solution.npy x.npy 1e-12
    done
}

@test "MATLAB's sparse matrices, compressed or not" {
    needs_hdf5
    for type in mat z.mat; do
        write_band $type
        write_job lu "A: A.$type, B: B.npy"
        expect_shared "A.$type" 65
        expect_close two/solution.npy x.npy 1e-12
    done
}

@test "multilogreg keeps a node's rows of CSR, however uneven or unsorted" {
    # The first tenth of the rows has most of the entries.
    with_numpy <<'EOF'
import scipy.sparse
random = np.random.default_rng(1)
counts = np.r_[np.full(10000, 100), np.full(89990, 2), np.zeros(10, int)]
indices = np.concatenate([np.arange(count) + row % 7 for row, count in enumerate(counts)])
x = scipy.sparse.csr_matrix((random.standard_normal(len(indices)), indices, np.r_[0, counts.cumsum()]))
scipy.sparse.save_npz("X.npz", x, compressed=False)
scipy.sparse.save_npz("deflated.npz", x)
np.save("Y.npy", np.digitize(x[:, 6].toarray()[:, 0] + random.standard_normal(100000), [-1, 1]))
np.savez("dense.npz", X=random.standard_normal((100000, 10)))
x.indices = 105 - x.indices
scipy.sparse.save_npz("unsorted.npz", x, compressed=False)
x.indices[1100000] = 999
scipy.sparse.save_npz("bad.npz", x, compressed=False)
EOF
    write_training 'X: X.npz, Y: Y.npy'
    expect_shared X.npz 65
    expect_writes_below $(($(stat -c %s X.npz) * 65 / 100))
    write_training 'X: unsorted.npz, Y: Y.npy'
    expect_shared unsorted.npz 70
    write_training 'X: dense.npz, Y: Y.npy'
    expect_shared dense.npz 65
    write_training 'X: deflated.npz, Y: Y.npy'
    expect_shared deflated.npz 110
    write_training 'X: bad.npz, Y: Y.npy'
    expect_refusal "bad.npz, array indices: value 1100001 is 999"
}

@test "the plan has scratch for the densest share of an uneven text, from a sample or a sidecar" {
    # The first half of the text has nine tenths of the rows.
    with_numpy <<'EOF'
rows = np.random.default_rng(1).integers(0, 9, (1000, 20)).astype(str).tolist()
short, long = ("".join(comma.join(row) + "\n" for row in rows) for comma in (",", ",".ljust(19)))
with open("A.csv", "w") as file:
    file.write(short * 700 + long * 75)
with open("even.csv", "w") as file:
    file.write(long * 145)
EOF
    write_job qr 'A: {path: A.csv, target: last}'
    sampled=$(scratch_on_two_nodes)
    expect_shared A.csv 85
    expect_writes_below "$(scratch_on_two_nodes)"
    expect_writes_below "$sampled"
    write_job qr 'A: {path: even.csv, target: last}'
    [ "$(scratch_on_two_nodes)" -lt $((145000 * 20 * 8 * 7 / 10)) ]
}

@test "a regression with weights, a ridge and statistics, on shares of a table" {
    with_numpy <<'EOF'
random = np.random.default_rng(1)
table = np.c_[random.uniform(1, 2, (150000, 8)), np.arange(150000) // 50000]
table[:, 7] = 2
np.savetxt("A.csv", table, "%44.6g", ",")
np.save("W.npy", table[:, 0])
EOF
    local keys
    for keys in 'reg: 3' 'icpt: 1, rcond: auto' 'icpt: 0'; do
        write_job qr 'A: {path: A.csv, target: 1}, W: W.npy' "params: {$keys}"
        sed -i 's/output: out/output: {dir: out, statistics: true}/' job.yaml
        on_two_nodes
        expect_as_on_one_node solution.npy 1e-9
        expect_report two ".result.r_squared - $(report_field one .result.r_squared) | fabs < 1e-12"
        expect_report two '.result.r_squared_about == "mean"'
        expect_writes_below 9000000
    done
    write_job qr 'A: {path: A.csv, target: 1, weights: 2, ignore: 8, categorical: 9}' 'params: {icpt: 1}'
    sed -i 's/output: out/output: {dir: out, residuals: true}/' job.yaml
    on_two_nodes
    expect_as_on_one_node residuals.npy 1e-9
}

@test "MATLAB's files and Parquet" {
    with_numpy <<'EOF'
import scipy.io, scipy.sparse
random = np.random.default_rng(1)
x = random.standard_normal((300, 4))
variables = {"X": x, "S": scipy.sparse.csc_matrix(x * (x > 0)), "y": 1.0 * (x[:, 0] > x[:, 1])}
scipy.io.savemat("plain.mat", variables), scipy.io.savemat("packed.mat", variables, do_compression=True)
EOF
    local inputs
    for inputs in 'X: {path: packed.mat, dataset: S}, Y: {path: plain.mat, dataset: y}' \
        'X: {path: plain.mat, dataset: X}, Y: {path: packed.mat, dataset: y}'; do
        write_training "$inputs"
        on_two_nodes
        expect_as_on_one_node coefficients.npy 1e-6
    done
    [ -x "$MATFIT_BUILD/lib/matfit/matfit-parquet" ] || skip "built without Parquet"
    cp "$REPO/tests/fixtures/parquet/table.parquet" .
    write_training 'X: {path: table.parquet, columns: [x, gap, flag], target: kind, categorical: flag, missing: drop}'
    on_two_nodes
    expect_as_on_one_node coefficients.npy 1e-6
}
