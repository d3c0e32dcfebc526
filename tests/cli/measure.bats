#!/usr/bin/env bats
# matfit measure outside Slurm. tests/slurm/learn.bats has it in jobs.
# shellcheck disable=SC2016,SC2154 # the commands expand their own variables; bats sets stderr

load helpers
load ../review/helpers
load ../review/rows

setup() {
    enter_test_folder
}

# measure_python <<EOF: the report is in ./out.
measure_python() {
    matfit measure --output out -- "$PYTHON" -ISc "import mmap, os, subprocess, sys, time
MIB = 1 << 20
$(cat)"
}

# expect_peak LEAST MOST: in MiB.
expect_peak() {
    expect_report out ".measured.mem_peak_bytes / 1048576 | . >= $1 and . <= $2"
}

@test "streams, arguments, the environment and the exit code pass through" {
    run --separate-stderr env OMP_PROC_BIND=true matfit measure sh -c \
        'cat; echo "$1 $OMP_PROC_BIND"; echo own >&2; exit 7' sh --help <<<input
    expect_status 7
    [ "$output" = $'input\n--help true' ]
    [[ $stderr == $'own\nEfficiency: CPU '*$'\nVerdict:    Failed with exit code 7'*$'\nAdvice: '* ]]
    expect_report matfit-2* '.status == "failed" and .exit_code == 7 and .command[0] == "sh"'
    run -127 matfit measure --quiet -- ./absent
    [ "$output" = "matfit: cannot run ./absent: No such file or directory" ]
    trap '' HUP
    # The first 32 signals: glibc takes the next for its threads.
    masks=(sed -En 's/^(Sig[BI]..):.*(.{8})$/\1 \2/p' /proc/self/status)
    [[ $("${masks[@]}") == *SigIgn*[13579bdf] ]]
    [ "$(matfit measure --quiet -- "${masks[@]}")" = "$("${masks[@]}")" ]
}

@test "a signal arrives once, whether sent to the process or its group, and a fatal one shows" {
    "$PYTHON" -IS - <<'EOF'
import os, signal, subprocess, sys
counter = """import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, range(signal.SIGRTMIN, signal.SIGRTMIN + 2))
print(flush=True)
while signal.sigwaitinfo([signal.SIGRTMIN, signal.SIGRTMIN + 1]).si_signo == signal.SIGRTMIN:
    print("got", flush=True)
os.abort()"""
command = ["matfit", "measure", "--output=out", "--quiet", "--", sys.executable, "-ISc", counter]
run = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True)
run.stdout.readline()
for send in os.kill, os.killpg:
    send(run.pid, signal.SIGRTMIN)
    assert run.stdout.readline() == b"got\n"
os.kill(run.pid, signal.SIGRTMIN + 1)
assert run.stdout.read() == b"" and run.wait() == -signal.SIGABRT
EOF
    expect_report out '.exit_code == 134 and .result.signal == 6'
}

@test "a file in /dev/shm counts, and once if it is mapped too" {
    [ "$(df --output=avail -m /dev/shm | tail -n 1)" -gt 300 ] || skip "/dev/shm is too small"
    for mapping in pass 'held = mmap.mmap(file, 0); held.find(b"y")'; do
        measure_python <<EOF
file = os.open("/dev/shm", os.O_TMPFILE | os.O_RDWR)
for _ in range(200):
    os.write(file, b"x" * MIB)
$mapping
time.sleep(0.5)
EOF
        expect_peak 190 260
    done
}

@test "so does one that was filled through a mapping, or is in a memfd or another tmpfs" {
    [ "$(df --output=avail -m /dev/shm | tail -n 1)" -gt 300 ] || skip "/dev/shm is too small"
    measure_python <<'EOF'
for _ in range(4):
    file = os.open("/dev/shm", os.O_TMPFILE | os.O_RDWR)
    os.ftruncate(file, 30 * MIB)
    with mmap.mmap(file, 0) as pages:
        pages[::4096] = bytes(30 * 256)
        time.sleep(0.15)
EOF
    expect_peak 115 180
    measure_python <<'EOF'
file = os.memfd_create("held")
for _ in range(120):
    os.write(file, bytes(MIB))
time.sleep(0.3)
EOF
    expect_peak 115 180
    unshare -rm true || skip "no namespace to mount a tmpfs in"
    mkdir memory
    unshare -rm sh -c 'mount -t tmpfs none memory &&
        matfit measure --output out -- sh -c "head -c 60M /dev/zero >memory/file"'
    expect_peak 55 70
}

@test "a spike counts, on top of what the other processes hold" {
    measure_python <<'EOF'
held = b"x" * (100 * MIB)
time.sleep(1)
subprocess.run([sys.executable, "-ISc", "b'x' * (200 << 20)"])
EOF
    expect_peak 280 330
    run matfit-seff --html out
    expect_output "Memory against its limit"
    [[ $output =~ In\ Slurm,\ ask\ for\ --mem=[34][0-9]{2}M ]]
}

@test "a child that no sample saw counts on top of its parent, and a parent's last spike once" {
    local unseen='import ctypes, signal
ctypes.CDLL(None).prctl(41, 1, 0, 0, 0)  # no huge pages
held = b"x" * (50 * MIB)
def child(code): subprocess.run([sys.executable, "-ISc", code])
def blind(): time.sleep(0.6); os.kill(os.getppid(), signal.SIGSTOP)
def end(): os.kill(os.getppid(), signal.SIGCONT); os._exit(0)'
    measure_python <<<"$unseen"$'\nblind(); child("bytes(1) * (100 << 20)"); end()'
    expect_peak 150 175
    measure_python <<<"$unseen"$'\nchild("import mmap\\nfor _ in range(100): mmap.mmap(-1, 1 << 20).write(bytes(1 << 20))"); blind(); b"x" * (100 * MIB); end()'
    expect_peak 150 175
}

@test "a mapped file is page cache, and pages shared since a fork count once" {
    head -c 200M /dev/zero >file
    measure_python <<'EOF'
with open("file", "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as pages:
    sum(pages[i] for i in range(0, len(pages), 4096))
    time.sleep(0.3)
held = b"x" * (60 * MIB)
for _ in range(4):
    if not os.fork():
        time.sleep(0.3)
        os._exit(0)
for _ in range(4):
    os.wait()
EOF
    expect_peak 60 90
}

@test "CPU time and I/O are the whole tree's, orphans included" {
    matfit measure --output out -- sh -c '(head -c 30M /dev/zero | tee file | sha256sum >sum &)
        until [ -s sum ]; do sleep 0.1; done'
    expect_report out '.measured | .cpu_seconds > 0.03 and .read_bytes > 9e7 and .written_bytes > 9e7
        and .mem_peak_bytes < 1e7 and .gpu_utilization == null'
}

@test "the command runs where no report can be written, and another report is not lost" {
    touch file
    run matfit measure --output file/out -- echo ran
    expect_status 0
    expect_output $'going on without report.json\nran\nEfficiency: '
    mkdir out && echo mine >out/report.json
    matfit measure --output out true
    matfit measure --output out true
    [ "$(cat out/report.json.previous*)" = mine ]
    matfit measure --output same sh -c 'echo its own >same/report.json'
    [ "$(cat same/report.json.previous)" = "its own" ]
    expect_report same '.status == "done"'
}

@test "commands of one job that overlap add up, and none advises a cut; a nested one counts once" {
    enter_accounting_folder
    export SLURM_JOB_ID=$$ SLURM_MEM_PER_NODE=2048
    echo 'import os, sys, time
held = b"x" * (50 << 20)
open(sys.argv[1], "w")
while not all(map(os.path.exists, sys.argv[1:])): time.sleep(0.05)
time.sleep(0.3)' >hold.py
    local first second
    matfit measure --output a "$PYTHON" -IS hold.py 1 2 3 2>a.log &
    first=$!
    SLURM_JOB_ID=1$$ matfit measure --output other "$PYTHON" -IS hold.py 2 1 3 &
    second=$!
    matfit measure --output b matfit measure --output inner "$PYTHON" -IS hold.py 3 1 2
    wait "$first" "$second"
    expect_report a '.partial == "commands" and (.measured | .mem_peak_bytes < 7e7 and .joint_mem_peak_bytes > 1e8)'
    expect_report b '.measured.joint_mem_peak_bytes | . > 1e8 and . < 1.5e8'
    expect_report inner '.partial == "commands"'
    expect_report other '.partial == null'
    [[ $(matfit-record --print <a/report.json) =~ mem_peak=1[0-9]{2}m ]]
    [[ $(tail -n 1 a.log) == *"add up to 1"??M* && $(<a.log) != *--mem* ]]
    matfit measure --output later true
    expect_report later '.partial == null'
}

@test "GPUs are read through NVML, as CUDA_VISIBLE_DEVICES lists them" {
    LD_LIBRARY_PATH=$MATFIT_BUILD/test/driver MATFIT_LOGICAL_GPUS=2 CUDA_VISIBLE_DEVICES=1 \
        run matfit measure --output out sleep 0.3
    expect_output "of 1 GPU"
    expect_report out '.measured.gpus | length == 1 and .[0].mem_peak_bytes == 2147483648
        and .[0].utilization > 0.3 and .[0].utilization < 0.51'
}

@test "NVML's cleared pages are given back, and its energy is read at the start and the end" {
    # shellcheck disable=SC2016
    LD_LIBRARY_PATH=$MATFIT_BUILD/test/driver MATFIT_LOGICAL_GPUS=1 \
        matfit measure --output out sh -c 'sleep 0.5; grep RssAnon /proc/$PPID/status >own'
    (($(tr -dc 0-9 <own) < 10240))
    expect_report out '.measured.gpu_energy_joules == 1'
}

@test "in a container, where NVML's process ids differ, the card that the command fills counts" {
    local contained=(unshare --user --pid --fork --mount-proc --map-root-user)
    "${contained[@]}" true || skip "no user namespaces"
    export LD_LIBRARY_PATH=$MATFIT_BUILD/test/driver MATFIT_LOGICAL_GPUS=2 FAKE_CONTAINER=filled
    local fill='sleep 0.2; touch filled; sleep 0.4'
    "${contained[@]}" matfit measure --output out env LD_PRELOAD=libcuda.so.1 sh -c "$fill"
    expect_report out '[.measured.gpus[] | .name, .mem_scope] == ["Card 1", "card"]'
    rm filled
    "${contained[@]}" matfit measure --output out sh -c "$fill"
    expect_report out '.measured.gpus == []'
}

@test "matfit run ends with the same three lines, also when it is stopped" {
    training_spec out >job.yaml
    run matfit run job.yaml
    [[ ${lines[-3]} == "Efficiency: CPU "* && ${lines[-2]} == Verdict:* && ${lines[-1]} == Advice:* ]]
    MATFIT_FAULT=stop:1 run matfit run job.yaml
    expect_status 75
    [[ ${lines[-2]} == "Verdict:    Stopped unfinished"* ]]
}
