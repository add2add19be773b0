"""A summary of each mapped query, with its scores where it has labels of its own."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from sida.benchmark.calls import agreement
from sida.core.columns import label_column, strings
from sida.core.findings import Findings
from sida.labels.hierarchy import relabel, true_types
from sida.labels.table import fold, read_label_table
from sida.pipeline.store import load_element, load_obs


def summarise(mapped: str, column: str | None, cells: str, labels: str | None) -> dict[str, Any]:
    """`column` holds the query's own labels. They pass through the collection's label table."""
    name, obs = Path(mapped).stem, load_obs(mapped)
    called = obs["best_label"].to_numpy(dtype=str)
    row = {
        "query": name,
        "cells": len(called),
        "coverage": load_element(mapped, "uns/sida_map/coverage"),
        "unknown": (obs["predicted_label"] == "unknown").mean(),
        "confidence": obs["confidence"].mean(),
    }
    if not column:
        return row
    findings = Findings()
    table = read_label_table(Path(labels) if labels else None, findings)
    own = strings(table.apply(name, label_column(obs, column, mapped), findings))
    known = list(load_obs(cells)["cell_type"].cat.categories)
    spelling = {fold(label): label for label in known} | {label: label for label in known}
    own = np.array([spelling.get(label, spelling.get(fold(label), label)) for label in own])
    atlas, parents = load_obs(cells), json.loads(load_element(cells, "uns/parents"))
    together = np.r_[atlas["cell_type"].to_numpy(dtype=str), own]
    names = true_types(together, np.r_[atlas["batch"].cat.codes, np.full(len(own), -1)], parents)
    truth = relabel(own, names)
    new = ", ".join(sorted(set(truth) - set(map(names.get, known)) - {""}))
    return row | agreement(truth, relabel(called, names)) | {"types_not_in_reference": new}
