"""Time and peak memory of whole processes, side by side. Inputs are made in WORK and kept."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import whole_workflow
from processes import SIDA, side_by_side

HERE = Path(__file__).parent
SIZES = {"8k": (8_000, 10), "100k": (100_000, 100), "1m": (1_000_000, 100)}


def script(name: str, *arguments: object) -> list[str]:
    return list(map(str, (sys.executable, HERE / f"{name}.py", *arguments)))


@dataclass
class Benchmark:
    source: Path
    work: Path
    runs: int
    threads: int
    effect: float

    @property
    def output(self) -> Path:
        return self.work / "output.h5ad"

    def compare(self, commands: Mapping[str, Sequence[object]]) -> None:
        side_by_side(commands, self.runs, self.threads)

    def integrate(self, cells: Path, label: str = "label") -> list[object]:
        keys = ["--batch", "batch", "--label", label, "--threads", self.threads]
        return [SIDA, "integrate", cells, *keys, "-o", self.output]

    def synthetic(self, size: str) -> Path:
        path = self.work / f"synthetic_{size}_{self.effect}.h5ad"
        if not path.exists():
            making = script("synthesise", self.source, *SIZES[size], self.effect, path)
            subprocess.run(making, check=True)
        return path

    def score(self, method: str = "sida_plus") -> None:
        subprocess.run(script("score_output", self.output, method), check=True)

    def help(self) -> None:
        self.compare({"sida --help": [SIDA, "--help"]})

    def beside_harmony(self, size: str) -> None:
        cells = self.synthetic(size)
        peer = script("scanpy_harmony", cells, self.output)
        self.compare({"scanpy and Harmony": peer, "sida integrate": self.integrate(cells)})
        self.score()
        baseline = [*self.integrate(cells), "--method", "unintegrated"]
        subprocess.run(list(map(str, baseline)), check=True)
        self.score("unintegrated")

    def beside_scanvi(self) -> None:
        ours = self.integrate(self.source, "cell_type")
        self.compare({"scVI and scANVI": [*ours, "--method", "scanvi"], "sida integrate": ours})

    def million(self) -> None:
        cells, model = self.synthetic("1m"), self.work / "reference.sida"
        self.compare({"sida integrate": self.integrate(cells)})
        self.score()
        saving = [*self.integrate(self.synthetic("8k")), "--model", model]
        subprocess.run(list(map(str, saving)), check=True)
        self.compare({"sida map": [SIDA, "map", model, cells, "-o", self.output]})

    def workflow(self) -> None:
        folder = Path(tempfile.mkdtemp(prefix="workflow_", dir=self.work))
        whole_workflow.run(folder, self.synthetic("100k"), self.synthetic("8k"), self.threads)


CASES: dict[str, Callable[[Benchmark], None]] = {
    "help": Benchmark.help,
    "8k": partial(Benchmark.beside_harmony, size="8k"),
    "100k": partial(Benchmark.beside_harmony, size="100k"),
    "1m": Benchmark.million,
    "scanvi": Benchmark.beside_scanvi,
    "workflow": Benchmark.workflow,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("source", type=Path, help="real counts, with obs 'batch' and 'cell_type'")
    parser.add_argument("work", type=Path, help="a folder; 1m takes about 20 GB")
    parser.add_argument("cases", nargs="+", choices=CASES, help="scanvi needs scvi-tools")
    parser.add_argument("--runs", type=int, default=3, help="the workflow runs once")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--effect", type=float, default=0.5, help="the size of the batch effect")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    benchmark = Benchmark(
        arguments.source, arguments.work, arguments.runs, arguments.threads, arguments.effect
    )
    for case in arguments.cases:
        print(f"== {case}", flush=True)
        CASES[case](benchmark)
        benchmark.output.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
