"""An atlas is built in rounds. Each ends with a label table to edit, and with what has changed."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sida.core.cells import UNLABELLED
from sida.labels.cells import BATCH, scopes_of
from sida.labels.conclusions import disputed
from sida.labels.corrections import FIELDS, UNKNOWN, proposal
from sida.labels.hierarchy import lineage
from sida.labels.members import Roster
from sida.labels.table import EVERY_DATASET, LabelTable

COLUMNS = ["dataset", "original", *FIELDS, "locked", "cells", "evidence", "proposed", "members"]
CHANGES = ["change", "study", "label", "before", "after", "cells"]
SHOWN_GENES = 10
Tables = Mapping[str, pd.DataFrame]


def _label_rows(
    obs: pd.DataFrame, tables: Tables, table: LabelTable, parents: Mapping[str, str]
) -> Iterator[dict]:
    """One for each study and label. Batches share a row, if their label is one type in all."""
    later, obs = table.corrections or LabelTable(), obs.assign(scope=scopes_of(obs))
    obs = obs[obs["original_label"] != UNLABELLED]
    keys = ["scope", "original_label", "cell_type", "harmonised_label"]
    uses = obs.groupby(keys, observed=True).size().reset_index(name="cells").astype(object)
    uses = uses.sort_values("cells", ascending=False, kind="stable")
    uses["cells"] = uses.groupby(keys[:2])["cells"].transform("sum")
    uses = uses.drop_duplicates(keys[:2])  # a cell without counts has no type
    uses["row"] = list(map(later.row_of, uses["scope"], uses["original_label"]))
    alike = uses.groupby("original_label")[["harmonised_label", "row"]].transform(
        "nunique", dropna=False
    )
    uses["dataset"] = uses["scope"].mask(
        uses["scope"].str.startswith(BATCH) & (alike == 1).all(axis=1), EVERY_DATASET
    )
    doubts = disputed(obs["scope"], obs["original_label"], obs["likelier_label"])
    doubts = doubts.reset_index(name="share").drop_duplicates(["study", "label"])
    doubts = {(d.study, d.label): d for d in doubts.itertuples()}
    matched = {(s, label) for s, label in tables["matched_labels"][["study", "label"]].to_numpy()}
    pairs = tables["related_types"][["type", "related_type"]].to_numpy()
    pairs = [
        (a, b) for a, b in pairs if a not in lineage(b, parents) and b not in lineage(a, parents)
    ]
    related = dict(pairs) | {b: a for a, b in pairs}
    for (dataset, original), own in uses.groupby(["dataset", "original_label"]):
        first = own.iloc[0]
        name = first["cell_type" if first["row"] else "harmonised_label"]
        if first["row"]:
            said = ["yours"]
        elif any((s.removeprefix(BATCH), first["cell_type"]) in matched for s in own["scope"]):
            said = ["check: matched by expression"]
        elif name in related:
            said = [f"check: expresses like {related[name]!r}, but is kept apart"]
        else:
            said = ["by your row below" if table.row_of(dataset, original) else "by its name"]
        for doubt in filter(None, (doubts.get((scope, original)) for scope in own["scope"])):
            said.insert(0, f"check: {doubt.share:.0%} in {doubt.study} are called {doubt.type!r}")
        yield {
            "dataset": dataset,
            "original": original,
            "cell_type": name or UNKNOWN,
            "locked": "yes" * (first["row"] in later.locked),
            "cells": own["cells"].sum(),
            "evidence": "; ".join(said),
            "decided": bool(first["row"]),
        }


def _population_rows(obs: pd.DataFrame, found: pd.DataFrame, roster: Roster) -> Iterator[dict]:
    for own in found.itertuples():
        genes = ", ".join(own.genes.split(", ")[:SHOWN_GENES])
        near = f"nearest to {own.nearest_type}; " * bool(own.nearest_type)
        for text in roster.texts((obs["population"] == own.population).to_numpy()):
            yield {
                "original": f"({own.population})",
                "cell_type": UNKNOWN if own.population.startswith("new") else own.population,
                "parent": own.under,
                "cells": own.cells,
                "evidence": f"check: a population without a name; {near}with {genes}",
                "members": text,
            }


def conclusions(obs: pd.DataFrame, tables: Tables, table: LabelTable) -> pd.DataFrame:
    """A fit's conclusions as a label table, which keeps all that was decided in `table`.

    `obs` has the harmonised columns and the fit's, and is indexed by barcode.
    """
    tree, later = tables["tree"], table.corrections or LabelTable()
    parents, terms = (dict(tree[["type", key]].to_numpy()) for key in ("parent", "term"))
    rows: list[dict[str, Any]] = []
    named = np.zeros(len(obs), dtype=bool)
    if later.populations or len(tables["populations"]):
        roster = Roster(obs.index, obs["batch"])
        rows += _population_rows(obs, tables["populations"], roster)
        for own in later.populations:
            name, text = own.fields["cell_type"], own.fields["members"]
            named |= (cells := roster.cells(text, own.where)[0])
            rows.append(
                {"original": f"(named {name})", "cell_type": name, "cells": cells.sum()}
                | {"evidence": "yours", "members": text, "decided": True}
            )
    rows += _label_rows(obs[~named], tables, table, parents)
    declared = set(later.types.values())
    rows += [
        {"original": f"({node})", "cell_type": node, "decided": node in declared}
        | {"evidence": "yours" if node in declared else "a parent that no study names"}
        for node in parents.keys() - {row["cell_type"] for row in rows}
    ]
    for row in rows:
        name = row["cell_type"]
        row |= {"parent": row.get("parent", parents.get(name, "")), "term": terms.get(name, "")}
        decided = row.pop("decided", False), name in later.parents, name in later.terms
        own_fields = [key for key, yes in zip(FIELDS, decided, strict=True) if yes and decided[0]]
        row["proposed"] = proposal([row[key] for key in FIELDS], own_fields)
    rank = {node: at for at, node in enumerate(parents)}
    rows.sort(key=lambda row: rank.get(row["cell_type"], len(rank)))
    rows += [own.fields | {"cells": ""} for own in table.rows]
    texts = [[str(row.get(key, "")) for key in COLUMNS] for row in rows]
    return pd.DataFrame(texts, columns=COLUMNS, dtype=object)


def since_last_run(
    last: tuple[pd.Series, pd.DataFrame] | None, obs: pd.DataFrame, tree: pd.DataFrame
) -> pd.DataFrame:
    """`last` has the last run's `inferred_label` by cell id and its tree, if there was one."""
    rows: list[tuple] = []
    if last:
        before, old_tree = last[0].astype("category"), last[1]
        before = before if before.index.equals(obs.index) else before.reindex(obs.index)
        cells = obs.assign(study=scopes_of(obs), before=before.array)
        keys = ["study", "original_label", "before", "inferred_label"]
        sizes = cells.groupby(keys, observed=True, dropna=False).size().reset_index(name="cells")
        sizes = sizes.astype(dict.fromkeys(keys, object)).fillna(UNLABELLED)
        sizes["study"] = sizes["study"].mask(sizes["study"].str.startswith(BATCH), "")
        sizes = sizes.groupby(keys, as_index=False).sum()
        same = sizes["before"] == sizes["inferred_label"]
        rows.append(("same", "", "", "", "", sizes["cells"][same].sum()))
        old, new = (dict(each[["type", "parent"]].to_numpy()) for each in (old_tree, tree))
        lines = sizes["inferred_label"].map(lambda name: lineage(name, new))
        rows += [
            ("parent", "", node, old[node], up, sizes["cells"][[node in n for n in lines]].sum())
            for node, up in new.items()
            if old.get(node, up) != up
        ]
        moved = sizes[~same].sort_values("cells", ascending=False, kind="stable")
        rows += [("label", *row) for row in moved.to_numpy()]
    return pd.DataFrame(rows, columns=CHANGES, dtype=object).astype({"cells": int})
