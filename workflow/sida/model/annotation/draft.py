"""`sida labels`: what sida_plus concludes of the labels, as a table for the user to edit."""

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from sida.core.cells import UNLABELLED, Cells
from sida.core.errors import InputError
from sida.core.fit import Run
from sida.core.groups import sum_by_group
from sida.core.messages import counted, listed
from sida.core.parallel import THREADS
from sida.labels.spelling import is_cluster_number, narrows
from sida.model.annotation.cell_types import PURE, CellTypes, infer_types
from sida.model.annotation.conclusions import describe
from sida.model.features import profiles
from sida.model.sampling import fitted_rows

SET_ASIDE = "check: in its batch, the cells express alike under every label"


def _scoped(cells: Cells) -> tuple[Cells, dict[str, tuple[str, str]]]:
    """The labelled cells, with each data set's cluster numbers its own; and what each label was."""
    cells = cells.sample(np.flatnonzero(cells.label_codes >= 0))
    datasets = cells.obs.get("dataset", pd.Series("", cells.obs.index)).to_numpy(dtype=str)
    numbered = np.array(list(map(is_cluster_number, cells.types)))[cells.label_codes]
    scopes = np.where(numbered & (len(set(datasets)) > 1), datasets, "")
    labels = np.where(
        scopes == "", cells.labels, np.char.add(np.char.add(scopes, ":"), cells.labels)
    )
    first = np.unique(labels, return_index=True)[1]
    return Cells(cells.expression, labels), {
        labels[at]: (cells.labels[at], scopes[at]) for at in first
    }


def _rows(found: CellTypes, sizes: dict[str, int]) -> pd.DataFrame:
    """For each label: `cell_type`, `parent` and `evidence`."""
    groups, names = found.groups, found.names
    labels, codes = np.unique(groups.labels, return_inverse=True)
    cells = sum_by_group(found.posterior.stands_for, codes, len(labels))
    shares = cells / cells.sum(axis=1, keepdims=True)
    main, impure = shares.argmax(axis=1), shares.max(axis=1) < PURE
    split = (
        np.bincount(codes, groups.sizes * (found.shares.max(axis=1) < 1)) > cells.sum(axis=1) / 2
    )
    coarse = impure & split & ~np.isin(labels, names)
    others = np.where(np.eye(len(names), dtype=bool), np.inf, groups.dissimilarity)
    nearest = others.argmin(axis=1)

    parents = {}
    for kind, name in enumerate(map(str, names)):
        holders = np.flatnonzero(coarse & (shares[:, kind] > 0))
        if len(holders):
            holder = str(labels[holders[cells[holders, kind].argmax()]])
            parents[kind] = holder, f"nested: {holder!r} holds it and other types"
        elif narrows(name, near := str(names[nearest[kind]])):
            parents[kind] = near, f"nested: its name holds {near!r}, and it is most like it"

    rows = {}
    for at, (label, kind) in enumerate(zip(labels, main, strict=True)):
        name, (parent, evidence) = names[kind], parents.get(kind, ("", ""))
        batches, alike = (codes == at).sum(), labels[(main == kind) & ~coarse & (labels != label)]
        if coarse[at]:
            name, parent, evidence = label, "", f"coarse: holds {describe(names, shares[at])}"
        elif impure[at]:
            name, parent = label, ""
            evidence = f"check: over its batches it stands for {describe(names, shares[at])}"
        elif not parent and (len(alike) or batches > 1):
            evidence = f"same: one type in {counted((groups.types == kind).sum(), 'batch')}"
            evidence += f", also as {listed(alike)}" if len(alike) else ""
        elif not parent:
            evidence = "alone: no other type to compare it with"
            if len(names) > 1:
                likeness = 1 - others[kind].min()
                evidence = f"alone: nearest is {str(names[nearest[kind]])!r} (r={likeness:.2f})"
        size = counted(sizes[label], "cell")
        rows[label] = name, parent, f"{evidence}; {size}"
    return pd.DataFrame(rows, index=["cell_type", "parent", "evidence"]).T


@threadpool_limits.wrap(1)
def draft_labels(cells: Cells) -> pd.DataFrame:
    """A label table with one row for each label, and each family's rows together."""
    if not len(cells.types):
        raise InputError("No cell has a label, so there is nothing to draft. Name a label column.")
    cells, originals = _scoped(cells)
    sizes = dict(zip(cells.types, np.bincount(cells.label_codes).tolist(), strict=True))
    cells = cells if (rows := fitted_rows(cells, 0)) is None else cells.sample(rows)
    logged, run = cells.expression.logged_variable, Run(threads=THREADS.get())
    points = np.zeros((len(cells), 0))  # which only unlabelled cells need
    table = _rows(infer_types(cells, profiles(logged), points, run), sizes)
    table = table.reindex(cells.types)
    unused_labels = {"cell_type": table.index.to_series(), "parent": "", "evidence": SET_ASIDE}
    table = table.fillna(unused_labels)
    table[["original", "dataset"]] = [originals[label] for label in table.index]
    family = table["parent"].mask(table["parent"] == UNLABELLED, table["cell_type"])
    table = table.assign(family=family.str.casefold()).sort_values(
        ["family", "parent", "cell_type"]
    )
    scope = ["dataset"] if any(table["dataset"]) else []
    return table[["original", "cell_type", "parent", *scope, "evidence"]].reset_index(drop=True)
