"""The conclusions of a run that are most worth checking."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import NamedTuple

import pandas as pd

from sida.core.messages import counted
from sida.labels.conclusions import FEWEST_DISPUTED, LEAST_DISPUTED
from sida.labels.hierarchy import lineage
from sida.report.types import MATCHED, REFINED, Types
from sida.report.verdict import PARTLY_MIXED

Tables = Mapping[str, pd.DataFrame]
SHOWN_GENES, LEAST_REFINED = 4, 0.25


class Finding(NamedTuple):
    text: str
    section: str
    """The id of the part of the page that has the evidence."""
    search: str
    """What picks it out of the table there."""


def _doubted(types: Types) -> Iterator[Finding]:
    rows = types.labels
    rows = rows[(rows["doubted"] >= FEWEST_DISPUTED) & (rows["share"] >= LEAST_DISPUTED)]
    for own in rows.sort_values("doubted", ascending=False).itertuples():
        text = f"{own.share:.0%} of “{own.label}” in {own.study} were taken for {own.type}"
        yield Finding(f"{text} ({counted(own.cells, 'cell')}).", "doubted", own.label)


def _matched(types: Types) -> Iterator[Finding]:
    rows = types.labels[types.labels["how"] == MATCHED].query("label != type")
    for own in (
        rows.sort_values("cells", ascending=False).drop_duplicates(["study", "label"]).itertuples()
    ):
        text = f"“{own.label}” in {own.study} was joined to {own.type} by expression alone."
        yield Finding(text, "label-table", own.label)


def _refined(types: Types) -> Iterator[Finding]:
    rows = types.labels[types.labels["how"] == REFINED]
    rows = rows[(rows["cells"] >= FEWEST_DISPUTED) & (rows["share"] >= LEAST_REFINED)]
    for own in rows.sort_values("cells", ascending=False).itertuples():
        text = f"{own.share:.0%} of “{own.label}” in {own.study} were narrowed to {own.type}"
        yield Finding(f"{text} ({counted(own.cells, 'cell')}).", "label-table", own.label)


def _populations(tables: Tables) -> Iterator[Finding]:
    for own in tables["atlas_populations"].itertuples() if len(tables["tree"]) else ():
        genes = ", ".join(own.genes.split(", ")[:SHOWN_GENES])
        text = f"{counted(own.cells, 'cell')} fit no labelled type: {own.population}, with {genes}."
        yield Finding(text, "populations", own.population)


def _related(types: Types, tables: Tables) -> Iterator[Finding]:
    """That a type is like its own parent is no news."""
    for first, second in tables["related_types"][["type", "related_type"]].to_numpy():
        if first not in lineage(second, types.parents) and second not in lineage(
            first, types.parents
        ):
            text = f"{first} and {second} express much alike, and may be one type."
            yield Finding(text, "related", first)


def _unmixed(mixing: pd.DataFrame) -> Iterator[Finding]:
    rows = mixing[mixing["value"] < PARTLY_MIXED].sort_values("value")
    for own in rows.drop_duplicates("cell_type").itertuples():
        text = f"The {own.between} lie apart in {own.cell_type} (mixed to {own.value:.0%})."
        yield Finding(text, "mixing", own.cell_type)


def _overcorrected(rows: pd.DataFrame) -> Iterator[Finding]:
    rows = rows.sort_values("after", ascending=False)
    pairs = pd.Series(map(frozenset, rows[["cell_type", "merged_with"]].to_numpy()), rows.index)
    for own in rows[~pairs.duplicated()].itertuples():
        text = {
            "halved": f"In a test with two names for {own.cell_type}, its halves drew apart.",
            "condition": f"The condition was erased in {own.cell_type}.",
        }.get(
            own.test, f"In a test with labels withheld, {own.cell_type} ran into {own.merged_with}."
        )
        yield Finding(text, "overcorrection", own.cell_type)


def findings(types: Types, tables: Tables, method: str) -> list[Finding]:
    """Of the atlas, and of this method's embedding. The kinds take turns, weightiest first."""
    kinds = [_doubted(types), _matched(types)]
    if "tree" in tables:
        kinds += [_populations(tables), _related(types, tables)]
    for name, kind in (("mixing", _unmixed), ("overcorrection", _overcorrected)):
        if name in tables:
            kinds.append(kind(tables[name][tables[name]["method"] == method]))
    return [finding for turn in zip_longest(*kinds, _refined(types)) for finding in turn if finding]
