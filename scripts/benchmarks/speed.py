"""Time and peak memory of whole processes, as the table of docs/benchmarks.md.

Each synthetic input is made in WORK, and deleted when its rows are done.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import whole_workflow
from processes import SIDA, side_by_side

HERE = Path(__file__).parent
HEADER = "| Input | Command | s | GiB | Peer: s, GiB | Ratio | `hidden`, `mixing` |"


class Input(NamedTuple):
    title: str
    making: tuple[object, ...]
    """Cells, batches and batch effect, then options, for synthesise.py. Empty for the source."""
    peer: bool = True
    commands: bool = False
    """Whether the other commands are timed too."""
    repeated: bool = False


INPUTS = {
    "real": Input("The real file", (), commands=True, repeated=True),
    "100k": Input("100,000 in 100 batches", (100_000, 100, 0.5), commands=True, repeated=True),
    "types": Input("The same, of 300 types", (100_000, 100, 0.5, "--types", 300)),
    "copies": Input(
        "Twelve copies of the real file, in 44 batches",
        (100_000, 44, 0.5, "--copies"),
        repeated=True,
    ),
    "batches": Input("100,000 in 1,000 batches", (100_000, 1_000, 0.5)),
    "1m": Input("1,000,000 in 100", (1_000_000, 100, 0.5), commands=True),
    "deep": Input(
        "The same, 2,000 genes a cell †", (10**6, 100, 0.5, "--deep", "--compact"), False
    ),
    "strong": Input("1,000,000 in 100, strong effect †", (10**6, 100, 1.0, "--compact"), False),
    "10m": Input("10,000,000 in 1,000, strong effect †", (10**7, 1_000, 1.0, "--compact"), False),
}


def script(name: str, *arguments: object) -> list[str]:
    return list(map(str, (sys.executable, HERE / f"{name}.py", *arguments)))


@dataclass
class Benchmark:
    source: Path
    work: Path
    runs: int
    threads: int

    @property
    def output(self) -> Path:
        return self.work / "output.h5ad"

    @contextmanager
    def made(self, making: Sequence[object]) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.work) as folder:
            path = Path(folder) / "cells.h5ad"
            if making:
                subprocess.run(script("synthesise", self.source, path, *making), check=True)
            yield path if making else self.source

    def clear(self) -> None:
        self.output.unlink(missing_ok=True)
        shutil.rmtree(self.work / "report", ignore_errors=True)

    def row(
        self,
        title: str,
        name: str,
        command: Sequence[object],
        runs: int = 1,
        peer: Sequence[object] = (),
        scored: bool = False,
    ) -> None:
        commands = {"peer": peer, name: command} if peer else {name: command}
        with redirect_stdout(sys.stderr):
            costs = side_by_side(commands, runs, self.threads, self.clear)
        own, cells = costs[name], ["", "", ""]
        if theirs := costs.get("peer"):
            cells[0] = f"{theirs.seconds:.1f}, {theirs.peak_gib:.1f}"
            cells[1] = f"{own.seconds / theirs.seconds:.2f}"
        if scored:
            scores = subprocess.check_output(script("score_output", self.output, "sida_plus"))
            cells[2] = ", ".join(f"{float(score):.3f}" for score in scores.split())
        cells = [title, name, f"{own.seconds:.1f}", f"{own.peak_gib:.1f}", *cells]
        print(f"| {' | '.join(cells)} |", flush=True)
        self.clear()

    def rows(self, case: Input, every_command: bool) -> None:
        with self.made(case.making) as cells:
            keys = [cells, "--batch", "batch", "--label", "label" if case.making else "cell_type"]
            out, model = ["-o", self.output], self.work / "reference.sida"
            integrate = [SIDA, "integrate", *keys, *out]
            peer = script("scanpy_harmony", cells, self.output) if case.peer else ()
            runs = self.runs if case.repeated else 1
            self.row(case.title, "`integrate`", integrate, runs, peer, bool(case.making))
            others: dict[str, Sequence[object]] = {
                "`integrate --model`": [*integrate, "--model", model],
                "`map`": [SIDA, "map", model, *keys[:3], *out, "--threads", self.threads],
                "`extend`": [SIDA, "extend", model, *keys, "-o", self.work / "grown.sida"],
                "`check`": [SIDA, "check", *keys],
                "`labels`": [SIDA, "labels", *keys],
                "`report`": [SIDA, "report", *keys, "-o", self.work / "report"],
            }
            if case.making:
                others["`integrate --condition`"] = [*integrate, "--condition", "condition"]
            if case.making and case.repeated:
                for name in ("integrate", "evaluate"):
                    others[f"`sida.{name}`, backed"] = script("from_python", name, cells)
            for name, command in others.items() if case.commands and every_command else ():
                self.row("", name, command)

    def scanvi(self) -> None:
        keys = ["--batch", "batch", "--label", "cell_type", "-o", self.output]
        ours = [SIDA, "integrate", self.source, *keys]
        self.row(
            "The real file, beside scANVI", "`integrate`", ours, 1, [*ours, "--method", "scanvi"]
        )

    def workflow(self) -> None:
        folder = Path(tempfile.mkdtemp(prefix="workflow_", dir=self.work))
        with self.made(INPUTS["100k"].making) as cells, self.made((8_000, 10, 0.5)) as query:
            whole_workflow.run(folder, cells, query, self.threads)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("source", type=Path, help="real counts, with obs 'batch' and 'cell_type'")
    parser.add_argument("work", type=Path, help="a folder; 10m takes 40 GB")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=[*INPUTS, "scanvi", "workflow"],
        default=list(INPUTS),
        help="the last two run only when named; scanvi needs scvi-tools",
    )
    parser.add_argument("--integrate-only", action="store_true", help="time no other command")
    parser.add_argument("--runs", type=int, default=5, help="of the smaller integrate runs")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    benchmark = Benchmark(arguments.source, arguments.work, arguments.runs, arguments.threads)
    print(HEADER, "|---" * (HEADER.count("|") - 1) + "|", sep="\n")
    for name in arguments.only:
        if name in INPUTS:
            benchmark.rows(INPUTS[name], not arguments.integrate_only)
        else:
            getattr(benchmark, name)()


if __name__ == "__main__":
    main()
