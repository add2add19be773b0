"""Scoring the labels given to left-out batches."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, f1_score

from sida.core.cells import UNLABELLED, Cells
from sida.labels.hierarchy import collapse
from sida.mapping.folds import Fold

COLUMNS = ["query", "target", "accuracy", "macro_f1", "cells"]


@dataclass(frozen=True)
class Prediction:
    fold: Fold
    target: str
    """Empty where the query was mapped directly."""
    labels: np.ndarray


def agreement(truth: np.ndarray, called: np.ndarray) -> tuple[float, float, int]:
    """Accuracy, macro F1 and count of the labelled cells, even of types the reference lacks."""
    truth, called = truth[truth != UNLABELLED], called[truth != UNLABELLED]
    if not len(truth):
        return np.nan, np.nan, 0
    macro_f1 = f1_score(truth, called, labels=np.unique(truth), average="macro")
    return accuracy_score(truth, called), macro_f1, len(truth)


def score(cells: Cells, predictions: Iterable[Prediction]) -> pd.DataFrame:
    """Calls are collapsed as the true labels are, so "CD4 T" is right for a query's "T"."""
    records = []
    for prediction in predictions:
        together = collapse(np.concatenate([cells.labels, prediction.labels]), cells.parents)
        truth, called = together[: len(cells)][prediction.fold.rows], together[len(cells) :]
        records.append((prediction.fold.query, prediction.target, *agreement(truth, called)))
    return pd.DataFrame(records, columns=COLUMNS)
