"""Timing whole processes."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

SIDA = Path(sys.executable).with_name("sida")
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gib: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} CPU s, {self.peak_gib:.2f} GiB"


def measure(command: Sequence[object], threads: int) -> Cost:
    """Linux counts the caller's memory in a child's peak, so call this from a small process."""
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads))
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {process.args!r}")
    return Cost(
        time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20
    )


def side_by_side(
    commands: Mapping[str, Sequence[object]],
    runs: int,
    threads: int,
    clear: Callable[[], None] = lambda: None,
) -> dict[str, Cost]:
    """Print and give each command's median cost. They take turns, to meet the same load."""

    def anew(command: Sequence[object]) -> Cost:
        clear()
        return measure(command, threads)

    rounds = [list(map(anew, commands.values())) for _ in range(runs)]
    medians = {}
    for name, costs in zip(commands, zip(*rounds, strict=True), strict=True):
        medians[name] = Cost(*map(statistics.median, zip(*costs, strict=True)))
        print(f"{name}: {medians[name]}", flush=True)
    return medians
