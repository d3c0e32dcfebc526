"""Times matfit-seff in each format, apart from the sacct that it waits for."""

import os
import subprocess
import sys
import tempfile


def measure(options: list[str]) -> tuple[float, float, bytes]:
    """Its own CPU seconds, its peak in MiB, and the output."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(["matfit-seff", "--since=1d", *options], stdout=output)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        with open(f"/proc/{process.pid}/stat") as stat:
            ticks = [int(field) for field in stat.read().split()[13:15]]
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("matfit-seff failed")
        output.seek(0)
        return sum(ticks) / os.sysconf("SC_CLK_TCK"), usage.ru_maxrss / 1024, output.read(99)


def main() -> None:
    jobs = int(sys.argv[1])
    print(f"{jobs} matfit jobs of two steps; matfit-seff's own time (target: under 2 s)")
    print(f"{'format':8}{'CPU s':>8}{'of target':>11}{'peak MiB':>10}")
    for name in "table", "csv", "json", "html":
        options = [] if name == "table" else [f"--{name}"]
        own, peak, start = measure(options)
        if not options and int(start.split()[0]) < jobs:
            sys.exit(f"jobs are missing: {start!r}")
        print(f"{name:8}{own:8.2f}{own / 2:11.2f}{peak:10.0f}", flush=True)


if __name__ == "__main__":
    main()
