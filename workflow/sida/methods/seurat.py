"""Seurat's anchor integration (Stuart et al. 2019), run in R by `seurat.R`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

from sida.core.cells import Cells
from sida.core.errors import InputError, warn
from sida.core.fit import Result, Run
from sida.methods.scaling import scale_genes
from sida.preprocess import principal_components

SCRIPT = Path(__file__).with_suffix(".R")
FEWEST_CELLS = 10
HEAP = {
    # From its default heap, R spends much of the run collecting garbage.
    "R_NSIZE": "10M",
    "R_VSIZE": "512M",
    # glibc would hand each freed matrix back to the kernel, and fault the next one in afresh.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
}


def run_script(
    values: sparse.csr_matrix, batch_codes: np.ndarray, run: Run, settings: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The columns that Seurat chose, and their corrected log expression."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(run.threads))
    whole = {
        "shape": np.array(values.shape),
        "indices": values.indices,
        "indptr": values.indptr,
        "batches": batch_codes,
    }
    with tempfile.TemporaryDirectory(prefix="sida-seurat-") as name:
        folder = Path(name)
        for stem, array in whole.items():
            array.astype(np.int32).tofile(folder / f"{stem}.bin")
        values.data.astype(np.float32).tofile(folder / "values.bin")
        numbers = map(str, [run.seed % 2**31, *settings])
        done = subprocess.run(
            ["Rscript", str(SCRIPT), name, *numbers],
            env=HEAP | dict(os.environ) | threads,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
        if done.returncode:
            cause = done.stderr[max(done.stderr.find("Error"), 0) :].split("Calls:")[0]
            raise InputError(
                f"Seurat stopped with status {done.returncode}: {' '.join(cause.split())[:300]} "
                "Check that it has enough memory, and leave out any batch that is very small or "
                "shares no cell type with the others."
            )
        sys.stderr.write(done.stderr)
        columns = np.fromfile(folder / "genes.bin", np.int32)
        return columns, np.fromfile(folder / "corrected.bin", np.float32).reshape(-1, len(columns))


def integrate(
    cells: Cells,
    run: Run,
    *,
    genes: int,
    dimensions: int,
    k_anchor: int,
    filter_anchors: bool,
    k_filter: int,
    k_score: int,
    k_weight: int,
) -> Result:
    expression = cells.expression
    codes = expression.batch_codes
    filled = expression.values.getnnz(axis=1) > 0
    small = np.bincount(codes, filled) < FEWEST_CELLS
    if small.all():
        raise InputError(
            f"seurat needs a batch of {FEWEST_CELLS} cells or more. Check the batches."
        )
    if small.any():
        names = ", ".join(expression.batch_names[small])
        warn([f"seurat leaves batches of under {FEWEST_CELLS} cells uncorrected: {names}."])
    sent = filled & ~small[codes]
    settings = [genes, dimensions, k_anchor, k_filter if filter_anchors else 0, k_score, k_weight]
    columns, corrected = run_script(expression.values[sent], codes[sent], run, settings)
    matrix = expression.logged[:, columns].toarray()
    matrix[sent] = corrected
    return Result(principal_components(scale_genes(matrix), dimensions))
