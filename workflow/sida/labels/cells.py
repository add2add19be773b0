"""A label table's corrections, locks and populations, cell by cell."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from sida.core.cells import UNLABELLED, Cells
from sida.core.columns import categorical, recode, strings
from sida.core.findings import Findings
from sida.core.messages import counted, listed
from sida.labels.members import Roster
from sida.labels.table import EVERY_DATASET, IN_MEMORY, LabelTable, read_label_table

BATCH = "batch: "


def scopes_of(obs: pd.DataFrame) -> pd.Categorical:
    """Whose label each cell has, as the column `dataset` of a written table says it."""
    if "study" in obs:
        return obs["study"].array
    if obs["dataset"].nunique() > 1:
        return obs["dataset"].array
    return recode(batches := obs["batch"].array, {n: BATCH + n for n in batches.categories})


def corrected(
    table: LabelTable, obs: pd.DataFrame, filled: np.ndarray, findings: Findings
) -> tuple[pd.Categorical, np.ndarray]:
    """Each cell's type, and whether it is locked.

    `obs` is indexed by barcode, and its `cell_type` follows the rows that were written by hand.
    """
    obs, later = obs.assign(scope=scopes_of(obs)), table.corrections or LabelTable()
    keys = ["dataset", "scope", "original_label", "cell_type"]
    codes = obs.groupby(keys, observed=True).ngroup().to_numpy().copy()
    _, first, sizes = np.unique(codes, return_index=True, return_counts=True)
    names, locked, used = [], [], set()
    named, corrected_in = ({scope for scope, _ in each.types} for each in (table, later))
    for (dataset, scope, original, name), size in zip(obs[keys].values[first], sizes, strict=True):
        used.add(row := later.row_of(scope if scope in corrected_in else dataset, original))
        names.append(later.types[row] if row else name)
        by_hand = table.row_of(scope if scope in named else dataset, original)
        locked.append(row in later.locked or by_hand in table.locked)
        if names[-1] != name:
            findings.ledger.add(
                scope, "label", "renamed", name, names[-1], cells=size, reason="correction"
            )
    if unused := [label for _, label in later.types.keys() - used if not label.startswith("(")]:
        findings.caveat(
            f"{table.path or IN_MEMORY}: the corrections of {listed(sorted(unused))} fit no cell. "
            "Give the columns of batches, studies and labels as in the run that wrote it."
        )
    populations = [*table.populations, *later.populations]
    roster = Roster(obs.index, obs["batch"]) if populations else None
    for own in populations:
        assert roster
        cells, lost = roster.cells(own.fields["members"], own.where)
        codes[cells], name = len(names), own.fields["cell_type"]
        names.append(name)
        locked.append(True)
        findings.ledger.add(
            EVERY_DATASET, "label", "filled", "", name, cells=cells.sum(), reason="population"
        )
        if lost:
            findings.caveat(
                f"{own.where}: {counted(lost, 'cell')} of {name!r} cannot be found, as their batch "
                "has other cells or another name now. Name them again in this run's table."
            )
    return categorical([*names, ""], np.where(filled, codes, -1)), np.array(locked)[codes] & filled


def with_rows(cells: Cells, obs: pd.DataFrame, rows: Sequence[Mapping[str, str]]) -> Cells:
    """Cells that were harmonised without a label table, as they would be with these rows."""
    table = LabelTable(corrections=read_label_table(pd.DataFrame(rows), Findings()))
    # Of a label that others keep, only a cell without counts is unlabelled.
    obs = obs.assign(kept=obs["cell_type"] != UNLABELLED).set_index("barcode")
    kept = obs.groupby(["dataset", "original_label"], observed=True)["kept"].transform("any")
    types, _ = corrected(table, obs, obs["kept"].to_numpy() == kept.to_numpy(), Findings())
    said = table.stated()
    said["declared"] = frozenset(said["declared"])
    return replace(cells, labels=strings(types), **said)
