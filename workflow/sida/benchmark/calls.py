"""Scoring the labels that held-out cells were given."""

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

from sida.core.cells import UNLABELLED


def agreement(truth: np.ndarray, calls: np.ndarray) -> dict[str, float]:
    """Over the labelled cells, even those of types that the reference lacks."""
    truth, calls = truth[truth != UNLABELLED], calls[truth != UNLABELLED]
    if not len(truth):
        return {"accuracy": np.nan, "macro_f1": np.nan}
    macro_f1 = f1_score(truth, calls, labels=np.unique(truth), average="macro")
    return {"accuracy": accuracy_score(truth, calls), "macro_f1": macro_f1}
