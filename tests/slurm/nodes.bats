#!/usr/bin/env bats
# Jobs on two nodes.
# shellcheck disable=SC2154,SC2030,SC2031 # `submit` sets job, and `run` sets output
load helpers
load two_nodes
load ../cli/runs

write_square() {
    printf '%s\n' "job: $1" 'inputs: {A: A.npy, B: B.npy}' 'output: out' "${@:2}" >job.yaml
}

write_training() {
    printf '%s\n' 'job: multilogreg' 'params: {icpt: 1, reg: 1, tol: 1e-9}' 'output: out' \
        'inputs: {X: {generate: classes, rows: 5001, cols: 40, classes: 5, density: 0.2}}' >job.yaml
}

@test "square LU and QR run on ScaLAPACK, in each type and order" {
    while read -r kind order unit precision tolerance; do
        with_numpy "$order" "$unit" <<'EOF'
random = np.random.default_rng(1).standard_normal
unit = eval(sys.argv[2])
# Well conditioned, with its large entries off the diagonal.
a = random((391, 391)) + unit * random((391, 391)) + 100 * np.eye(391)[::-1]
np.save("A.npy", np.asarray(a, order=sys.argv[1]))
np.save("B.npy", random((391, 150)))
EOF
        write_square "$kind" "precision: $precision"
        on_two_nodes </dev/null
        expect_report out '.plan.method | startswith("ScaLAPACK")'
        expect_as_on_one_node solution.npy "$tolerance"
    done <<'EOF'
lu C 0 double 1e-12
lu F 1j single 1e-4
qr F 0 single 1e-4
qr C 1j double 1e-12
EOF
}

@test "Cholesky runs on ScaLAPACK and in panels, gives way to LU, and each finds the determinant" {
    while read -r kind unit flaw keep factorization; do
        with_numpy "$unit" "$flaw" <<'EOF'
random = np.random.default_rng(1).standard_normal
a = random((901, 901)) + eval(sys.argv[1]) * random((901, 901))
a = a + a.conj().T + 200 * np.eye(901)
exec(sys.argv[2])
np.save("A.npy", a), np.save("B.npy", random(901))
sign, log_abs = np.linalg.slogdet(a)
open("expected", "w").write(f"[{log_abs}, {sign.real}]")
EOF
        printf '%s\n' "job: $kind" 'inputs: {A: A.npy, B: B.npy}' "output: {dir: out, keep_factors: $keep}" >job.yaml
        on_two_nodes </dev/null
        expect_report out ".result.factorization == \"$factorization\" and .result.correct_digits > 10"
        expect_below out "[.result.log_abs_det, ([.result.det_sign] | flatten[0])] | [., $(<expected)] | transpose | map(.[0] - .[1] | fabs) | max" 1e-8
        expect_within_plan
    done <<'EOF'
lu 1j pass false cholesky
lu 0 pass true cholesky
lu 0 a[700,700]*=-1 false lu
lu 1j a[[300,500]]=a[[500,300]] true lu
qr 0 a[700,700]*=-1 false qr
EOF
}

@test "a singular matrix gives one message" {
    with_numpy <<'EOF'
a = np.random.default_rng(1).random((300, 300))
a[:, 200] = 0
np.save("A.npy", a), np.save("B.npy", np.ones(300))
EOF
    write_square lu
    on_two_nodes
    expect_status 4
    expect_output "column 201"
    expect_one_message
}

@test "the panel schedule runs on two nodes, with GPUs too" {
    write_lu 700 1
    sed -i 's/output: out/output: {dir: out, keep_factors: true}/' job.yaml
    on_two_nodes
    expect_as_on_one_node solution.npy 1e-9
    write_lu 700 1
    sed -i 's/job: lu/job: qr/; $a resources: {device: gpu}' job.yaml
    on_two_nodes
    expect_status 1
    expect_output "Slurm granted this job none"
    expect_one_message
    MATFIT_GPU_MODULE=test/backend-stand-in.so SALLOC_PARTITION=gpu SALLOC_GRES=gpu:1 on_two_nodes
    expect_report out '.plan.gpus == 1'
    sed -i '$d' job.yaml
    expect_as_on_one_node solution.npy 1e-9
}

@test "tall QR resumes on another node count" {
    write_tall 400000
    MATFIT_FAULT=stop:1 on_two_nodes
    expect_status 75
    run -0 matfit run job.yaml
    expect_output "resuming from the checkpoint"
    mv out resumed
    on_two_nodes
    expect_as_on_one_node solution.npy 1e-9
    expect_close resumed/solution.npy two/solution.npy
}

@test "the panel schedule resumes on more nodes, and on fewer" {
    write_lu 700 1
    sed -i 's/output: out/output: {dir: out, keep_factors: true}/' job.yaml
    MATFIT_FAULT=stop:1 run -75 matfit run job.yaml
    on_two_nodes
    expect_report out '.result.checkpoints.resumed_at > 0'
    expect_as_on_one_node solution.npy 1e-9
    MATFIT_FAULT=stop:1 on_two_nodes
    expect_status 75
    matfit run job.yaml --quiet
    expect_report out '.result.checkpoints.resumed_at > 0'
    expect_close out/solution.npy two/solution.npy 1e-9
}

@test "multilogreg resumes on another node count" {
    write_training
    MATFIT_FAULT=stop:3 run -75 matfit run job.yaml
    on_two_nodes
    expect_report out '.result.checkpoints.resumed_at > 0'
    expect_as_on_one_node coefficients.npy 1e-6
}

@test "a failure on one node ends the job with one message" {
    with_numpy <<'EOF'
a = np.random.default_rng(1).random((300, 300))
a[100, 7] = np.nan
np.save("A.npy", a), np.save("B.npy", np.ones(300))
EOF
    write_square lu 'resources: {scratch: scratch}'
    on_two_nodes
    expect_status 2
    expect_output "on node2: $PWD/A.npy"
    expect_one_message
    expect_report out '.status == "failed" and .exit_code == 2'
    [ -z "$(listing scratch)" ]
}

# expect_warnings COUNT
expect_warnings() {
    on_two_nodes
    expect_status 0
    echo "$output"
    [ "$(grep -c "warning: " <<<"$output")" -eq "$1" ]
    expect_report out ".plan.nodes == 2 and (.warnings | length == $1)"
}

@test "what every node finds gives one warning" {
    with_numpy <<'EOF'
a = np.random.default_rng(1).random((300, 300))
a[:, 1] = a[:, 0] + 1e-9 * a[:, 1]
np.save("A.npy", a), np.save("tall.npy", a[:, :9]), np.save("B.npy", np.ones(300))
EOF
    write_square lu
    expect_warnings 1
    expect_output ill-conditioned
    echo '{job: qr, inputs: {A: tall.npy, B: B.npy}, precision: mixed, output: out}' >job.yaml
    expect_warnings 2

    # A pattern with values, numbers among words, and a wrong row count.
    rm -r out
    printf '%s\n' '%%MatrixMarket matrix coordinate pattern general' '4 1 1' '1 1 5' >X.mtx
    printf '%s\n' 1 2 cat dog >Y.csv
    echo '{job: multilogreg, inputs: {X: X.mtx, Y: {path: Y.csv, rows: 9}}, params: {reg: 1}, output: out}' >job.yaml
    expect_warnings 3
}

@test "no rank sends to one that is still starting" {
    write_lu 200 1
    LD_PRELOAD=$MATFIT_BUILD/test/slow-start.so on_two_nodes
    expect_status 0
    expect_output "holding rank 0"
}

@test "an input that only some nodes have in memory gives all of them the plan for a disk" {
    with_numpy <<<'np.save("A.npy", np.eye(200)), np.save("B.npy", np.ones(200))'
    write_square lu
    for ranks in 01 0; do
        MEMORY_RANKS=$ranks LD_PRELOAD=$MATFIT_BUILD/test/input-in-memory.so on_two_nodes
        expect_status 0
        mv out "out-$ranks"
    done
    expect_report out-0 ".plan.seconds > $(report_field out-01 .plan.seconds)"
}

@test "a killed rank does not hang the job" {
    write_tall 4000000000
    job_script --matfit=job.yaml --nodes=2 --cpus-per-task=1
    MATFIT_FAULT=slow-step:1+ submit job.sh
    eventually test -d out/.matfit/checkpoint/files
    kill -KILL "$(scontrol listpids "$job.0" | awk '$5 == 0 {print $1}')"
    eventually has_left_queue "$job"
    expect_field ExitCode 1:0
    grep 'a rank was killed' "slurm-$job.out"
}

@test "a signal to the script alone stops every rank at one checkpoint" {
    write_tall 4000000000 'resources: {scratch: scratch}'
    job_script --matfit=job.yaml --nodes=2 --cpus-per-task=1
    MATFIT_CHECKPOINT_SECONDS=0 submit job.sh
    eventually test -e out/.matfit/checkpoint/state
    scancel --batch --signal=TERM "$job"
    eventually has_left_queue "$job"
    expect_field ExitCode 75:0
    grep 'stopped by a signal at a checkpoint' "slurm-$job.out"
    [ -z "$(listing scratch)" ]
}

@test "a matrix too big for one node is solved in memory on two" {
    write_lu 5400 1
    job_script --matfit=job.yaml --nodes=2 --cpus-per-task=1 --mem=220M
    submit job.sh
    finish
    expect_within_plan
    expect_report out '.problem.rows * .problem.cols * 8 > .plan.mem_bytes and .plan.chunks == 1'
    expect_below out .result.backward_error 1e-13
}

@test "sparse LU runs on parallel MUMPS, and a singular matrix is named" {
    [ -e "$MATFIT_BUILD/lib/matfit/mumps-mpi.so" ] || skip "built without parallel MUMPS"
    printf '%s\n' 'job: lu' 'output: out' 'inputs:' '  A: {generate: poisson, grid: 20}' \
        '  B: {generate: random, rows: 8000, cols: 20, dtype: complex128}' >job.yaml
    on_two_nodes
    expect_report out '.result.method == "LDLT on several nodes"'
    expect_as_on_one_node solution.npy 1e-12
    printf '%s\n' 'job: lu' 'output: out' 'inputs:' '  B: {generate: ones, rows: 301, cols: 1}' \
        '  A: {generate: diagonals, rows: 301, offsets: [1], diagonal: 0}' >job.yaml
    on_two_nodes
    expect_status 4
    expect_one_message
}

# expect_reads_below FILE PERCENT: of the file's size, on every node.
expect_reads_below() {
    expect_below two '[.measured.nodes[].disk_read_bytes] | max' $(($(stat -c %s "$1") * $2 / 100))
}

@test "each node parses its share of a LIBSVM file" {
    # Long numbers make a large text of few values. Only its end has the last class and feature.
    with_numpy <<'EOF'
with open("X.libsvm", "w") as file:
    for row, (a, b) in enumerate(np.random.default_rng(1).random((100000, 2)).tolist()):
        label = "late" if row > 99000 else "yes" if a + row % 3 / 4 > 0.7 else "no"
        print(label, f"1:{a:.500f} {2 + row % 5}:{b:.500f}", "9:1" * (row > 98000), file=file)
EOF
    printf '%s\n' 'job: multilogreg' 'params: {icpt: 1, reg: 1, tol: 1e-9}' 'output: out' \
        'inputs: {X: X.libsvm}' >job.yaml
    matfit inspect job.yaml --save
    on_two_nodes
    expect_report out '.problem | .rows == 100000 and .cols == 9'
    expect_report out '.result.classes == ["late", "no", "yes"]'
    expect_as_on_one_node coefficients.npy 1e-6
    # Half of it, and the head that sets the index base.
    expect_reads_below X.libsvm 75
}

# write_table ROWS COLS: A.csv, of some 70 MB, with a header whose last name is b.
write_table() {
    with_numpy "$1" "$2" <<'EOF'
rows, cols = int(sys.argv[1]), int(sys.argv[2])
comma = ",".ljust(70_000_000 // rows // cols - 6)
with open("A.csv", "w") as file:
    print(*(f"c{col}" for col in range(cols - 1)), "b", sep=",", file=file)
    for row in np.random.default_rng(1).integers(-999999, 999999, (rows, cols)).tolist():
        print(comma.join(map(str, row)), file=file)
EOF
}

@test "tall QR shares a table or its parts, resumes on one node, and names a bad line" {
    write_table 120000 10
    printf '%s\n' 'job: qr' 'inputs: {A: {path: A.csv, target: b}}' 'output: out' >job.yaml
    MATFIT_FAULT=stop:2 on_two_nodes
    expect_status 75
    matfit run job.yaml --quiet
    expect_report out '.result.checkpoints.resumed_at | . > 0 and . < 120000'
    mv out resumed
    on_two_nodes
    expect_as_on_one_node solution.npy 1e-9
    expect_close resumed/solution.npy two/solution.npy

    mkdir parts
    for part in 0 1 2 3 4; do
        sed -n "1p; $((part * 24000 + 2)),+23999p" A.csv >"parts/part-$part"
    done
    gzip -1 parts/part-4
    sed -i 's/A.csv/parts/' job.yaml
    on_two_nodes
    expect_close resumed/solution.npy out/solution.npy

    sed -i 's/parts/A.csv/' job.yaml
    sed -i '100001s/,/,x/' A.csv
    on_two_nodes
    expect_status 2
    expect_output "A.csv:100001: column 2"
    expect_one_message
}

@test "a square table is parsed in shares and exchanged, even when declared tall" {
    write_table 800 801
    for rest in 'lu, inputs: {A: {path: A.csv, target: b}}' \
        'qr, inputs: {A: {path: A.csv, target: b, rows: 100000}}'; do
        echo "{output: out, job: $rest}" >job.yaml
        on_two_nodes
        expect_as_on_one_node solution.npy 1e-9
    done
}

@test "Matrix Market, i j v and CSR are parsed in shares and exchanged" {
    # Trailing spaces make a large text of few values.
    with_numpy <<'EOF'
import scipy.sparse
random = np.random.default_rng(1)
lower = np.tril(random.standard_normal((300, 300))) + 40 * np.eye(300)
lower[-1] = random.integers(1, 4, 300)  # so that the last column can serve as labels
a = lower + np.tril(lower, -1).T
b = random.standard_normal(300)
np.save("B.npy", b), np.save("x.npy", np.linalg.solve(a, b)), np.save("Y.npy", lower[-1])

def write(name, head, lines):
    with open(name, "w") as file:
        file.write(head)
        file.writelines(line.ljust(70_000_000 // len(lines)) + "\n" for line in lines)

def entries(matrix):
    places = random.permutation(np.argwhere(matrix)).tolist()
    return [f"{i + 1} {j + 1} {matrix[i, j]:.17g}" for i, j in places]

banner = "%%MatrixMarket matrix "
write("sparse.mtx", banner + "coordinate real symmetric\n300 300 45150\n", entries(lower))
write("array.mtx", banner + "array real symmetric\n300 300\n",
      [f"{value:.17g}" for value in a[np.triu_indices(300)]])
write("A.ijv", "", entries(a))
rows = scipy.sparse.csr_matrix(a)
write("values", "", [f"{value:.17g}" for value in rows.data])
write("indices", "", [str(index + 1) for index in rows.indices])
np.savetxt("indptr", rows.indptr + 1, "%d")
EOF
    while read -r percent input; do
        echo "{output: out, job: lu, inputs: {A: $input, B: B.npy}}" >job.yaml
        on_two_nodes </dev/null
        expect_status 0
        expect_within_plan
        expect_close out/solution.npy x.npy 1e-12
        expect_scratch_below "$(report_field out .plan.scratch_bytes)"
        rm -rf two && mv out two
        # Half of each text, its head and the sample; with all of it, 145% a text.
        expect_reads_below array.mtx "$percent"
    done <<'EOF'
130 array.mtx
130 sparse.mtx
130 A.ijv
260 {values: values, indices: indices, indptr: indptr}
EOF
    for inputs in 'X: A.ijv, Y: Y.npy' 'X: {path: array.mtx, target: last}'; do
        echo "{output: out, job: multilogreg, params: {reg: 1, tol: 1e-9}, inputs: {$inputs}}" >job.yaml
        on_two_nodes
        expect_as_on_one_node coefficients.npy 1e-6
    done

    echo '{job: lu, inputs: {A: {values: values, indices: indices, indptr: indptr}}}' >job.yaml
    sed -i '80000s/^/x/' indices
    on_two_nodes
    expect_status 2
    expect_output "indices:80000:"

    echo '{output: out, job: lu, inputs: {A: sparse.mtx, B: B.npy}}' >job.yaml
    sed -i '$d' sparse.mtx
    on_two_nodes
    expect_status 2
    expect_output "has 45149 entries, but its size line calls for 45150"
}

@test "the nodes share the reading of a row-major file into panels" {
    with_numpy <<'EOF'
random = np.random.default_rng(1).standard_normal
np.save("A.npy", random((1501, 1501))), np.save("B.npy", random(1501))
EOF
    printf '%s\n' 'job: lu' 'inputs: {A: A.npy, B: B.npy}' \
        'output: {dir: out, keep_factors: true}' >job.yaml
    on_two_nodes
    expect_as_on_one_node solution.npy 1e-9
    expect_reads_below A.npy 80
}

# write_parts ROWS TAIL: parts/, with so many rows of 20 digits in 8 files, then the output of the
# Python expression TAIL in a ninth.
write_parts() {
    mkdir parts
    with_numpy "$1" "$2" <<'EOF'
rows = np.random.default_rng(1).integers(0, 3, (int(sys.argv[1]), 20))
for number, part in enumerate(np.split(rows, 8)):
    np.savetxt(f"parts/{number}.csv", part, "%d", ",")
with open("parts/8.csv", "w") as file:
    file.write(eval(sys.argv[2]))
EOF
}

@test "multilogreg trains when a node's share has no rows" {
    write_parts 800 '("," * 19 + "\n") * 4000'
    printf '%s\n' 'job: multilogreg' 'params: {icpt: 2, reg: 1, tol: 1e-9}' 'output: out' \
        'inputs: {X: {path: parts, format: csv, target: last}}' >job.yaml
    on_two_nodes
    expect_as_on_one_node coefficients.npy 1e-6
}

@test "a value too large for single precision is named by its row in the whole input" {
    write_parts 800 '"1e300" + ",1" * 19'
    printf '%s\n' 'job: multilogreg' 'precision: single' 'output: out' \
        'inputs: {X: {path: parts, format: csv, target: last}}' >job.yaml
    on_two_nodes
    expect_status 2
    expect_output "on node2: $PWD/parts: the value at row 801, column 1"
}

@test "scratch stays within the plan with uneven shares, a bad line, or lines that end in CR" {
    printf '%s\n' 'job: qr' 'inputs: {A: {path: A.csv, target: last}}' 'output: out' >job.yaml
    with_numpy <<'EOF'
rows = np.random.default_rng(1).integers(0, 9, (1000, 20)).astype(str).tolist()
short, long = ("".join(comma.join(row) + "\n" for row in rows) for comma in (",", ",".ljust(19)))
for name, text in [("uneven", short * 700 + long * 75), ("even", long * 145)]:
    with open(f"{name}.csv", "w") as file:
        file.write(text)
EOF
    mv uneven.csv A.csv
    on_two_nodes
    expect_status 0
    expect_scratch_below "$(report_field out .plan.scratch_bytes)"

    tr '\n' '\r' <even.csv >A.csv
    matfit inspect job.yaml --save
    echo 'resources: {nodes: 2}' >>job.yaml
    on_two_nodes
    expect_scratch_below "$(matfit plan job.yaml --json | jq .scratch_bytes)"

    sed '143000s/,/,x/' even.csv >A.csv
    on_two_nodes
    expect_output "on node2: $PWD/A.csv:143000: column 2"
    expect_below out '.measured.nodes[1].disk_written_bytes' "$(report_field out .plan.scratch_bytes)"
}

@test "a model keeps its features' names when the nodes exchange the table" {
    # They do when the estimate does not fit, as with far too many classes for a sampled Y.
    mkdir parts
    with_numpy <<'EOF'
for part in range(8):
    np.savetxt(f"parts/{part}.csv", np.eye(20, 3000), "%d", ",", comments="",
               header=",".join(f"c{col}" for col in range(3000)))
with open("Y.csv", "w") as file:
    file.writelines(str(row % 2).ljust(250000) + "\n" for row in range(160))
EOF
    printf '%s\n' 'job: multilogreg' 'output: out' \
        'inputs: {X: {path: parts, format: csv}, Y: {path: Y.csv, classes: 65000}}' >job.yaml
    on_two_nodes
    expect_status 0
    jq -e .feature_name_checksums out/model.json
}

@test "a spec on stdin and its settings reach every rank, and --json prints one report" {
    write_training
    salloc --quiet --nodes=2 --cpus-per-task=1 --mem=2G sh -c \
        'matfit run - --json --set resources.nodes=2 --output set <job.yaml >report.json'
    expect_report . '.status == "done" and .plan.nodes == 2'
    [ -e set/coefficients.npy ]
}
