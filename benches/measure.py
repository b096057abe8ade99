"""Measures whole processes, for the benchmarks beside it. Knows nothing of what they run."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

HEADINGS = ["CPU s", "wall s", "peak MB"]
BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def program(name):
    """The absolute path of an executable, since each run starts in its project's folder."""
    path = shutil.which(name)
    if path is None:
        raise argparse.ArgumentTypeError(f"{name} was not found")
    return os.path.abspath(path)


def parser(description):
    common = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    common.add_argument("--racelint", type=program, default="racelint", help="the binary to measure")
    common.add_argument("--runs", type=int, default=5, help="runs of each command")
    return common


def run(command, folder):
    """Exit status 1 means findings. Anything higher is a failure, whose time would mislead."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            errors.seek(0)
            sys.exit(f"{command} failed in {folder}:\n{errors.read().decode(errors='replace')}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss * BYTES_PER_RSS_UNIT / 2**20)


def paired(jobs, runs):
    """The median cost of each (command, folder). They take turns, so that drift hits all alike."""
    rounds = [[run(*job) for job in jobs] for _ in range(runs)]
    return [Cost(*map(statistics.median, zip(*costs))) for costs in zip(*rounds)]


def print_row(name, cells):
    print(f"{name:<42}" + "".join(f"{cell:>25}" for cell in cells), flush=True)


def print_ratios(name, cost, reference):
    print_row(name, (f"{a:.3f} / {b:.3f} = {a / b:.2f}" for a, b in zip(cost, reference)))
