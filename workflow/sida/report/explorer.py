"""The data of the report's interactive layout."""

import html
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sida.core.columns import as_text
from sida.core.groups import capped_sample
from sida.methods.catalogue import leading, title
from sida.report.colours import palette
from sida.report.types import Types

MOST_CELLS = 8_000


def _plain(text: str) -> str:
    """Plotly reads tags in its texts."""
    return html.escape(text or "none", quote=False)


def _colouring(kind: str, drawn: pd.Series, colours: Mapping[str, str]) -> dict[str, Any]:
    present = set(drawn)
    names = [name for name in colours if name in present]
    return {
        "name": kind,
        "names": [*map(_plain, names)],
        "colours": [colours[name] for name in names],
        "codes": pd.Index(names).get_indexer(drawn).tolist(),
    }


def explorer(obs: pd.DataFrame, types: Types, layouts: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """A shuffled sample that keeps rare types whole. The first colouring is by type."""
    rng, cells = np.random.default_rng(0), types.cells
    rows = rng.permutation(capped_sample(cells["type"].array.codes, MOST_CELLS, rng))
    columns = {name.capitalize(): obs[name] for name in obs.filter(["study", "batch", "condition"])}
    if (cells["label"] != "").any():
        columns = {"Given label": cells["label"], **columns}
    if cells["doubted"].any():
        columns["Doubted"] = pd.Series(as_text(np.where(cells["doubted"], "doubted", "")))
    by_type = _colouring("Type", cells["type"].iloc[rows], types.palette)
    shown, sizes = (
        [*filter(set(cells["type"].iloc[rows]).__contains__, types.palette)],
        types.counts,
    )
    return {
        "ids": [*map(_plain, obs.index[rows])],
        "layouts": [
            {"name": title(name), "xy": layouts[name][rows].T.astype(float).round(2).tolist()}
            for name in sorted(layouts, key=lambda name: name != leading(layouts))
        ],
        "colourings": [by_type]
        + [_colouring(k, own.iloc[rows], palette(own.unique())) for k, own in columns.items()],
        "branches": [
            {
                "name": name,
                "depth": len(line) - 1,
                "cells": int(sizes.loc[name].sum()),
                "codes": [
                    at for at, own in enumerate(shown) if name in types.lineages.get(own, ())
                ],
            }
            for name, line in types.lineages.items()
        ],
    }
