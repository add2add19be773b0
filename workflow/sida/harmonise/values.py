"""Expression values: the slot that they are in, and their one conversion to a linear scale."""

import re
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sida.core import blocks
from sida.core.errors import InputError, refusing
from sida.core.findings import Findings
from sida.core.messages import choices, listed, option
from sida.harmonise.scale import KINDS, LARGEST_LOG, LOG_BASES, detect, has_other_kind, unlog
from sida.harmonise.stored import canonical, readable, stored

COUNTS_NAME = re.compile("(?<!log)(?<!norm)count|umi|^raw.", re.IGNORECASE)
PROBED_CELLS = 300
UNREADABLE = "Check that it is complete."


class Linear(NamedTuple):
    values: blocks.Matrix
    kind: str
    """Of the values, as they were stored."""
    filled: np.ndarray
    """Whether each cell has a value."""


def slots(adata: AnnData) -> dict[str, Any]:
    """Each matrix of numbers that the object holds, by name."""
    found = {"X": adata.X, **{name: adata.layers[name] for name in adata.layers if name}}
    if adata.raw is not None:
        found["raw"] = adata.raw.X
    return {name: matrix for name, matrix in found.items() if _is_numeric(matrix)}


def _is_numeric(matrix: Any) -> bool:
    return matrix is not None and matrix.dtype.kind in "fiub"


def slot_genes(adata: AnnData, layer: str | None = None) -> pd.DataFrame:
    """The gene table of a slot: `raw` has its own."""
    return adata.raw.var if layer == "raw" and adata.raw is not None else adata.var


def slot_matrix(adata: AnnData, source: str, layer: str | None = None) -> Any:
    matrices, name = slots(adata), layer or "X"
    if name not in matrices:
        fix = choices(name, matrices) if matrices else "Save the file again, with its counts."
        raise InputError(f"{source}: there is no matrix of numbers in {name!r}. {fix}")
    return matrices[name]


def _holds_counts(matrix: Any) -> bool:
    matrix = readable(matrix)
    rows = np.unique(np.linspace(0, matrix.shape[0] - 1, PROBED_CELLS).astype(int))
    if blocks.is_lazy(matrix):  # of three blocks, as each is read whole
        rows = np.unique(
            np.clip(rows[[0, len(rows) // 2, -1], None] + np.arange(-50, 50), 0, rows[-1])
        )
        matrix = blocks.lazily(matrix, canonical, matrix.shape[1])
    sample = canonical(blocks.take(matrix, rows) if matrix.shape[0] else matrix)
    return not _fault(sample) and detect(sample).kind == "counts"


def counts_slot(adata: AnnData, source: str, findings: Findings) -> str | None:
    """Where `X` holds no counts: a layer that is named as counts and holds them, or else `raw`."""
    matrices = slots(adata)
    named = sorted((name for name in matrices if COUNTS_NAME.search(name)), key=len)
    others = [name for name in (*named, "raw") if name in matrices]
    with refusing(source, UNREADABLE):
        if not others or ("X" in matrices and _holds_counts(matrices["X"])):
            return None
        name = next((name for name in others if _holds_counts(matrices[name])), None)
    if name:
        findings.notes.append(f"{source}: X holds no counts, so those of {name!r} are used.")
    return name


def linear_values(
    adata: AnnData,
    source: str,
    layer: str | None = None,
    kind: str = "auto",
    findings: Findings | None = None,
) -> Linear:
    """A slot as CSR float32 on a linear scale. One that is on disk stays there.

    `adata` is not changed. A slot that needs no conversion is shared with it, not copied.
    """
    if kind not in ("auto", *KINDS):
        raise InputError(f"{source}: unknown kind of values {kind!r}. {choices(kind, KINDS)}")
    name = layer or "X"
    if 0 in (given := slot_matrix(adata, source, layer)).shape:
        raise InputError(f"{source}: the matrix has no {'genes' if len(adata) else 'cells'}.")
    with refusing(source, UNREADABLE):
        every, matrix, filled = stored(given)
    if fault := _fault(matrix):
        usable = [
            other
            for other, values in slots(adata).items()
            if other != name and not _fault(stored(values).telling)
        ]
        fix = (
            f"With {option('layer')}, name a slot that would work: {listed(usable)}."
            if usable
            else "No other slot would work: give counts, per-million or log(1 + x) values."
        )
        raise InputError(f"{source}: {name} {fault}. {fix}")
    found = detect(matrix)
    if kind == "auto":
        kind = found.kind
        if not found.proven and findings is not None:
            findings.warnings.append(
                f"{source}: the values (up to {matrix.data.max():.3g}) were taken for {kind!r}, "
                f"but the matrix does not prove it. Say what they are with {option('values')}."
            )
    elif LOG_BASES.get(kind) != LOG_BASES.get(found.kind) and found.proven:
        raise InputError(
            f"{source}: the values are declared as {kind!r}, but {name} holds {found.kind!r} "
            f"values (up to {matrix.data.max():.3g}). Correct {option('values')}."
        )
    refuse_mixed(matrix, kind, source)
    if kind not in LOG_BASES:
        return Linear(every, kind, filled)
    if matrix.data.max() * np.log2(LOG_BASES[kind]) > 2 * LARGEST_LOG:
        raise InputError(
            f"{source}: values up to {matrix.data.max():.3g} are too large for {kind!r}. "
            "Correct the declaration."
        )
    return Linear(blocks.lazily(every, partial(unlog, kind=kind), every.shape[1]), kind, filled)


def refuse_mixed(matrix: sparse.csr_matrix, kind: str, source: str) -> None:
    """A file joined from several studies can hold counts and logarithms side by side."""
    if has_other_kind(matrix, kind):
        raise InputError(
            f"{source}: some cells hold logarithms and the others do not. Give each kind its own "
            "file."
        )


def _fault(matrix: sparse.csr_matrix) -> str | None:
    if not matrix.nnz:
        return "holds only zeros"
    lowest, highest = matrix.data.min(), matrix.data.max()
    if not (np.isfinite(lowest) and np.isfinite(highest)):
        return "holds missing or infinite values"
    if lowest < 0:
        return f"holds negative values (down to {lowest:.3g}), so it was scaled or corrected"
    return None
