"""From each batch's labels to the types that all batches share, and each cell's among them."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy import sparse

from sida.core.cells import UNLABELLED, Cells
from sida.core.fit import Run
from sida.labels.spelling import is_cluster_number
from sida.model import training
from sida.model.annotation import confusion
from sida.model.annotation.groups import Groups, match_groups, random_batches
from sida.model.constants import FITTING
from sida.model.moments import Moments

PURE = 0.8
"""A label means one type alone if that type is this share of what it stands for."""


@dataclass(frozen=True, eq=False)
class CellTypes:
    groups: Groups
    posterior: confusion.Posterior
    taught: np.ndarray
    """The type that each cell taught the discriminant, or -1."""
    held_out: training.OutOfFold
    names: np.ndarray
    doubt: bool
    possible: np.ndarray
    candidates: np.ndarray
    """Groups × types: what else a label could hold, before and after the other batches' verdict."""
    kappa: float
    batch_names: np.ndarray
    set_aside: np.ndarray
    """The codes of the batches whose labels were not used."""

    @cached_property
    def shares(self) -> np.ndarray:
        return _shares(self.posterior.stands_for)

    def meaning(
        self, used: np.ndarray | slice = slice(None), stands_for: np.ndarray | None = None
    ) -> np.ndarray:
        """Groups × types, for those `used`: where a cell can be without its label being wrong.

        A label that names a type means that type. Any other means all that it stands for. The row
        of a population without a label is empty.
        """
        groups, held = self.groups, self.posterior.stands_for if stands_for is None else stands_for
        labels = groups.labels[used, None]
        named = (labels == self.names) & ~groups.own_names[used, None]
        literal = named.any(axis=1) & (groups.types[used] >= 0)
        meant = np.where(literal[:, None], named, groups.claims[used] | (held > 0))
        return meant & (labels != UNLABELLED)


def _shares(stands_for: np.ndarray) -> np.ndarray:
    """Groups × types: what each label stands for, noise aside."""
    return stands_for / (stands_for.sum(axis=1, keepdims=True) + confusion.TINY)


def _names(groups: Groups, shares: np.ndarray, batch_names: np.ndarray) -> np.ndarray:
    """Each type's label: one that means it alone, a word before a number, a common one."""
    exact = np.flatnonzero(groups.types >= 0)
    offers = pd.DataFrame({"type": groups.types[exact], "label": groups.labels[exact]})
    offers["batch"], offers["cells"] = (
        batch_names[groups.batches[exact]],
        groups.sizes[exact],
    )
    offers["batches"] = shares[exact, groups.types[exact]] >= PURE
    how = {"batches": "sum", "cells": "sum", "batch": "first"}
    offers = offers.groupby(["type", "label"]).agg(how).reset_index()
    offers["pure"] = offers["batches"] > 0
    offers["word"] = ~offers["label"].map(is_cluster_number).astype(bool)
    best = offers.sort_values(["pure", "word", "batches", "cells"], ascending=False)
    best = best.drop_duplicates("type").set_index("type")
    again = best.duplicated("label") & (best["label"] != UNLABELLED)
    names = best["label"].mask(again, best["label"] + " (" + best["batch"] + ")")
    return names.sort_index().to_numpy(dtype=str)


def kappa_within_batches(given: np.ndarray, guessed: np.ndarray, batch_codes: np.ndarray) -> float:
    """Cohen's κ, with chance taken in each batch: knowing the batch must earn nothing."""
    tables = np.zeros((2, batch_codes.max() + 1, max(given.max(), guessed.max()) + 1))
    for table, types in zip(tables, (given, guessed), strict=True):
        np.add.at(table, (batch_codes, types), 1)
    chance = (tables.prod(axis=0).sum(axis=1) / np.maximum(tables[0].sum(axis=1), 1)).sum()
    if (np.count_nonzero(tables[0], axis=1) < 2).all():  # sorted batches cannot be checked
        return float(np.ptp(given) > 0)
    return float(((given == guessed).sum() - chance) / (len(given) - chance))


def _corrected(groups: Groups, scores: np.ndarray, posterior: confusion.Posterior) -> np.ndarray:
    """The type that each cell teaches next. Within a lump the scores alone decide.

    The posterior's best would favour the larger type, and shrink the smaller with each round.
    """
    given = np.append(groups.types, -1)[groups.codes]
    held = (groups.claims | (posterior.stands_for > 0))[groups.codes]
    meant = (groups.codes >= 0) & held[np.arange(len(given)), posterior.given_label.argmax(axis=1)]
    types = np.where(meant, np.where(held, scores, -np.inf).argmax(axis=1), given)
    types[~meant & (posterior.given_label.max(axis=1) > FITTING.surely_wrong)] = -1
    while len(emptied := np.setdiff1d(given, np.append(types, -1))):
        types = np.where(np.isin(given, emptied), given, types)
    return types


def infer_types(
    cells: Cells,
    profiles: sparse.csr_matrix,
    points: np.ndarray,
    run: Run,
    doubt: bool = True,
    infer_depth: bool = True,
) -> CellTypes:
    batch_codes = cells.expression.batch_codes
    set_aside = random_batches(cells, profiles, run.seed) if doubt else np.zeros(0, dtype=int)
    cells = cells.with_labels(np.where(np.isin(batch_codes, set_aside), UNLABELLED, cells.labels))
    groups = match_groups(cells, profiles, points, run.seed, by_expression=doubt)
    types = np.append(groups.types, -1)[groups.codes]
    candidates = possible = groups.candidates() & (doubt and infer_depth)
    infer = partial(confusion.infer, groups.codes, batch_codes, groups.claims, run.seed)

    if doubt and len(set(groups.batches)) > 1:  # a batch teaches its own mistakes; others tell
        moments = Moments(profiles, groups.codes, run.seed)
        scores = training.scores_from_other_batches(
            moments, groups.types, batch_codes, groups.shifts, run.threads
        )
        posterior = infer(scores, candidates)
        candidates = possible & (posterior.stands_for > 0)
        types = _corrected(groups, scores, posterior)
    for last in (not doubt, True):
        moments = training.by_type_and_batch(profiles, types, batch_codes, run.seed)
        scores = (held := training.held_out(moments, types, run.threads)).scores
        posterior = infer(scores, candidates)
        corrected = _corrected(groups, scores, posterior)
        if last or (corrected != types).mean() < FITTING.least_change:
            break
        types = corrected
    if not doubt:
        posterior = confusion.believed(posterior, groups.codes, groups.claims)
    exact = (groups.codes >= 0) & (groups.types[groups.codes] >= 0)
    given = groups.types[groups.codes[exact]]
    kappa = kappa_within_batches(given, scores[exact].argmax(axis=1), batch_codes[exact])
    batches = cells.expression.batch_names
    names = _names(groups, _shares(posterior.stands_for), batches)
    return CellTypes(
        groups,
        posterior,
        types,
        held,
        names,
        doubt,
        possible,
        candidates,
        kappa,
        batches,
        set_aside,
    )
