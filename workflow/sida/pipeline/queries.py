"""A summary of each mapped query, with its scores where it has labels of its own."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from sida.core.columns import label_column, strings
from sida.core.findings import Findings
from sida.labels.hierarchy import collapse
from sida.labels.table import fold, read_label_table
from sida.mapping.scores import agreement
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
    parents = json.loads(load_element(cells, "uns/parents"))
    together = collapse(np.concatenate([own, called, known]), parents)
    truth, called, known_types = np.split(together, [len(own), 2 * len(own)])
    accuracy, macro_f1, _ = agreement(truth, called)
    new = ", ".join(sorted(set(truth) - set(known_types) - {""}))
    return row | {"accuracy": accuracy, "macro_f1": macro_f1, "types_not_in_reference": new}
