"""What a fit concluded of the labels, as columns for each cell, tables and warnings."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sida.core.cells import UNLABELLED, Cells
from sida.core.columns import categorical, recode
from sida.core.messages import counted, listed
from sida.labels.corrections import UNKNOWN
from sida.labels.hierarchy import lineage
from sida.labels.tree import Tree, build_tree, studies_of

LEVEL = "inferred_level_"
MOST_NAMED, FEWEST_DISPUTED, LEAST_DISPUTED = 5, 10, 0.05
Notes = dict[str, Any]


def _where(cells: np.ndarray, new: pd.Categorical, old: pd.Categorical) -> pd.Categorical:
    names = [*new.categories, *old.categories]
    return categorical(names, np.where(cells, new.codes, old.codes + np.int32(len(new.categories))))


def _with_unread(cells: Cells, own: pd.Categorical, tree: Tree) -> tuple[pd.Categorical, Tree]:
    """The labels that the model did not read join its tree by their meaning."""
    if not (unread := (own == UNLABELLED) & (cells.label_codes >= 0)).any():
        return own, tree
    uses = pd.DataFrame({"study": studies_of(cells).array, "label": cells.label_column})[unread]
    sizes = (uses := uses.groupby(list(uses), observed=True)).size().to_dict()
    counts = {("", node): 1 for node in tree.parents} | sizes
    parents = {**cells.parents, **{node: up for node, up in tree.parents.items() if up}}
    declared, terms = {*tree.parents, *cells.declared}, {**cells.terms, **tree.terms}
    whole, codes = build_tree(counts, parents, declared, terms, cells.tissue), 0 * cells.label_codes
    codes[unread], nodes = uses.ngroup(), [whole.nodes[use] for use in sizes]
    parents = whole.parents | tree.parents
    parents = {up: parents[up] for n in (*tree.parents, *nodes) for up in lineage(n, parents)}
    return _where(unread, categorical(nodes, codes), own), Tree({}, parents, whole.terms | terms)


def _locked(notes: Notes, locked: np.ndarray, tree: Tree) -> Notes:
    own, finest = notes["harmonised_label"], notes["inferred_subtype"]
    lines = [lineage(name, tree.parents) for name in finest.categories]
    under = np.array([[name in line for line in lines] for name in own.categories])
    return notes | {
        "inferred_label": _where(locked, own, notes["inferred_label"]),
        "inferred_subtype": _where(locked & ~under[own.codes, finest.codes], own, finest),
        "inferred_confidence": np.where(locked, 1, notes["inferred_confidence"]),
        "label_trust": np.where(locked, 1, notes["label_trust"]),
        "doubted": notes["doubted"] & ~locked,
    }


def completed(cells: Cells, notes: Notes, tree: Tree) -> tuple[Notes, dict[str, pd.DataFrame]]:
    """The model's columns with locks applied and all that follows from them; and two tables."""
    own, tree = _with_unread(cells, notes["harmonised_label"], tree)
    notes = notes | {"harmonised_label": own}
    if cells.is_locked.any():
        notes = _locked(notes, cells.is_locked, tree)
    inferred = notes["inferred_label"]
    lines = {name: lineage(name, tree.parents) for name in (*tree.parents, *inferred.categories)}
    terms = {n: next(filter(None, map(tree.terms.get, line)), "") for n, line in lines.items()}
    terms_of_cells = recode(inferred, terms)
    notes["inferred_term"] = terms_of_cells.set_categories(
        terms_of_cells.categories.difference([""])
    )
    for level in range(1, max((len(lines[node]) for node in tree.parents), default=0) + 1):
        cut = {name: line[-level:][0] for name, line in lines.items()}
        notes[f"{LEVEL}{level}"] = recode(inferred, cut)
    codes = np.where(notes["doubted"], inferred.codes, -1)
    notes["likelier_label"] = categorical([*inferred.categories, UNLABELLED], codes)
    nodes = sorted(tree.parents, key=lambda node: lines[node][::-1])
    rows = [(node, tree.parents[node], tree.terms.get(node, "")) for node in nodes]
    tables = {"tree": pd.DataFrame(rows, columns=["type", "parent", "term"], dtype=object)}
    return notes, tables | {"label_types": label_types(cells, inferred)}


def label_types(cells: Cells, inferred: pd.Categorical) -> pd.DataFrame:
    """For each batch and label, the number and share of its cells that are of each type."""
    batches = categorical(cells.expression.batch_names.tolist(), cells.expression.batch_codes)
    each = {"batch": batches, "label": cells.label_column, "type": inferred}
    table = pd.DataFrame(each).groupby(list(each), observed=True).size().reset_index(name="cells")
    table = table[table["type"] != UNLABELLED].astype(dict.fromkeys(each, object))
    table["share"] = table["cells"] / table.groupby(["batch", "label"])["cells"].transform("sum")
    order = table.sort_values(["batch", "label", "cells"], ascending=[True, True, False])
    return order.reset_index(drop=True).astype(dict.fromkeys(each, object))


def disputed(studies: Any, labels: Any, likelier: Any) -> pd.Series:
    """By study, label and other type: the share that is doubted, where many are. Largest first."""
    cells = pd.DataFrame({"study": studies, "label": labels, "type": likelier})
    counts = cells.groupby(list(cells), observed=True).size().sort_values(ascending=False)
    shares = counts / counts.groupby(["study", "label"], observed=True).transform("sum")
    many = (counts >= FEWEST_DISPUTED) & (shares >= LEAST_DISPUTED)
    return shares[many & (shares.index.get_level_values("type") != UNLABELLED)]


def _some(findings: list[str]) -> str:
    more = f"; and {len(findings) - MOST_NAMED:,} more" if len(findings) > MOST_NAMED else ""
    return "; ".join(findings[:MOST_NAMED]) + more


def warnings_of(
    cells: Cells, notes: Notes, tables: Mapping[str, pd.DataFrame], set_aside: Collection[str]
) -> list[str]:
    """Each lacks its subject. `set_aside` are the studies whose labels the model did not use."""
    messages, typed = [], tables["route"]["aligned_by"].iloc[0] == "types"
    if len(set_aside) and typed:
        messages.append(
            f"sets aside the labels of {listed(set_aside)}, whose cells express alike under "
            "every label. Check that the labels belong to these cells."
        )
    elif len(set_aside):
        messages.append(
            "cannot predict the labels from expression, and aligns the batches without them. "
            "Check that the label column belongs to these cells."
        )
    elif len(cells.types) and not typed:
        messages.append(
            "needs two labels or more, and aligns the batches without the one there is."
        )
    pairs = tables["matched_labels"][["label", "type"]].drop_duplicates().to_numpy()
    if renamed := [f"{label!r} for {name!r}" for label, name in pairs if label != name]:
        messages.append(
            f"takes {_some(renamed)}, by expression. To keep two names apart, give each its own "
            "cell_type in the label table."
        )
    shares = disputed(studies_of(cells).array, cells.label_column, notes["likelier_label"])
    if moved := [f"{x:.0%} of {s}'s {label!r} for {to!r}" for (s, label, to), x in shares.items()]:
        messages.append(f"takes {_some(moved)}. To keep a label, lock it in the label table.")
    if len(found := tables["populations"]) and typed:
        batches = pd.Series(cells.expression.batches[notes["population"].notna()]).value_counts()
        messages.append(
            f"finds {counted(int(found['cells'].sum()), 'unlabelled cell')}, most of them in "
            f"{batches.index[0]!r}, to be of no labelled type. They stay apart as {UNKNOWN!r}, in "
            f"{counted(len(found), 'population')}. Read their markers, and name them in the label "
            "table."
        )
    return messages
