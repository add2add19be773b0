"""What sida_plus tells its user: columns for each cell, a table of labels, and warnings."""

import numpy as np
import pandas as pd

from sida.core.cells import UNLABELLED, Cells
from sida.core.messages import counted, listed
from sida.labels.spelling import words
from sida.model.annotation.cell_types import CellTypes
from sida.model.reference.classifier import UNKNOWN

DOUBT_BELOW = 0.5
SHOWN_SHARE = 0.05


def annotations(cells: Cells, found: CellTypes | None) -> dict[str, np.ndarray]:
    inferred, (trust, confidence) = (
        np.full(len(cells), UNLABELLED),
        np.full((2, len(cells)), np.nan),
    )
    if found:
        proba = found.posterior.given_label
        inferred = np.where(found.names == UNLABELLED, UNKNOWN, found.names)[proba.argmax(axis=1)]
        confidence, labelled = (
            proba.max(axis=1),
            np.append(found.groups.labels, UNLABELLED)[found.groups.codes] != UNLABELLED,
        )
        trust[labelled] = (proba * found.meaning[found.groups.codes]).sum(axis=1)[labelled]
    return {
        "inferred_label": inferred,
        "inferred_confidence": confidence.astype(np.float32),
        "doubted": trust < DOUBT_BELOW,
        "likelier_label": np.where(trust < DOUBT_BELOW, inferred, UNLABELLED),
        "label_trust": trust.astype(np.float32),
    }


def label_types(cells: Cells, inferred: np.ndarray) -> pd.DataFrame:
    """For each batch and label, the number and share of its cells that are of each type."""
    each = pd.DataFrame(
        {"batch": cells.expression.batches, "label": cells.labels, "type": inferred}
    )
    table = each[inferred != UNLABELLED].groupby(list(each)).size().reset_index(name="cells")
    table["share"] = table["cells"] / table.groupby(["batch", "label"])["cells"].transform("sum")
    order = table.sort_values(["batch", "label", "cells"], ascending=[True, True, False])
    return order.reset_index(drop=True).astype(dict.fromkeys(each, object))


def describe(names: np.ndarray, shares: np.ndarray) -> str:
    """Such as "60% 'CD8 T', 40% 'NK'"."""
    shown = [at for at in np.argsort(-shares, kind="stable") if shares[at] >= SHOWN_SHARE]
    return ", ".join(f"{shares[at]:.0%} {str(names[at])!r}" for at in shown)


def _some(findings: list[str], most: int = 5) -> str:
    more = f"; and {len(findings) - most:,} more" if len(findings) > most else ""
    return "; ".join(findings[:most]) + more


def warnings_of(found: CellTypes) -> list[str]:
    groups, split, renamed = found.groups, [], dict[str, None]()
    for at in np.argsort(-groups.sizes, kind="stable"):
        label, shares = str(groups.labels[at]), found.shares[at]
        if label == UNLABELLED or groups.types[at] < 0:
            continue
        if (shares >= SHOWN_SHARE).sum() > 1:
            batch = found.batch_names[groups.batches[at]]
            split.append(f"{batch}'s {label!r} for {describe(found.names, shares)}")
        elif words(name := str(found.names[shares.argmax()])) != words(label):
            renamed[f"{label!r} for {name!r}"] = None
    messages = []
    if len(found.set_aside):
        messages.append(
            f"sets aside the labels of {listed(found.batch_names[found.set_aside])}, whose cells "
            "express alike under every label. Check that the labels belong to these cells."
        )
    if renamed:
        messages.append(
            f"takes {_some([*renamed])}. To keep two names apart, list both in a label table."
        )
    if split:
        messages.append(
            f"finds labels to stand for several types: {_some(split)}. If that is wrong, set "
            "infer_depth to false."
        )
    if (unnamed := groups.labels == UNLABELLED).any():
        batches = listed(np.unique(found.batch_names[groups.batches[unnamed]]))
        messages.append(
            f"finds about {counted(int(groups.sizes[unnamed].sum()), 'unlabelled cell')} in "
            f"{batches} to be of no labelled type. They stay apart, as {UNKNOWN!r}."
        )
    return [f"sida_plus {message}" for message in messages]
