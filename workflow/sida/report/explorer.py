"""The data of the report's interactive layout."""

import html
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sida.core.groups import capped_sample
from sida.methods.catalogue import title
from sida.report.figures import style

MOST_CELLS = 8_000
MOST_COLOURS = 60
"""A column with more values shows these commonest, and the rest as one."""


def _colouring(values: np.ndarray, every: np.ndarray, rows: np.ndarray) -> dict[str, Any]:
    colours, common = style.palette(every), pd.Series(values).value_counts().index[:MOST_COLOURS]
    names = sorted(common)
    return {
        # Plotly reads tags in its texts.
        "names": [html.escape(name or "unlabelled", quote=False) for name in [*names, "others"]],
        "colours": [*(colours.get(name, "#000000") for name in names), style.GREY],
        "codes": (pd.Index(names).get_indexer(values[rows]) % (len(names) + 1)).tolist(),
    }


def explorer(
    obs: pd.DataFrame,
    notes: Mapping[str, np.ndarray],
    layouts: Mapping[str, np.ndarray],
    first: str,
) -> dict[str, Any]:
    """A shuffled sample that keeps rare types whole. `first` is the method to open with."""
    rng, labels = np.random.default_rng(0), obs["cell_type"].to_numpy(dtype=str)
    rows = rng.permutation(capped_sample(obs["label"].cat.codes.to_numpy(), MOST_CELLS, rng))
    columns = {"Given label": (obs["label"].to_numpy(dtype=str), labels)}
    if any(inferred := notes.get("inferred_label", ())):
        columns["Inferred label"] = np.asarray(inferred), labels
    for name in obs.filter(["batch", "condition"]):
        columns[name.capitalize()] = (obs[name].to_numpy(dtype=str),) * 2
    return {
        "ids": [html.escape(name, quote=False) for name in obs.index[rows]],
        "layouts": [
            {"name": title(name), "xy": layouts[name][rows].T.astype(float).round(2).tolist()}
            for name in sorted(layouts, key=lambda name: name != first)
        ],
        "colourings": [{"name": n, **_colouring(*pair, rows)} for n, pair in columns.items()],
    }
