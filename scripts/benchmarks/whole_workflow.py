"""Run the workflow on a synthetic collection, and give what each rule's jobs used and asked for."""

import re
import shutil
from pathlib import Path

from processes import SIDA, measure

CONFIG = Path(__file__).with_suffix(".yaml")
USE = re.compile(
    r"Used (\S+) s, (\S+) CPU s and (\S+) MiB. Asked for (\S+) min, (\S+) thread.* (\S+) MB"
)


def run(folder: Path, cells: Path, query: Path, cores: int) -> None:
    (folder / "config").mkdir(parents=True)
    shutil.copy(CONFIG, folder / "config/config.yaml")
    (folder / "cells.h5ad").symlink_to(cells.resolve())
    (folder / "query.h5ad").symlink_to(query.resolve())
    (folder / "samples.csv").write_text(
        "dataset,path,batch_column,label_column\nsynthetic,cells.h5ad,batch,cell_type\n"
    )
    cost = measure([SIDA, "run", "--directory", folder, "--cores", cores, "--quiet"], cores)
    print(f"sida run: {cost}")
    print("job", "s", "CPU s", "MiB", "asked min", "threads", "asked MB", sep="\t")
    logs = folder / "results/synthetic/logs"
    for log in sorted(logs.rglob("*.log")):
        (used,) = USE.findall(log.read_text())
        print(log.relative_to(logs).with_suffix(""), *used, sep="\t")
