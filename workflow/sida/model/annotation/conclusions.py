"""What sida_plus tells its user: columns for each cell, a table of labels, and warnings."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sida.core.cells import UNLABELLED, Cells
from sida.core.columns import categorical
from sida.core.messages import counted, listed
from sida.labels.spelling import words
from sida.model.annotation.cell_types import CellTypes
from sida.model.annotation.confusion import Posterior
from sida.model.reference.classifier import UNKNOWN

DOUBT_BELOW = 0.5
SHOWN_SHARE = 0.05


class Judgements(NamedTuple):
    """For each cell."""

    types: np.ndarray
    """The likeliest, or -1."""
    confidence: np.ndarray
    trust: np.ndarray
    """The probability that its label is right."""

    @classmethod
    def empty(cls, count: int) -> "Judgements":
        return cls(np.full(count, -1, np.int16), *np.full((2, count), np.nan, np.float32))


def judgements(posterior: Posterior, groups: np.ndarray, meaning: np.ndarray) -> Judgements:
    proba, labelled = posterior.given_label, np.append(meaning.any(axis=1), False)[groups]
    types, trust = proba.argmax(axis=1), np.full(len(groups), np.nan, dtype=np.float32)
    trust[labelled] = np.einsum("ij,ij->i", proba[labelled], meaning[groups[labelled]])
    return Judgements(types, proba[np.arange(len(types)), types], trust)


def annotations(said: Judgements, names: Iterable[str] = ()) -> dict[str, Any]:
    shown, doubted = [*(str(n) or UNKNOWN for n in names), UNLABELLED], said.trust < DOUBT_BELOW
    return {
        "inferred_label": categorical(shown, said.types),
        "inferred_confidence": said.confidence,
        "doubted": doubted,
        "likelier_label": categorical(shown, np.where(doubted, said.types, -1)),
        "label_trust": said.trust,
    }


def label_types(cells: Cells, inferred: pd.Categorical) -> pd.DataFrame:
    """For each batch and label, the number and share of its cells that are of each type."""
    expression = cells.expression
    each = {
        "batch": categorical(expression.batch_names.tolist(), expression.batch_codes),
        "label": categorical([*cells.types.tolist(), UNLABELLED], cells.label_codes),
        "type": inferred,
    }
    table = pd.DataFrame(each).groupby(list(each), observed=True).size().reset_index(name="cells")
    table = table[table["type"] != UNLABELLED].astype(dict.fromkeys(each, object))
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


def warnings_of(found: CellTypes, said: Judgements) -> list[str]:
    groups, split, renamed = found.groups, [], dict[str, None]()
    for at in np.argsort(-found.posterior.stands_for.sum(axis=1).round(), kind="stable"):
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
    if count := int((found.names == UNLABELLED)[said.types].sum()):
        unnamed = groups.labels == UNLABELLED
        batches = listed(np.unique(found.batch_names[groups.batches[unnamed]]))
        messages.append(
            f"finds about {counted(count, 'unlabelled cell')} in "
            f"{batches} to be of no labelled type. They stay apart, as {UNKNOWN!r}."
        )
    return [f"sida_plus {message}" for message in messages]
