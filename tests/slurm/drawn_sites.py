#!/usr/bin/env python3
"""Draws clusters, partitions, limits and jobs, and has Slurm run every request that matfit derives.

Each job gets a partition of its own, over some of the cluster's drawn nodes. A request passes only
when its job starts: Slurm also accepts many that then wait for ever. Needs root.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from pathlib import Path

SANDBOX = Path(__file__).resolve().parents[2] / "contrib/sandbox/run"
NODES, QOSES = 8, 12
GRES = ["a100:4", "a100:1", "h200:8", "v100:2", "a100:2,gpu:a40:2", "mi250:4", "2"]
GRES.append("a100_1g.10gb:4,gpu:a100_3g.40gb:1")
SITE = """planning_seconds: 60
gpus: {a100: {usable: true}, h200: {usable: true}, a40: {usable: true}}
"""


def some(rng, chance, *choices):
    """A list of one of the choices, or an empty one."""
    return [rng.choice(choices)] if rng.random() < chance else []


def draw_node(rng, number):
    words = [
        f"NodeName=n{number} NodeHostname=localhost Port={6900 + number}",
        f"Sockets={rng.choice([1, 2])} CoresPerSocket={rng.choice([2, 7, 16, 48])}",
        f"ThreadsPerCore={rng.choice([1, 1, 2, 2, 4])}",
        f"RealMemory={rng.choice([7800, 64000, 191000, 1031000])}",
        f"TmpDisk={rng.choice([0, 50000, 1800000])} Features={rng.choice(['old', 'new'])}",
        *some(rng, 0.2, "MemSpecLimit=2000"),
        *some(rng, 0.5, *(f"Gres=gpu:{gres}" for gres in GRES)),
    ]
    return " ".join(words)


def draw_qos(rng):
    total = some(rng, 0.4, "cpu=3", "cpu=8", "cpu=100") + some(rng, 0.3, "mem=3G", "mem=100G")
    total += some(rng, 0.3, "gres/gpu=0", "gres/gpu=1", "gres/gpu=3")
    total += some(rng, 0.4, "billing=6", "billing=40", "billing=300") + some(rng, 0.2, "node=1")
    key = rng.choice(["MaxTRESPerJob", "MaxTRESPerUser", "MaxTRESPerAccount", "GrpTRES"])
    minutes = ["cpu=90", "cpu=5000", "billing=400", "mem=200G", "gres/gpu=20", "node=45"]
    return [
        *([f"{key}={','.join(total)}"] if total else []),
        *some(rng, 0.4, *(f"MaxTRESMinsPerJob={each}" for each in minutes)),
        *some(rng, 0.2, "MaxTRESPerNode=cpu=12", "MaxTRESPerNode=mem=20G"),
        *some(rng, 0.3, "MaxWall=25", "MaxWall=1-0"),
        *some(rng, 0.15, "MinTRESPerJob=cpu=2", "MinTRESPerJob=mem=1G"),
        *some(rng, 0.6, "Flags=DenyOnLimit", "Flags=DenyOnLimit,OverPartQOS"),
    ]


def draw_partition(rng):
    nodes = rng.sample(range(NODES), rng.choice([1, 1, 2, 3, 5]))
    weights = ["CPU=1", "CPU=0.5,Mem=0.25G", "CPU=2,Mem=.1G,GRES/gpu=20", "CPU=1,Mem=0.001,Node=2"]
    return [
        "Nodes=" + ",".join(f"n{node}" for node in nodes),
        *some(rng, 0.15, "OverSubscribe=EXCLUSIVE"),
        *some(rng, 0.4, "MaxTime=15", "MaxTime=4:00:00"),
        *some(rng, 0.35, "MaxMemPerCPU=900", "MaxMemPerCPU=4000", "MaxMemPerNode=6000"),
        # Whole cores: at other values Slurm 22.05 refuses some GPU jobs that are under the limit.
        *some(rng, 0.1, "MaxCPUsPerNode=8", "MaxCPUsPerNode=20"),
        *some(rng, 0.15, "MaxNodes=1", "MaxNodes=2", "MinNodes=2"),
        *some(rng, 0.7, *(f"TRESBillingWeights={each}" for each in weights)),
    ]


def draw_spec(rng):
    size = rng.choice([300, 8000, 25000, 60000, 150000])
    job, rows, cols = rng.choice([("lu", size, size), ("qr", 400 * size, 200), ("lu", size, size)])
    resources = some(rng, 0.2, "cpus: 3", "mem: 2G", "device: cpu", "device: gpu", "nodes: 2")
    return (
        f"{{job: {job}, inputs: {{A: {{generate: random, rows: {rows}, cols: {cols}}}, "
        f"B: {{generate: ones, rows: {rows}, cols: 1}}}}, output: out, "
        f"resources: {{{', '.join(resources)}}}}}"
    )


def draw_options(rng):
    return [
        *some(rng, 0.3, "--hint=nomultithread", "--threads-per-core=1"),
        *some(rng, 0.08, "--exclusive"),
        *some(rng, 0.2, "--mem=1500M", "--mem-per-cpu=800M"),
        *some(rng, 0.12, "-c1", "-c3", "-n2"),
        *some(rng, 0.2, "--time=10", "--time=3:00:00", "--time-min=8"),
        *some(rng, 0.08, "--gres=gpu:1", "--gpus=1", "--gres=none"),
        *some(rng, 0.06, "--constraint=new"),
        *some(rng, 0.4, *(f"--qos=q{number}" for number in range(QOSES))),
    ]


def draw_cluster(seed, jobs):
    """Lines of slurm.conf; each QOS's settings; each job's partition, its QOS, spec and options."""
    rng = random.Random(seed)
    conf = [
        f"EnforcePartLimits={rng.choice(['ALL', 'NO'])}",
        f"SelectTypeParameters={['CR_Core_Memory', 'CR_CPU_Memory'][seed % 4 == 3]}",
        *some(rng, 0.4, "PriorityFlags=MAX_TRES"),
        *some(rng, 0.3, "MaxMemPerCPU=8000"),
        *some(rng, 0.3, "PrivateData=nodes,jobs,accounts,users"),
        *(draw_node(rng, number) for number in range(NODES)),
        f"PartitionName=drawn Nodes=n[0-{NODES - 1}]",
    ]
    qoses = [draw_qos(rng) for _ in range(QOSES)]
    cases = [
        (draw_partition(rng), some(rng, 0.3, *range(QOSES)), draw_spec(rng), draw_options(rng))
        for _ in range(jobs)
    ]
    return conf, qoses, cases


def call(*words):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def set_up(qoses, cases):
    commands = [" ".join([f"add qos q{number}", *each]) for number, each in enumerate(qoses)]
    commands.append("modify user alice set qos+=" + ",".join(f"q{n}" for n in range(QOSES)))
    subprocess.run(["sacctmgr", "-iQ"], input="\n".join(commands), text=True, capture_output=True)
    while f"QOS=q{QOSES - 1}(" not in call("scontrol", "show", "assoc_mgr", "flags=qos"):
        time.sleep(0.1)
    with open(os.environ["SLURM_CONF"], "a") as conf:
        for number, (partition, qos, _, _) in enumerate(cases):
            print(f"PartitionName=p{number}", *partition, *(f"QOS=q{n}" for n in qos), file=conf)
    call("scontrol", "reconfigure")
    draft = call("matfit", "site", "init")
    nodes = (
        draft[draft.index("\nnodes:") : draft.index("\n# Node-local")]
        if "\nnodes:" in draft
        else ""
    )
    Path(os.environ["MATFIT_SITE"]).write_text(SITE + nodes)


def still_waiting():
    """The jobs that wait with none running, once the scheduler has looked at them again."""
    quiet_since, before = time.monotonic(), None
    while queue := call("squeue", "-h", "--all", "-o", "%i %T %r"):
        if queue != before or queue.count(" PENDING ") < queue.count("\n"):
            quiet_since, before = time.monotonic(), queue
        if time.monotonic() - quiet_since > 8:
            break
        time.sleep(0.2)
    return {line.split()[0]: line.split(maxsplit=2)[2] for line in queue.splitlines()}


def check_cluster(seed, jobs, verbose):
    conf, qoses, cases = draw_cluster(seed, 2 * jobs)
    set_up(qoses, cases)
    os.chdir(Path(os.environ["MATFIT_SANDBOX"]) / "home/alice")
    submitted, faults, derived = {}, [], 0
    for number, (partition, qos, spec, options) in enumerate(cases):
        Path("job.yaml").write_text(spec)
        command = ["sbatch", "--parsable", "--matfit=job.yaml", f"-pp{number}", *options]
        done = subprocess.run(
            ["as-user", "alice", *command, "-o/dev/null", "--wrap=true"],
            capture_output=True,
            text=True,
        )
        used = qos + [int(word[7:]) for word in options if word.startswith("--qos")]
        names = partition[0].removeprefix("Nodes=").split(",")
        story = [" ".join(command), spec, done.stderr.strip(), " ".join(partition)]
        story += [f"QOS q{n}: {' '.join(qoses[n])}" for n in used]
        story += [line for line in conf if line.split()[0].removeprefix("NodeName=") in names]
        if done.returncode == 3:
            if verbose:
                print("refused:", "\n  ".join(story))
            continue
        if done.returncode:
            faults.append(["not accepted:", *story])
        else:
            submitted[done.stdout.strip()] = story
        derived += 1
        if derived == jobs:
            break
    faults += [[f"never starts: {why}", *submitted[job]] for job, why in still_waiting().items()]
    for fault in faults[:8]:
        print("\n  ".join(fault))
    settings = " ".join(line for line in conf if "Name=" not in line)
    print(f"seed {seed}: {derived} requests, {len(faults)} faults,", end=" ")
    print(f"{number + 1 - derived} jobs that cannot fit; {settings}")
    return bool(faults) or derived < jobs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="+", help="one for each cluster")
    parser.add_argument("--jobs", type=int, default=100, help="requests on each cluster")
    parser.add_argument("--verbose", action="store_true", help="show what matfit refuses too")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return check_cluster(options.seeds[0], options.jobs, options.verbose)
    os.environ.pop("MATFIT_SITE", None)
    failed = False
    for seed in options.seeds:
        conf = [word for line in draw_cluster(seed, 0)[0] for word in ("--conf", line)]
        inside = [sys.executable, __file__, str(seed), f"--jobs={options.jobs}", "--inside"]
        inside += ["--verbose"] * options.verbose
        failed |= bool(subprocess.run([SANDBOX, "--production", *conf, *inside]).returncode)
    return failed


if __name__ == "__main__":
    sys.exit(main())
