"""The only code that hides or changes a label. It runs before any method is called."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sida.benchmark import mistakes
from sida.benchmark.confounding import TOLERANCE, choose_blocks, mutual_information
from sida.benchmark.truth import Truth
from sida.core.cells import UNLABELLED, Cells, Expression
from sida.core.errors import InputError
from sida.core.groups import pair_codes
from sida.core.sampling import stratified_sample
from sida.labels.hierarchy import relabel, true_labels
from sida.labels.tree import studies_of

HIDDEN_SHARE = 0.5
SHUFFLED_SHARE = 0.2
CELLS_PER_BATCH = 1_000

Batches = str | int | Sequence[str]
"""`all`, a number N for the N largest, or names."""


@dataclass(frozen=True, eq=False)
class Holdout:
    """What a method may see. The truth is not in it: a scorer takes that from the whole cells."""

    name: str
    cells: Cells
    """Every cell, with the labels of the scored ones withheld or spoiled."""
    scored: np.ndarray
    """For each cell, whether it is scored."""
    seed: int = 0
    train: np.ndarray | None = None
    """The rows to fit on, if not all."""
    validation: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=int))
    facts: Mapping[str, Any] = field(default_factory=dict)
    """What the result tables say of it."""

    @cached_property
    def given(self) -> Cells:
        """The cells to fit on. Genes and components are chosen among them alone."""
        return self.cells if self.train is None else self.cells.subset(self.train)

    @cached_property
    def test(self) -> Expression:
        return self.cells.subset(self.scored).expression


Changed = tuple[np.ndarray, np.ndarray]
"""Each cell's new label, and whether it is scored."""


def _drawn(cells: Cells, rng: np.random.Generator, share: float) -> np.ndarray:
    return (cells.labels != UNLABELLED) & (rng.random(len(cells)) < share)


def _hidden(truth: Cells, rng: np.random.Generator) -> Changed:
    hidden = _drawn(truth, rng, HIDDEN_SHARE)
    return np.where(hidden, UNLABELLED, truth.labels), hidden


def _subtype(truth: Cells, rng: np.random.Generator) -> Changed:
    labels = relabel(truth.labels, mistakes.coarser_types(truth))
    return labels, labels != truth.labels


def _noisy(truth: Cells, rng: np.random.Generator) -> Changed:
    _hidden(truth, rng)  # or the shuffled cells would all be among the hidden ones
    labels, shuffled = truth.labels.copy(), _drawn(truth, rng, SHUFFLED_SHARE)
    labels[shuffled] = rng.permutation(labels[shuffled])
    return labels, shuffled


def _lumped(truth: Cells, rng: np.random.Generator) -> Changed:
    labels = truth.labels.copy()
    for batch, small, large in mistakes.lumps(truth):
        labels[(truth.expression.batches == batch) & (truth.labels == small)] = large
    return labels, labels != truth.labels


def _unmatched(truth: Cells, rng: np.random.Generator) -> Changed:
    """Half of the labels, as cluster numbers that say nothing of other studies'."""
    hidden = _hidden(truth, rng)[1]
    groups = pair_codes(pd.factorize(studies_of(truth), sort=True)[0], truth.label_codes + 1)
    numbers = np.char.add("cluster ", rng.permutation(groups.max() + 1).astype(str))[groups]
    return np.where(hidden | (truth.label_codes < 0), UNLABELLED, numbers), hidden


def _halved(truth: Cells, rng: np.random.Generator) -> Changed:
    upper = mistakes.upper_halves(truth, rng)
    return np.where(upper, np.char.add(truth.labels, " (upper half)"), truth.labels), upper


SPOILED: dict[str, Callable[[Cells, np.random.Generator], Changed]] = {
    "hidden": _hidden,
    "subtype": _subtype,
    "noisy": _noisy,
    "lumped": _lumped,
    "unmatched": _unmatched,
    "halved": _halved,
}
"""The scoreboard's holdouts. Each is made from cells that bear their true labels."""


def spoiled(cells: Cells, seed: int, unlabelled: bool = False) -> Iterator[Holdout]:
    """With `unlabelled`, one more follows that has no label at all."""
    truth = cells.with_labels(Truth(cells).labels)
    for name, change in SPOILED.items():
        labels, scored = change(truth, np.random.default_rng(seed))
        yield Holdout(name, Cells(cells.expression, labels, tissue=cells.tissue), scored, seed)
    if unlabelled:
        yield Holdout("unlabelled", cells.without_labels(), cells.label_codes >= 0, seed)


def sample_rows(cells: Cells, size: int | None) -> np.ndarray | None:
    """About `size` cells by type, or None for all. They are of few batches, so each has many."""
    if not size or len(cells) <= size:
        return None
    expression, design = cells.expression, cells.expression.design
    batches = pd.DataFrame(
        {"batch": expression.batch_codes, "condition": design.cell_conditions if design else 0}
    )
    sizes = batches.value_counts().rename("cells").reset_index()
    in_turn = (
        sizes["batch"]
        .iloc[np.argsort(sizes.groupby("condition").cumcount(), kind="stable")]
        .unique()
    )
    enough = np.searchsorted(np.cumsum(np.bincount(expression.batch_codes)[in_turn]), size) + 1
    rows = np.flatnonzero(
        np.isin(expression.batch_codes, in_turn[: max(enough, size // CELLS_PER_BATCH)])
    )
    return rows[stratified_sample(cells.labels[rows], size)]


def on_scoreboard(
    cells: Cells,
    seed: int,
    unlabelled: bool = False,
    supervised: bool = True,
    sample: int | None = None,
    given: bool = False,
) -> Iterator[Holdout]:
    """What one job fits. On a sample, or with `given`, the last has the labels as given."""
    rows = sample_rows(cells, sample)
    cells = cells if rows is None else cells.subset(rows)
    if supervised:
        yield from spoiled(cells, seed, unlabelled)
    if given or rows is not None:
        yield as_given(cells, seed)


def as_given(cells: Cells, seed: int) -> Holdout:
    return Holdout("given", cells, np.zeros(len(cells), dtype=bool), seed)


def labelled(cells: Cells, seed: int) -> Holdout:
    """All labelled cells, for a classifier whose genes are then ranked."""
    if len(set(true_labels(cells)) - {UNLABELLED}) < 2:
        raise InputError("Key genes need two cell types or more. Check the label column.")
    return replace(as_given(cells, seed), train=np.flatnonzero(cells.label_codes >= 0))


def _withheld(cells: Cells, rows: np.ndarray) -> Cells:
    return cells.with_labels(np.where(rows, UNLABELLED, cells.labels))


def chosen_batches(cells: Cells, setting: Batches, key: str) -> list[str]:
    """The batches that the config's `key` means, largest first."""
    names, sizes = np.unique(cells.expression.batches, return_counts=True)
    by_size = names[np.argsort(-sizes, kind="stable")].tolist()
    if isinstance(setting, str | int):
        return by_size[:setting] if isinstance(setting, int) else by_size
    if unknown := [name for name in setting if name not in by_size]:
        raise InputError(
            f"The config's {key} names {unknown[0]!r}, which is not a batch. "
            f"The batches are: {', '.join(names)}."
        )
    return [name for name in by_size if name in setting]


def for_mapping(cells: Cells, size: int) -> Cells:
    """About `size` cells, with every batch and the order of their sizes. No label is looked at."""
    if len(cells) <= size:
        return cells
    return cells.subset(stratified_sample(cells.expression.batch_codes, size))


def folds(cells: Cells, seed: int, queries: Batches) -> Iterator[Holdout]:
    """Leave out each query batch that has labels to score and leaves two types to learn."""
    for query in chosen_batches(cells, queries, "mapping.queries"):
        rows = cells.expression.batches == query
        rest = _withheld(cells, rows)
        if len(rest.types) > 1 and (cells.labels[rows] != UNLABELLED).any():
            yield Holdout(query, rest, rows, seed, np.flatnonzero(~rows))
        else:
            print(f"{query} is not mapped: it has no labels, or the other batches under two types.")


def _labelled_in(cells: Cells, names: Sequence[str], role: str) -> np.ndarray:
    batches, known = cells.expression.batches, cells.label_codes >= 0
    for name in chosen_batches(cells, names, f"classification.{role}"):
        if not known[batches == name].any():
            raise InputError(f"The {role} batch {name!r} has no labels to score. Choose another.")
    return known & np.isin(batches, list(names))


def split(
    cells: Cells,
    test: int | Sequence[str],
    validation: Sequence[str] = (),
    name: str = "full",
    bits: float | None = None,
) -> Holdout:
    """Hold batches out, and cut the rest to `bits` of mutual information between type and batch.

    Unlabelled cells take no part. The depth of the labels follows the cells outside `test`.
    """
    if isinstance(test, int):
        test = [b for b in chosen_batches(cells, "all", "") if b not in validation][:test]
    if not len(test):
        raise InputError("No test batch is given. Name at least one batch to hold out.")
    if both := sorted(set(test) & set(validation)):
        raise InputError(f"Batch {both[0]!r} is for both test and validation. Give it one role.")
    tested, held = _labelled_in(cells, test, "test"), _labelled_in(cells, validation, "validation")
    rest = cells.with_labels(true_labels(_withheld(cells, tested)))
    pool = np.flatnonzero((rest.label_codes >= 0) & ~held)
    types, batches = (
        np.unique(column[pool], return_inverse=True)[1]
        for column in (rest.labels, rest.expression.batches)
    )
    if len(set(types)) < 2:
        raise InputError(
            f"The batches left for training hold {len(set(types))} cell types, and a classifier "
            "needs two. Hold out fewer batches."
        )
    table, rng = pd.crosstab(types, batches).to_numpy(), np.random.default_rng(list(name.encode()))
    keep = table > 0 if bits is None else choose_blocks(table, bits, rng)
    reached, note = mutual_information(table * keep), ""
    if bits is not None and abs(reached - bits) > TOLERANCE:
        note = (
            f"{bits:g} bits could not be reached by removing blocks from {table.shape[0]} "
            f"types in {table.shape[1]} batches; the nearest found was {reached:.3f}."
        )
    facts = {"reached": reached, "requested": np.nan if bits is None else bits, "note": note}
    return Holdout(name, rest, tested, 0, pool[keep[types, batches]], np.flatnonzero(held), facts)


def pooled(holdout: Holdout) -> Holdout:
    """A split's training, validation and test cells, in that order and unlabelled, for aligners."""
    assert holdout.train is not None
    rows = np.concatenate([holdout.train, holdout.validation, np.flatnonzero(holdout.scored)])
    return Holdout(holdout.name, holdout.cells.without_labels(), holdout.scored, train=rows)


def holdouts(cells: Cells, kind: str, seed: int = 0, **options: Any) -> Iterator[Holdout]:
    """The holdouts that one job fits a method on, one at a time."""
    if kind == "split":
        repeats = range(options.pop("repeats"))
        made = split(cells, **options)
        return (replace(made, seed=repeat) for repeat in repeats)
    if kind == "pooled":
        return iter([pooled(split(cells, **options))])
    if kind in ("given", "labelled"):
        return iter([(as_given if kind == "given" else labelled)(cells, seed)])
    if kind == "scoreboard":
        return on_scoreboard(cells, seed, **options)
    return folds(for_mapping(cells, options["sample"]), seed, options["queries"])
