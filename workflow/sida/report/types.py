"""The atlas's types as the report and `sida.pl` show them: on their tree, and by study."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sida.core import blocks, markers
from sida.core.cells import UNLABELLED
from sida.core.columns import as_text, categorical, strings
from sida.core.measured import Measured
from sida.labels.hierarchy import lineage
from sida.report import colours

DOUBTED, MATCHED, REFINED, NAMED = "doubted", "by expression", "refined", "by its name"
LABEL_COLUMNS = ["study", "label", "type", "cells", "share", "how", "doubted"]


@dataclass(frozen=True, eq=False)
class Types:
    cells: pd.DataFrame
    """Each cell's `study`, its `label` there, the type that this `meant`, its own `type`, and
    whether the label is `doubted`."""
    parents: Mapping[str, str]
    """Of every type, with "" at the top. A population without a name is a type too."""
    matched: frozenset[tuple[str, str]] = frozenset()
    """Each study with the types that its labels were matched to by expression."""

    @classmethod
    def of(
        cls, studies: Any, labels: Any, notes: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]
    ) -> "Types":
        """From the columns and tables of a fit."""
        inferred, found = (as_text(notes[name]) for name in ("inferred_label", "population"))
        names = [*inferred.categories, *found.categories]
        own = np.where(
            found == "", inferred.codes, found.codes + np.int32(len(inferred.categories))
        )
        cells = {"study": studies, "label": labels, "meant": notes["harmonised_label"]}
        cells = {name: as_text(values) for name, values in cells.items()}
        cells |= {"type": (types := categorical(names, own)), "doubted": np.array(notes["doubted"])}
        parents = dict(tables["tree"][["type", "parent"]].to_numpy())
        parents |= dict(tables["populations"][["population", "under"]].to_numpy())
        parents |= {name: "" for name in types.categories if name and name not in parents}
        matched = tables["matched_labels"][["study", "type"]].to_numpy()
        return cls(pd.DataFrame(cells), parents, frozenset(map(tuple, matched)))

    @cached_property
    def lineages(self) -> dict[str, list[str]]:
        """Each type, then its ancestors. A type comes before its children, the largest first."""
        lines = {name: lineage(name, self.parents) for name in self.parents}
        own, sizes = self.cells["type"].value_counts(), dict.fromkeys(lines, 0)
        for name, line in lines.items():
            sizes |= {up: sizes[up] + own.get(name, 0) for up in line}
        order = sorted(lines, key=lambda name: [(-sizes[up], up) for up in lines[name][::-1]])
        return {name: lines[name] for name in order}

    @cached_property
    def counts(self) -> pd.DataFrame:
        """Types × studies: the cells of each type, with those of the types under it."""
        own = self.cells.groupby(["type", "study"], observed=True).size().unstack(fill_value=0)
        held = [
            [name for name, line in self.lineages.items() if up in line] for up in self.lineages
        ]
        rows = [own.reindex(names, fill_value=0).sum() for names in held]
        return pd.DataFrame(rows, list(self.lineages), own.columns, dtype=int)

    @cached_property
    def labels(self) -> pd.DataFrame:
        """For each study and label, the number and share of its cells that are of each type."""
        keys = ["study", "label", "meant", "type"]
        groups = self.cells.groupby(keys, observed=True)["doubted"]
        table = groups.agg(cells="size", doubted="sum").reset_index()
        table = table.astype(dict.fromkeys(keys, object))
        kinds = {
            "unlabelled": table["meant"] == UNLABELLED,
            DOUBTED: 2 * table["doubted"] > table["cells"],
            MATCHED: pd.MultiIndex.from_frame(table[["study", "meant"]]).isin(self.matched),
            REFINED: table["meant"] != table["type"],
        }
        table["how"] = np.select(list(kinds.values()), list(kinds), NAMED)
        table["share"] = table["cells"] / table.groupby(keys[:2])["cells"].transform("sum")
        table = table.sort_values([*keys[:2], "cells"], ascending=[True, True, False])
        return table.loc[table["type"] != UNLABELLED, LABEL_COLUMNS]

    @cached_property
    def palette(self) -> dict[str, str]:
        """In the order of the tree. The largest types get the plainest colours."""
        sizes = self.cells["type"].value_counts()
        found = colours.in_order(sorted(self.lineages, key=lambda name: -sizes.get(name, 0)))
        return {name: found[name] for name in (*self.lineages, UNLABELLED)}

    def markers(self, matrix: blocks.Matrix, measured: Measured) -> markers.Markers:
        types, studies = strings(self.cells["type"].array), self.cells["study"].array.codes
        return markers.of_types(matrix, measured, types, self.lineages, studies)

    def composition(self, batches: pd.Categorical) -> pd.DataFrame:
        cells = self.cells.assign(batch=batches, cell_type=self.cells["type"])
        groups = cells.groupby(["study", "batch", "cell_type"], observed=True)["doubted"]
        table = groups.agg(cells="size", doubted="sum").reset_index()
        totals = table.groupby(["study", "batch"], observed=True)["cells"].transform("sum")
        return table.assign(share=table["cells"] / totals)
