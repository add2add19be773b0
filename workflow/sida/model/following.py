"""Placing every cell of a large input by what was fitted on a sample of it.

One pass over the matrix gives each cell its coordinates and scores. Each batch's confusion of
types and its moves are then estimated from all its cells, and not from the sample's few.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from sida.core import blocks
from sida.core.cells import Cells
from sida.core.fit import Run
from sida.core.parallel import each
from sida.model.alignment import Members
from sida.model.annotation import confusion
from sida.model.annotation.cell_types import CellTypes
from sida.model.annotation.conclusions import Judgements, judgements
from sida.model.axes import Projection
from sida.model.constants import APPLYING, FITTING
from sida.model.coordinates import TypeAxes
from sida.model.discriminant import Discriminant
from sida.model.features import profiles
from sida.model.sampling import are_thin, waves
from sida.preprocess import log_normalise

LOWEST_SCORE = -6e4
"""Scores are kept in half precision."""


@dataclass(frozen=True, eq=False)
class BlockReader:
    """All that a worker needs to know of the fit."""

    variable: np.ndarray
    projection: Projection
    discriminant: Discriminant | None = None
    type_axes: TypeAxes | None = None

    def points(self, block: sparse.csr_matrix, batch_codes: np.ndarray) -> np.ndarray:
        return self.projection(log_normalise(block, self.variable), batch_codes)

    def __call__(
        self, block: sparse.csr_matrix, batch_codes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The unaligned embedding, and the types' scores."""
        assert self.discriminant
        logged = log_normalise(block, self.variable)
        points = self.projection(logged, batch_codes)
        scores, products = self.discriminant.read(profiles(logged), APPLYING.scale_precision)
        if self.type_axes:
            points = np.hstack([points, self.type_axes(products)])
        return points, _halved(scores)


def _halved(scores: np.ndarray) -> np.ndarray:
    return np.maximum(scores, LOWEST_SCORE).astype(np.float16)


def _group_codes(cells: Cells, rows: np.ndarray, found: CellTypes) -> np.ndarray:
    """Every cell's group, which is that of the sampled cells with its batch and label."""
    batch_codes, labels = cells.expression.batch_codes, cells.label_codes
    table = np.full((batch_codes.max() + 1, len(cells.types) + 1), -1, dtype=np.int32)
    table[batch_codes[rows], labels[rows]] = found.groups.codes
    table[:, -1] = table[found.set_aside] = -1
    codes = table[batch_codes, labels]
    codes[rows] = found.groups.codes
    return codes


def follow(
    cells: Cells,
    rows: np.ndarray,
    sample_points: np.ndarray,
    found: CellTypes,
    read: BlockReader,
    move: Callable[[np.ndarray, np.ndarray, Members], np.ndarray],
    run: Run,
) -> tuple[np.ndarray, Judgements, CellTypes]:
    """The embedding, what is said of each cell, and `found` with what all cells show of its labels.

    `rows` were fitted, and `move` aligns a wave, given its rows, points and memberships.
    """
    batch_codes, groups = cells.expression.batch_codes, found.groups
    embedding = np.empty((len(cells), sample_points.shape[1]), dtype=np.float32)
    scores = np.empty((len(cells), len(found.names)), dtype=np.float16)
    for part, (points, own) in blocks.over(cells.expression.matrix, read, batch_codes):
        embedding[part], scores[part] = points, own
    embedding[rows], scores[rows] = sample_points, _halved(found.held_out.scores)
    codes, said = _group_codes(cells, rows, found), Judgements.empty(len(cells))
    # A few cells of a group cannot rule out that it holds a second type.
    thin = are_thin(groups.codes, codes, FITTING.lump_cells)[:, None]
    candidates = np.where(thin, found.possible, found.candidates)

    def wave(members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        used, local = np.unique(np.r_[-1, codes[members]], return_inverse=True)
        used, local = used[1:], local[1:] - 1
        posterior = confusion.infer(
            local,
            np.unique(batch_codes[members], return_inverse=True)[1],
            groups.claims[used],
            run.seed,
            scores[members].astype(np.float32),
            candidates[used],
            found.posterior,
        )
        posterior = (
            posterior if found.doubt else confusion.believed(posterior, local, groups.claims[used])
        )
        meaning = found.meaning(used, posterior.stands_for)
        for whole, part in zip(said, judgements(posterior, local, meaning), strict=True):
            whole[members] = part
        own = posterior.given_label, posterior.predicted
        embedding[members] = move(members, embedding[members], own)
        return used, posterior.stands_for

    stands_for = np.zeros(groups.claims.shape)
    for used, own in each(wave, waves(batch_codes), run.threads):
        stands_for[used] += own
    return (
        embedding,
        said,
        replace(found, posterior=replace(found.posterior, stands_for=stands_for)),
    )
