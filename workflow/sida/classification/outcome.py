"""The result of one classifier on one split with one seed, and the file of its repeats."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sida.classification.task import Prediction
from sida.core.files import atomic


@dataclass(frozen=True, eq=False)
class Outcome:
    method: str
    split: str
    seed: int
    prediction: Prediction


def save_outcomes(repeats: Sequence[Outcome], path: str | Path) -> None:
    """Every repeat's labels, and the first one's representation of training, then test cells."""
    facts = json.dumps([[o.method, o.split, o.seed, o.prediction.chosen] for o in repeats])
    arrays = {"labels": np.stack([o.prediction.labels.astype(str) for o in repeats])}
    if (representation := repeats[0].prediction.representation) is not None:
        arrays["embedding"] = representation
    with atomic(path) as scratch:
        np.savez(scratch, allow_pickle=False, facts=facts, **arrays)


def load_outcomes(path: str | Path) -> list[Outcome]:
    """Without the representation, which a table does not need."""
    with np.load(path) as saved:
        repeats = zip(json.loads(saved["facts"].item()), saved["labels"], strict=True)
        return [
            Outcome(method, split, seed, Prediction(labels, chosen=chosen))
            for (method, split, seed, chosen), labels in repeats
        ]
