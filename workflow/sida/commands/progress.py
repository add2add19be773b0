"""Running the workflow behind one line of progress."""

import re
import subprocess
import sys
import time
from pathlib import Path

from sida.core.errors import InputError
from sida.pipeline.estimate import duration

STEPS = re.compile(r"(\d+) of (\d+) steps")
QUIET_SECONDS = 15
"""Between two lines, where they cannot replace each other."""


def seconds_left(share: float, elapsed: float, expected: float) -> float:
    """The forecast gives way to the pace so far."""
    return (1 - share) * ((1 - share) * expected + elapsed)


def follow(command: list[str], log: Path, expected: float) -> None:
    """Run Snakemake with its output in `log`. `expected` is a forecast, in seconds."""
    start, shown, refusals, terminal = time.monotonic(), -QUIET_SECONDS, [], sys.stderr.isatty()
    log.parent.mkdir(parents=True, exist_ok=True)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with log.open("wb", buffering=0) as file, subprocess.Popen(command, **pipes) as process:  # type: ignore[call-overload]
        for raw in process.stdout:
            file.write(raw)
            line, elapsed = raw.decode(errors="replace").strip(), time.monotonic() - start
            if line.startswith(("sida: ", "WorkflowError", "config")):
                refusals.append(line.removeprefix("sida: "))
            if (steps := STEPS.match(line)) and (terminal or elapsed > shown + QUIET_SECONDS):
                left = duration(seconds_left(int(steps[1]) / int(steps[2]), elapsed, expected))
                print(
                    f"Step {steps[1]} of {steps[2]}, about {left} left.   ",
                    end="\r" if terminal else "\n",
                    file=sys.stderr,
                )
                shown = int(elapsed)
    if terminal:
        print(file=sys.stderr)
    if process.returncode:
        cause = refusals[-1] if refusals else "a step of the workflow failed."
        raise InputError(
            f"{cause} The details are in {log}. Finished steps are kept for the next run."
        )
