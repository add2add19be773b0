"""Novelty from a cell's neighbours in its own sample.

One cell is too noisy to show that it is of a type beside a known one. The mean of its neighbours
is not, and the sample's other cells show what the known type looks like in this batch.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from sida.core.groups import rows_by_group
from sida.model.constants import Applying
from sida.model.factors import leading_factors
from sida.model.features import chunks, unit_rows
from sida.model.reference.classifier import NOVELTY_LIMIT, Evidence, Prediction, Scorer
from sida.model.reference.novelty import best_fits

SEARCH_CHUNK, ITERATIONS = 512, 6
FLOORS = 0.005, 0.02
"""Added to the unexplained shares, within the span of the types and over all genes."""
SUPPORT_RANGE = 0.005, 0.995
MOST_TOGETHER = 0.2
"""Bounds how much a neighbour that is not apart can outvote one that is."""
MOST_CONTRAST = 2.0
TINY = 1e-6


def _own_axes(profiles: np.ndarray, count: int) -> np.ndarray:
    """Genes × axes. They are not centred, so the first is about the mean."""
    return unit_rows(leading_factors(profiles, count + 1, 0, ITERATIONS)).T


@dataclass(frozen=True, eq=False)
class Space:
    """Where a sample's context cells lie: on its own axes, and within the span of the types."""

    axes: np.ndarray
    to_span: np.ndarray
    points: np.ndarray
    spanned: np.ndarray
    reach: float
    count: int

    def links(self, evidence: Evidence) -> sparse.csr_matrix:
        """Cells × context cells: 1 for each nearest one that could be of the cell's own kind."""
        points, spanned = evidence.profiles @ self.axes, evidence.products @ self.to_span
        count, squares = min(self.count, len(self.points)), np.square(self.points).sum(axis=1) / 2
        nearest = np.empty((len(points), count), dtype=np.int32)
        within = np.empty(nearest.shape, dtype=np.float32)
        for rows in chunks(len(points), SEARCH_CHUNK):
            distances = squares - points[rows] @ self.points.T
            nearest[rows] = np.argpartition(distances, count - 1, axis=1)[:, :count]
            apart = np.square(self.spanned[nearest[rows]] - spanned[rows, None]).sum(axis=2)
            within[rows] = apart <= self.reach
        starts = np.arange(len(points) + 1) * count
        links = sparse.csr_matrix(
            (within.ravel(), nearest.ravel(), starts), (len(points), len(squares))
        )
        links.eliminate_zeros()
        return links


def _space(read: Scorer, evidence: Evidence, constants: Applying) -> Space:
    gram = read.part.gram
    values, vectors = np.linalg.eigh((gram + gram.T) / 2)
    kept = values > TINY * values.max()
    to_span = (vectors[:, kept] / np.sqrt(values[kept]) * read.information).astype(np.float32)
    between = (np.diag(gram)[:, None] + np.diag(gram) - 2 * gram)[np.triu_indices(len(gram), 1)]
    noise = 2 * kept.sum() * np.mean(read.part.noise / read.part.variances)
    reach = constants.reach * np.median(between) + noise if len(between) else np.inf
    axes = _own_axes(evidence.profiles, int(constants.own_axes))
    points, spanned = evidence.profiles @ axes, evidence.products @ to_span
    return Space(axes, to_span, points, spanned, reach, int(constants.neighbours))


def averaging(links: sparse.csr_matrix) -> tuple[sparse.csr_matrix, np.ndarray]:
    """The matrix that takes the mean over each row's links, and their number."""
    sizes = np.diff(links.indptr)
    return (sparse.diags(1 / np.maximum(sizes, 1), dtype=np.float32) @ links).tocsr(), sizes


class Judged(NamedTuple):
    """For each context cell, of its neighbourhood."""

    misfit: np.ndarray
    """Cells × 2, of one type and of a blend of two."""
    apart: np.ndarray
    """Above 0 where it is a second group under one type's name."""
    contrast: np.ndarray
    """How far it lies from its type's core, plus how much worse it fits."""
    neighbours: np.ndarray
    proba: np.ndarray
    """Its own."""


def _judge(
    read: Scorer, profiles: np.ndarray, proba: np.ndarray, own: np.ndarray, links: sparse.csr_matrix
) -> Judged:
    (mean, sizes), model, constants = averaging(links), read.part, read.constants
    means = mean @ profiles
    squares = model.squared_lengths(means)
    noise = (mean @ model.squared_lengths(profiles) - squares) / np.maximum(sizes - 1, 1)
    squares = np.maximum(squares - noise, TINY)
    fits = best_fits(model.gram, model.products(means))
    explained = np.column_stack([fits.single, fits.blend])
    misfit = mean @ own
    for weight, whole, floor in zip(
        (constants.span_weight, constants.profile_weight), (fits.span, squares), FLOORS, strict=True
    ):
        misfit += weight * np.log(np.maximum(1 - explained / (whole[:, None] + TINY), 0) + floor)

    misfit += 1 - constants.group_limit

    scale = model.variances**-0.5
    radius = np.median(np.square((model.means - model.means.mean(axis=0)) * scale).sum(axis=1))
    plain_noise = mean @ np.square(profiles * scale).sum(axis=1) - np.square(means * scale).sum(
        axis=1
    )
    plain_noise /= np.maximum(sizes - 1, 1)
    apart, contrast = np.full(len(means), -MOST_TOGETHER), np.zeros(len(means))
    for rows in rows_by_group((mean @ proba).argmax(axis=1)):
        count = max(int(constants.neighbours), int(constants.core_share * len(rows)))
        if len(rows) > count:
            core = rows[np.argsort(misfit[rows, 0], kind="stable")[:count]]
            offsets, both = means[rows] - profiles[core].mean(axis=0), 1 + sizes[rows] / count
            far = np.square(offsets * scale).sum(axis=1) - plain_noise[rows] * both
            clear = model.squared_lengths(offsets) / (noise[rows] + TINY) - both
            worse = misfit[rows, 0] - misfit[core, 0].mean()
            distance = np.clip(far / (radius + TINY), 0, MOST_CONTRAST) ** 0.5
            contrast[rows] = distance + np.clip(worse, 0, MOST_CONTRAST)
            margins = [
                far / (constants.apart_distance * radius + TINY) - 1,
                clear / (constants.apart_noise * sizes[rows]) - 1,
                worse - constants.apart_misfit,
            ]
            apart[rows] = np.maximum(np.min(margins, axis=0), -MOST_TOGETHER)
    return Judged(misfit, apart, contrast, sizes, proba)


@dataclass(frozen=True, eq=False)
class Context:
    """Some cells of one sample, against which each of its cells is judged."""

    space: Space
    links: sparse.csr_matrix
    judged: Judged
    constants: Applying

    @classmethod
    def of(cls, read: Scorer, evidence: Evidence, own: Prediction) -> "Context":
        space = _space(read, evidence, read.constants)
        links = space.links(evidence)
        return cls(
            space,
            links,
            _judge(read, evidence.profiles, own.probabilities, own.scaled_misfit, links),
            read.constants,
        )

    @cached_property
    def best_fitting(self) -> float:
        """The misfit that the `core_share` of the sample's cells stay under."""
        single = averaging(self.links)[0] @ self.judged.misfit[:, 0]
        return float(np.quantile(single, self.constants.core_share))

    def revise(self, links: sparse.csr_matrix, own: Prediction, allowance: float) -> Prediction:
        """What is said of cells with these `links`. `allowance` raises the limit of novelty."""
        constants, (mean, sizes) = self.constants, averaging(links)
        single, blend = (mean @ self.judged.misfit - allowance).T
        apart = mean @ self.judged.apart
        novelty = np.where(apart > 0, np.maximum(single, 1 + apart), single)
        # A sample that fits better than a typical one can show a smaller departure.
        usual = min(0.0, self.best_fitting - allowance)
        blended = blend + constants.blend_penalty < np.minimum(single, NOVELTY_LIMIT + usual)
        novelty[blended] = np.minimum(novelty[blended], constants.blend_novelty)
        standing = novelty - usual + mean @ self.judged.contrast - constants.contrast_limit
        novelty = np.maximum(novelty, NOVELTY_LIMIT + standing)
        support = (mean @ self.judged.proba)[
            np.arange(len(sizes)), own.probabilities.argmax(axis=1)
        ]
        odds = logit(np.clip([own.confidence, support], *SUPPORT_RANGE)).sum(axis=0)
        confidence = expit(constants.support_weight * odds + constants.support_offset)
        sizes = np.minimum(sizes, mean @ self.judged.neighbours)
        trust = np.clip((sizes - 1) / (constants.full_neighbours - 1), 0, 1)
        return own._replace(
            confidence=own.confidence + trust * (confidence - own.confidence),
            novelty=own.novelty + trust * (novelty - own.novelty),
        )
