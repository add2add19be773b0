"""Marker genes: those that set some cells apart from their rivals, in every study alike.

A gene's lead is √(a + FLOOR) − √(b + FLOOR), where a and b are its mean log expression on the two
sides. The root asks for a change that is large beside the gene's level. So a gene that one side
alone expresses beats one that every cell has plenty of, such as a ribosomal protein's.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from sida.core import blocks
from sida.core.groups import capped_sample, pair_codes, sum_by_group
from sida.core.measured import Measured
from sida.preprocess import log_normalise

FLOOR = 0.05
"""It keeps a gene that few cells express from leading on a small difference."""
HALF_WEIGHT = 10
"""A study counts half if the smaller side has this many cells in it."""
NOISE = 2.0
"""Among n cells, chance gives few genes a lead of more than this over √n, whatever their level."""
CELLS, FEWEST_CELLS, MOST_STUDIES = 30_000, 3, 20
COLUMNS = ["marker_of", "rank", "gene", "score", "share", "share_in_siblings", "studies"]


class Sums(NamedTuple):
    """Of some cells. Both are studies × genes."""

    cells: np.ndarray
    """Those that measured the gene."""
    logged: np.ndarray

    @classmethod
    def of(
        cls, logged: sparse.csr_matrix, own: np.ndarray, studies: np.ndarray, known: Measured | None
    ) -> "Sums":
        count = studies.max() + 1
        sums = sum_by_group(logged[own], studies[own], count).toarray()
        if known:
            return cls(known.cells(studies, count, own).astype(np.float32), sums)
        return cls(np.bincount(studies, own)[:, None] * np.ones_like(sums), sums)

    def without(self, part: "Sums") -> "Sums":
        return Sums(self.cells - part.cells, (self.logged - part.logged).clip(0))

    def pooled(self) -> "Sums":
        return Sums(*(each.sum(axis=0) for each in self))

    @property
    def mean(self) -> np.ndarray:
        return self.logged / np.where(self.cells > 0, self.cells, np.nan)


def _lead(own: np.ndarray, rival: np.ndarray) -> np.ndarray:
    return np.sqrt(own + FLOOR) - np.sqrt(rival + FLOOR)


def _score(own: Sums, rival: Sums) -> np.ndarray:
    """The studies' mean lead less half its spread, or the lead over all cells if that is smaller.

    So neither one study nor a difference between studies makes a marker. The studies that did not
    measure a gene have no say, but leave its lead less sure. It is NaN where none could tell.
    """
    overall, fewer = (
        _lead(own.pooled().mean, rival.pooled().mean),
        np.minimum(own.cells, rival.cells),
    )
    fewer[fewer < FEWEST_CELLS] = 0
    if not (both := fewer.any(axis=1)).any():
        return overall
    weights = fewer[both] / (fewer[both] + HALF_WEIGHT)
    leads = np.nan_to_num(_lead(*(Sums(*(a[both] for a in side)).mean for side in (own, rival))))
    total = np.where(weights.any(axis=0), weights.sum(axis=0), np.nan)
    mean = (weights * leads).sum(axis=0) / total
    spread = np.sqrt((weights * (leads - mean) ** 2).sum(axis=0) / total)
    compared = fewer.sum(axis=0)
    return np.minimum((mean - spread / 2) * np.sqrt(compared / compared.max()), overall)


def _best(
    scores: Sequence[np.ndarray], most: int, above: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    least = np.min(scores, axis=0)
    columns = np.argsort(-least, kind="stable")[: min(most, (least > above).sum())]
    return columns, least[columns]


def leading(
    logged: sparse.csr_matrix,
    own: np.ndarray,
    rivals: Sequence[np.ndarray],
    studies: np.ndarray | None = None,
    measured: Measured | None = None,
    most: int = 20,
    usual: np.ndarray | float = 0.0,
) -> np.ndarray:
    """The columns that are raised in the `own` cells against each of the `rivals`, best first.

    Cells are masks of the rows, and `studies` their codes. Without rivals, they are compared with
    each gene's `usual` mean.
    """
    studies = np.zeros(len(own), dtype=int) if studies is None else studies
    inside, *others = (Sums.of(logged, cells, studies, measured) for cells in (own, *rivals))
    scores = [_score(inside, other) for other in others]
    return _best(scores or [_lead(inside.pooled().mean, np.asarray(usual))], most)[0]


class Markers(NamedTuple):
    table: pd.DataFrame
    """A row for each type and marker, with `COLUMNS`."""
    means: pd.DataFrame
    """Types × markers: the mean log expression, or NaN where no cell measured the gene."""
    shares: pd.DataFrame
    """The same for the share of cells that express it."""


def of_types(
    matrix: blocks.Matrix,
    measured: Measured,
    types: np.ndarray,
    lineages: Mapping[str, Sequence[str]],
    studies: np.ndarray,
    most: int = 10,
) -> Markers:
    """The markers of each type of a tree, against its siblings and against all other cells.

    `lineages` has each type, then its parent, and so on. A type holds the cells of those below it,
    which must share its markers. An only child has its parent's siblings. A cell of no such type
    takes no part. `matrix` is on a linear scale, and `studies` are codes; those past the largest
    are taken for one.
    """
    names, rng = list(lineages), np.random.default_rng(0)
    rows = np.flatnonzero((codes := pd.Index(names).get_indexer(types)) >= 0)
    by_size = np.argsort(np.argsort(-np.bincount(studies), kind="stable"))
    studies = np.minimum(by_size, MOST_STUDIES)[studies]
    rows = rows[capped_sample(pair_codes(codes[rows], studies[rows]), CELLS, rng)]
    logged, codes, studies = log_normalise(blocks.take(matrix, rows)), codes[rows], studies[rows]
    measured = measured._replace(codes=measured.codes[rows])

    @cache
    def under(name: str | None) -> np.ndarray:
        return np.array([name in (*line, None) for line in lineages.values()], dtype=bool)[codes]

    def sums(name: str | None) -> Sums:
        return Sums.of(logged, under(name), studies, measured)

    found, family_sums = {}, cache(sums)
    totals = cache(lambda name: sums(name).pooled())
    for name, line in lineages.items():
        wider = (up for up in (*line, None) if (under(up) & ~under(name)).sum() >= FEWEST_CELLS)
        if under(name).sum() >= FEWEST_CELLS and (family := next(wider, "")) != "":
            own = sums(name)
            rivals = [family_sums(up).without(own) for up in dict.fromkeys([family, None])]
            each = [_score(own, rival) for rival in rivals]
            below = (n for n, above in lineages.items() if name in above[1:2])
            children = [totals(n) for n in below if under(n).sum() >= FEWEST_CELLS]
            if len(children) > 1:  # they must agree, as the studies must
                parts = Sums(*map(np.array, zip(*children, strict=True)))
                beside = (np.broadcast_to(a, parts.cells.shape) for a in rivals[0].pooled())
                each.append(_score(parts, Sums(*beside)))
            siblings = under(family) & ~under(name)
            chance = NOISE * np.sqrt(1 / under(name).sum() + 1 / siblings.sum())
            best, scores = _best(each, most, chance)
            compared = (np.minimum(own.cells, rivals[0].cells)[:, best] >= FEWEST_CELLS).sum(axis=0)
            found[name] = best, scores, compared, siblings

    columns = np.unique([gene for best, *_ in found.values() for gene in best]).astype(int)
    logged, measured = logged[:, columns], measured._replace(table=measured.table.iloc[columns])
    genes, detected, records = measured.table.index, logged.sign(), []

    def level(values: sparse.csr_matrix, cells: np.ndarray) -> np.ndarray:
        return Sums.of(values, cells, np.zeros_like(codes), measured).mean[0]

    means, shares = (
        pd.DataFrame([level(values, under(name)) for name in found], list(found), genes)
        for values in (logged, detected)
    )
    for name, (best, scores, compared, siblings) in found.items():
        at = np.searchsorted(columns, best)
        facts = (
            genes[at],
            scores,
            shares.loc[name].iloc[at],
            level(detected, siblings)[at],
            compared,
        )
        records += [(name, rank, *row) for rank, row in enumerate(zip(*facts, strict=True), 1)]
    return Markers(pd.DataFrame(records, columns=COLUMNS), means, shares)
