"""Training, validation and test rows at each level of confounding."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from sida.classification.confounding import TOLERANCE, choose_blocks, mutual_information
from sida.classification.levels import FULL
from sida.core.cells import UNLABELLED, Cells
from sida.core.errors import InputError
from sida.core.files import atomic
from sida.labels.hierarchy import collapse

PARTS = ("train", "validation", "test")


@dataclass(frozen=True, eq=False)
class Split:
    name: str
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    requested: float | None
    """Bits of mutual information asked for; None for the whole training set."""
    reached: float
    """Bits of mutual information between type and batch among the training cells."""
    note: str = ""

    @property
    def rows(self) -> np.ndarray:
        """Training, validation and test rows, in that order."""
        return np.concatenate([self.train, self.validation, self.test])


def _labelled_rows(cells: Cells, names: Sequence[str], role: str) -> np.ndarray:
    batches, known = cells.expression.batches, cells.label_codes >= 0
    for name in names:
        if name not in cells.expression.batch_names:
            choices = ", ".join(cells.expression.batch_names)
            raise InputError(f"There is no {role} batch {name!r}. Choose from: {choices}.")
        if not known[batches == name].any():
            raise InputError(f"The {role} batch {name!r} has no labels to score. Choose another.")
    return np.flatnonzero(known & np.isin(batches, list(names)))


def training_labels(cells: Cells, test: np.ndarray) -> np.ndarray:
    """Labels collapsed as the cells outside `test` demand; the test cells have none."""
    labels = cells.labels.copy()
    labels[test] = UNLABELLED
    return collapse(labels, cells.parents)


def make_split(
    cells: Cells,
    test_batches: Sequence[str],
    validation_batches: Sequence[str] = (),
    name: str = FULL,
    bits: float | None = None,
) -> Split:
    """Hold the batches out, and cut the rest down to `bits` of mutual information, if given.

    Unlabelled cells are in no split.
    """
    if not len(test_batches):
        raise InputError("No test batch is given. Name at least one batch to hold out.")
    if both := sorted(set(test_batches) & set(validation_batches)):
        raise InputError(f"Batch {both[0]!r} is for both test and validation. Give it one role.")
    test = _labelled_rows(cells, test_batches, "test")
    validation = _labelled_rows(cells, validation_batches, "validation")
    pool = np.setdiff1d(np.flatnonzero(cells.label_codes >= 0), np.concatenate([test, validation]))
    type_names, types = np.unique(training_labels(cells, test)[pool], return_inverse=True)
    batch_names, batches = np.unique(cells.expression.batches[pool], return_inverse=True)
    if len(type_names) < 2:
        raise InputError(
            f"The batches left for training hold {len(type_names)} cell types, and a classifier "
            "needs two. Hold out fewer batches."
        )
    table = np.zeros((len(type_names), len(batch_names)), dtype=np.int64)
    np.add.at(table, (types, batches), 1)

    rng = np.random.default_rng(list(name.encode()))
    keep = table > 0 if bits is None else choose_blocks(table, bits, rng)
    reached, note = mutual_information(table * keep), ""
    if bits is not None and abs(reached - bits) > TOLERANCE:
        note = (
            f"{bits:g} bits could not be reached by removing blocks from {table.shape[0]} "
            f"types in {table.shape[1]} batches; the nearest found was {reached:.3f}."
        )
    return Split(name, pool[keep[types, batches]], validation, test, bits, reached, note)


def save_split(split: Split, path: str | Path) -> None:
    facts = asdict(split)
    rows = {part: facts.pop(part) for part in PARTS}
    with atomic(path) as scratch:
        np.savez(scratch, facts=json.dumps(facts), **rows)


def load_split(path: str | Path) -> Split:
    with np.load(path) as saved:
        return Split(**json.loads(saved["facts"].item()), **{part: saved[part] for part in PARTS})
