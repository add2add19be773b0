"""How well the finished embeddings mix, within the atlas's own types."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from sida.benchmark.truth import groups_batches
from sida.core.groups import rows_by_group
from sida.core.neighbours import mixed
from sida.methods.catalogue import cheats

MOST_CELLS = 1_500
"""Of one type and condition."""


def mixing(
    embeddings: Iterable[tuple[str, np.ndarray]], obs: pd.DataFrame, types: pd.Categorical
) -> pd.DataFrame:
    """By method and type, as the scoreboard's `mixing`: between batches, and between studies."""
    groups = obs.filter(["condition"]).assign(type=types)
    codes, rng = groups.groupby(list(groups), observed=True).ngroup(), np.random.default_rng(0)
    drawn = [(len(r), rng.permutation(r)[:MOST_CELLS]) for r in rows_by_group(codes.to_numpy())]
    sources = {"batches": obs["batch"]} | ({"studies": obs["study"]} if groups_batches(obs) else {})
    records = [
        (method, between, types[rows[0]], cells, mixed(points[rows], own.array.codes[rows]))
        for method, points in embeddings
        if method not in cheats()
        for between, own in sources.items()
        for cells, rows in drawn
    ]
    table = pd.DataFrame(records, columns=["method", "between", "cell_type", "cells", "value"])
    table = table.assign(value=table["value"] * table["cells"]).dropna()
    table = table.groupby(["method", "between", "cell_type"], as_index=False, sort=False).sum()
    return table.assign(value=table["value"] / table["cells"])
