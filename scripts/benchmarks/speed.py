"""Time and peak memory of whole processes, side by side. Inputs are made in WORK and kept."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import whole_workflow
from processes import SIDA, side_by_side

HERE = Path(__file__).parent
SIZES = {"8k": (8_000, 10), "100k": (100_000, 100), "1m": (1_000_000, 100)}


def script(name: str, *arguments: object) -> list[str]:
    return list(map(str, (sys.executable, HERE / f"{name}.py", *arguments)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("source", type=Path, help="real counts to resample, with obs['cell_type']")
    parser.add_argument("work", type=Path, help="a folder; 1m takes about 20 GB")
    parser.add_argument("cases", nargs="+", choices=["help", *SIZES, "workflow"])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    work, runs, threads = arguments.work, arguments.runs, arguments.threads
    work.mkdir(parents=True, exist_ok=True)
    output, model = work / "output.h5ad", work / "reference.sida"

    def integrate(cells: Path) -> list[object]:
        keys = ["--batch", "batch", "--label", "label", "--threads", threads]
        return [SIDA, "integrate", cells, *keys, "-o", output]

    def synthetic(case: str) -> Path:
        path = work / f"synthetic_{case}.h5ad"
        if not path.exists():
            subprocess.run(script("synthesise", arguments.source, *SIZES[case], path), check=True)
        return path

    for case in arguments.cases:
        print(f"== {case}", flush=True)
        if case == "help":
            side_by_side({"sida --help": [SIDA, "--help"]}, runs, threads)
            continue
        if case == "workflow":
            folder = Path(tempfile.mkdtemp(prefix="workflow_", dir=work))
            whole_workflow.run(folder, synthetic("100k"), synthetic("8k"), threads)
            continue
        cells = synthetic(case)
        peer = (
            {} if case == "1m" else {"scanpy and Harmony": script("scanpy_harmony", cells, output)}
        )
        side_by_side({**peer, "sida integrate": integrate(cells)}, runs, threads)
        subprocess.run(script("score_output", output), check=True)
        output.unlink()
        if case == "1m":
            side_by_side(
                {"saving a reference of 8k": [*integrate(synthetic("8k")), "--model", model]},
                1,
                threads,
            )
            side_by_side({"sida map": [SIDA, "map", model, cells, "-o", output]}, runs, threads)
            output.unlink()


if __name__ == "__main__":
    main()
