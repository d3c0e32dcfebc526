# How --matfit reaches the request and the job, in each of Slurm's clients.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; helpers set $job

load helpers

planned_megabytes() {
    matfit request "$@" 2>/dev/null | sed -n 's/^--mem=\(.*\)M/\1/p'
}

@test "a script with only --matfit is sized, solved and accounted" {
    with_numpy <<'EOF'
a = np.random.default_rng(1).standard_normal((300, 300))
np.save("A.npy", a), np.save("b.npy", a.sum(axis=1)), np.save("ones.npy", np.ones(300))
EOF
    echo '{job: lu, inputs: {A: A.npy, B: b.npy}, output: out}' >job.yaml
    job_script --matfit=job.yaml
    submit job.sh
    [[ $output == *"matfit: lu of 300 x 300"*"asking for --mem="* && $output != *$'\n'* ]]
    finish
    expect_close out/solution.npy ones.npy 1e-8
    [ "$(job_megabytes)" -eq "$(planned_megabytes job.yaml)" ]
    expect_below out .plan.mem_bytes $(($(job_megabytes) << 20))
    is_accounted() { [[ $(sacct -XnP -j "$job" -o Comment) == cpu=*"% matfit=1 job=lu "*mem_peak=* ]]; }
    eventually is_accounted
}

@test "the option works on the command line, in a script on stdin, and with --wrap" {
    local wanted
    wanted=$(planned_megabytes small.yaml)
    job_script --hold
    submit --matfit small.yaml job.sh
    [ "$(job_megabytes)" -eq "$wanted" ]
    job_script --hold --matfit=small.yaml
    submit <job.sh
    [ "$(job_megabytes)" -eq "$wanted" ]
    hold --matfit=small.yaml
    [ "$(job_megabytes)" -eq "$wanted" ]
    expect_field TimeLimit '00:0?:00'
}

@test "the command line's spec wins over the script's" {
    job_script --hold --matfit=large.yaml
    submit --matfit=small.yaml job.sh
    expect_output "200 x 200"
}

@test "a job without the option is untouched" {
    hold
    [ -z "$output" ]
    expect_field MinMemoryCPU 512M
    expect_field TimeLimit UNLIMITED
}

@test "--quiet keeps the line back" {
    hold --quiet --matfit=small.yaml
    [ -z "$output" ]
}

@test "srun runs inside the memory that it derived, with no SLURM_MEM_PER_NODE to say so" {
    lu_spec 3000 "resources: {mem: 72M}" >job.yaml
    run srun --export=NONE --matfit=job.yaml "$(command -v matfit)" run
    expect_status 0
    expect_output "--mem=72M"
    expect_below out .plan.mem_bytes $((72 << 20))
    expect_report out '.plan.chunks > 1'
}

@test "salloc is sized but gets no time limit, and its steps find the spec" {
    run salloc --matfit=small.yaml bash -c 'echo "has $SLURM_MEM_PER_NODE"; srun matfit run'
    expect_status 0
    expect_output "has $(planned_megabytes small.yaml)"
    [[ $output != *--time* ]]
    [ -e out/solution.npy ]
}

@test "in salloc's shell, a plan counts the job's GPUs, and a run says to use srun" {
    run salloc -p gpu --gres=gpu:1 --mem=2G sh -c \
        'matfit plan small.yaml --device gpu --json | jq -r "\"planned \(.gpus)\""; matfit run small.yaml --device gpu'
    expect_output "planned 1"
    expect_output "start matfit with srun"
}

@test "a step's own --matfit brings its spec and changes no request" {
    run salloc --mem=300M srun --matfit=small.yaml matfit run
    expect_status 0
    [[ $output != *"asking for"* ]]
    [ -e out/solution.npy ]
}

@test "the spec travels with the job, under --export=NONE and --export-file too" {
    printf 'A=1\0' >variables
    for export in --export=NONE --export-file=variables; do
        rm -rf out
        lu_spec 50 "# 'quotes', \"\$(touch touched)\" and é" >"my job.yaml"
        hold_script=("--hold" "$export" --matfit="my job.yaml" --wrap="exec '$(command -v matfit)' run")
        submit "${hold_script[@]}"
        echo broken >"my job.yaml"
        scontrol release "$job"
        finish
        [[ -e out/solution.npy && ! -e touched ]]
    done
}

@test "a spec is found under --chdir and ~" {
    mkdir elsewhere
    lu_spec 77 >elsewhere/job.yaml
    hold --chdir=elsewhere --matfit=job.yaml
    expect_output "77 x 77"
    job_script --hold '--matfit=~/job.yaml'
    HOME=$PWD/elsewhere submit job.sh
    expect_output "77 x 77"
}

@test "the job learns its derived CPUs, and appends to its log" {
    lu_spec 200 "resources: {cpus: 2}" >job.yaml
    echo earlier >log
    submit --matfit=job.yaml -o log --wrap='echo "$SLURM_CPUS_PER_TASK"'
    finish
    [ "$(cat log)" = $'earlier\n2' ]
}

@test "a job's own submissions and steps do not inherit the option" {
    job_script --hold --matfit=large.yaml
    submit --matfit=small.yaml --wrap='sbatch --parsable --wrap="env >env" >plain &&
        sbatch job.sh 2>own && srun true 2>step'
    finish
    finish "$(cat plain)"
    expect_field MinMemoryCPU 512M "$(cat plain)"
    run ! grep -i 'SPANK.*matfit' env
    grep -q "30000 x 30000" own
    [ ! -s step ]
}

@test "nothing derived leaks into a later component of a heterogeneous job" {
    submit --hold --matfit=small.yaml : -n1 : --mem-per-cpu=100M --wrap=true
    [ "$(grep -c 'asking for' <<<"$output")" -eq 1 ]
    [ "$(job_megabytes "$job+0")" -eq "$(planned_megabytes small.yaml)" ]
    expect_field MinMemoryCPU 512M "$job+1"
    expect_field TimeLimit UNLIMITED "$job+1"
    submit --hold --matfit=small.yaml : --mem-per-cpu=100M --wrap=true
    expect_field MinMemoryCPU 100M "$job+1"
}

@test "each component is sized from its own spec, or keeps its own memory" {
    job_script --hold --matfit=small.yaml hetjob --matfit=large.yaml hetjob --mem=333M
    submit job.sh
    [ "$(job_megabytes "$job+0")" -eq "$(planned_megabytes small.yaml)" ]
    [ "$(job_megabytes "$job+1")" -eq "$(planned_megabytes large.yaml)" ]
    [ "$(job_megabytes "$job+2")" -eq 333 ]
    expect_output "in component 1, name the spec"
    run -2 srun --matfit=small.yaml true : --matfit=large.yaml true
}

@test "a bad spec, a missing input and a job that never fits are refused in one line" {
    lu_spec 200 "precison: single" >job.yaml
    refused 2 "job.yaml:6:1: unknown key 'precison'" --matfit=job.yaml
    refused 2 "absent.yaml" --matfit=absent.yaml
    refused 2 "name a spec" --matfit=
    echo '{job: lu, inputs: {A: absent.npy}, output: out}' >job.yaml
    refused 2 "absent.npy" --matfit=job.yaml
    lu_spec 20000000 >job.yaml
    refused 3 "needs at least" --matfit=job.yaml
    refused 3 "and --mem is 10M" --matfit=small.yaml --mem=10M
}

@test "an array is sized for its largest task, and each task runs its own input" {
    with_numpy <<'EOF'
for task, n in enumerate([20, 1200, 30]):
    np.save(f"A{task}.npy", np.eye(n)), np.save(f"b{task}.npy", np.ones(n))
EOF
    echo '{job: lu, inputs: {A: A%a.npy, B: b%a.npy}, output: out%a}' >job.yaml
    sed s/%a/1/g job.yaml >largest.yaml
    submit --array=0-2%3 --matfit=job.yaml --wrap='exec matfit run'
    expect_output "--mem=$(planned_megabytes largest.yaml)M"
    [ "$(planned_megabytes job.yaml -- --array=0-2:2)" -lt "$(planned_megabytes largest.yaml)" ]
    finish
    for task in 0 1 2; do expect_close "out$task/solution.npy" "b$task.npy"; done
    refused 2 "A3.npy" --array=0,3 --matfit=job.yaml
}

@test "an array whose tasks share one output is refused" {
    refused 2 "put %a in" --array=1-3 --matfit=small.yaml
    hold --array=2 --matfit=small.yaml
}

@test "declared shapes let a job wait for the one that makes its input" {
    with_numpy <<<'np.save("later.npy", np.eye(40))'
    echo '{job: lu, inputs: {A: {path: A.npy, rows: 40, cols: 40}}, output: out}' >job.yaml
    submit --hold --wrap='mv later.npy A.npy'
    local maker=$job
    submit --dependency="afterok:$maker" --matfit=job.yaml --wrap='exec matfit run'
    expect_output "(estimated)"
    scontrol release "$maker"
    finish
    [ -e out/report.json ]
}

@test "matfit sbatch submits the same request, with or without the plugin" {
    hold --matfit=small.yaml -p gpu
    local wanted=$output
    run --separate-stderr matfit sbatch small.yaml --parsable --partition gpu
    [[ $wanted == *"$stderr" ]]
    finish "$output"
    rm -r out
    use_plugstack ""
    run --separate-stderr matfit sbatch small.yaml --parsable --export=NONE -t 9 -J mine
    job=$output
    finish
    [ "$(job_megabytes)" -eq "$(planned_megabytes small.yaml)" ]
    expect_field TimeLimit 00:09:00
    expect_field JobName mine
    [ -e out/solution.npy ]
}

@test "matfit sbatch takes a spec on stdin and settings, and the line to resubmit keeps them" {
    mkdir away
    job=$(matfit sbatch - --set inputs.B.cols=3 --parsable --chdir away --set=output.dir=set <small.yaml)
    finish
    with_numpy <<<'assert np.load("set/solution.npy").shape == (200, 3)'
    job=$(MATFIT_FAULT=stop:1 matfit sbatch small.yaml --set 'output.dir=a b' --parsable --output=log)
    eventually has_left_queue "$job"
    grep -F "with: matfit sbatch small.yaml --set 'output.dir=a b'" log
}
