"""The probability that cells are of none of the known types, in an atlas and in a query alike.

One cell is too noisy to tell, so each is judged by the mean profile of its neighbourhood. A batch's
shift and its usual misfit are allowed for, so that a new protocol is not taken for a new type.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from sida.core.groups import pair_codes, sum_by_group
from sida.core.parallel import THREADS, each
from sida.model.constants import Constants
from sida.model.discriminant import Discriminant, group_weights
from sida.model.linalg import (
    TINY,
    chunks,
    dots,
    first_rows,
    group_means,
    leading_factors,
    nearest_centre,
    normalised,
    partition,
    unit_rows,
)

MEASURES = ("misfit", "span misfit", "reach", "type's misfit", "uncertainty", "depth", "1 / cells")
"""Of a neighbourhood."""
USUAL = ("usual misfit", "usual span misfit", "variety")
"""Of its batch."""
TERMS = (
    *MEASURES,
    *USUAL,
    *(f"{name} × variety" for name in (*USUAL[:2], "reach")),
    "genes",
    "constant",
)


def radius(gram: np.ndarray) -> float:
    """The types' mean squared distance from their centre, but at least a cell's noise of 1."""
    return max(float(np.diag(gram).mean() - gram.mean()), 1)


class _Effects(NamedTuple):
    """How each batch's cells of each type depart from that type."""

    groups: np.ndarray
    """Batches × types: a row of `departures`, which is the last and zero for an empty group."""
    departures: np.ndarray
    totals: np.ndarray
    """Batches × genes: the sum of its departures, whose weights add up to under 1."""
    variety: np.ndarray
    """From 0 to 1: how far each batch's types differ. One kind of cell shows no batch effect."""

    @classmethod
    def of(
        cls,
        model: Discriminant,
        profiles: sparse.csr_matrix,
        types: np.ndarray,
        batches: np.ndarray,
        count: int,
        constants: Constants,
    ) -> "_Effects":
        codes = pair_codes(batches, types)
        first, means = first_rows(codes), group_means(profiles, codes)
        kinds, own = types[first], batches[first]
        scales = dots(means, model.weights.T[kinds]) / (np.diag(model.gram)[kinds] + 1)
        weights = group_weights(np.bincount(codes), constants)
        shares = normalised(
            sparse.coo_matrix((weights, (own, kinds)), (count, len(model.means))).toarray()
        )
        # How far the groups differ as their types do. Cells that fit none are split by noise alone.
        products, weight = means @ model.weights, shares[own, kinds]
        spread = products[np.arange(len(own)), kinds] - dots(products, shares[own])
        variety = np.clip(2 * np.bincount(own, weight * spread, count) / radius(model.gram), 0, 1)
        weights *= variety[own] / (np.bincount(own, weights)[own] + 1)
        departures = (means - scales[:, None].astype("f4") * model.means[kinds]) * weights[:, None]
        groups = np.full((count, len(model.means)), -1)
        groups[own, kinds] = np.arange(len(first))
        return cls(
            groups,
            np.pad(departures, ((0, 1), (0, 0))),
            sum_by_group(departures, own, count),
            variety,
        )

    def in_others(self, codes: np.ndarray, types: np.ndarray, batches: np.ndarray) -> np.ndarray:
        """For each set of cells, their batches' shift as the types other than its own show it."""

        def mixed(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            shares = 1 / np.bincount(codes).astype(np.float32)[codes]
            picked = (shares, (codes, columns % len(rows)))
            return sparse.csr_matrix(picked, (codes.max() + 1, len(rows))) @ rows

        own = self.groups[batches, types[codes]]
        return mixed(self.totals, batches) - mixed(self.departures, own)


def _misfits(
    model: Discriminant,
    means: np.ndarray,
    noise: np.ndarray,
    types: np.ndarray,
    shifts: np.ndarray,
    constants: Constants,
) -> tuple[np.ndarray, ...]:
    """The first three `MEASURES`, of mean profiles to whose squared lengths `noise` has added."""
    gram, own, precise = model.gram, (np.arange(len(means)), types), model.times_precision(means)
    products, along = means @ model.weights, shifts @ model.weights
    weighted, scales = model.times_precision(shifts), products[own] / (np.diag(gram)[types] + 1)
    # What is left of a mean, after the best multiples of its type and of its batch's shift
    shifted = np.maximum(dots(means, weighted) - scales * along[own], 0)
    left = dots(means, precise) - noise - scales * products[own]
    left -= shifted**2 / (dots(shifts, weighted) + TINY)
    # The share of all that the types explain together which its own type does not
    whole, products = model.means.astype(np.float64) @ model.weights, products - along
    whole += np.eye(len(gram))
    spanned = dots(products, np.linalg.solve(whole, products.T).T)
    beyond = 1 - products[own] ** 2 / np.diag(whole)[types] / (spanned + TINY)
    # How far it lies from the types' centre towards its own, which lies at 1
    towards = np.eye(len(gram))[types] - 1 / len(gram)
    reach = dots(products - gram.mean(axis=0), towards) / (dots(towards @ gram, towards) + 1)
    misfit = np.log(np.maximum(left / radius(gram), 0) + constants.misfit_floor)
    return misfit, np.log(np.maximum(beyond, 0) + constants.span_floor), np.clip(reach, 0, 1)


class Judged(NamedTuple):
    """For each cell."""

    terms: np.ndarray
    votes: np.ndarray
    """Its neighbourhoods' mean probabilities of the types."""
    points: np.ndarray

    def novelty(self, constants: Constants) -> np.ndarray:
        return expit(self.terms @ constants.novelty_weights).astype(np.float32)

    def unusual(self) -> np.ndarray:
        """The share of its two misfits that lies beyond the usual ones."""
        own, usual = self.terms[:, :2], self.terms[:, len(MEASURES) :][:, :2]
        return 1 - np.exp(np.minimum(usual - own, 0).mean(axis=1))

    def excess(self) -> np.ndarray:
        """Its squared distance from its type beyond its batch's usual one, in units of `radius`."""
        own, usual = (self.terms[:, TERMS.index(name)] for name in ("misfit", "usual misfit"))
        return np.exp(own) - np.exp(usual)


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """Several partitions of some cells into small clusters, on those cells' own leading axes."""

    axes: np.ndarray
    offsets: np.ndarray
    """Batches × axes."""
    partitions: list[tuple[np.ndarray, np.ndarray]]
    """The centres, and for each its `MEASURES` and then its shares of the types."""
    usual: np.ndarray
    """Batches × `USUAL`."""

    @classmethod
    def of(
        cls,
        model: Discriminant,
        profiles: sparse.csr_matrix,
        members: np.ndarray,
        depth: np.ndarray,
        batches: np.ndarray,
        count: int,
        constants: Constants,
        rng: np.random.Generator,
    ) -> "Neighbourhoods":
        """`members` is cells × types, and `count` the number of batches."""
        types = members.argmax(axis=1)
        effects = _Effects.of(model, profiles, types, batches, count, constants)
        centred = profiles.toarray()
        for rows in chunks(len(centred)):
            centred[rows] -= effects.totals[batches[rows]]
        centred -= centred.mean(axis=0)
        axes = unit_rows(leading_factors(centred, constants.neighbourhood_axes, rng)).T.copy()
        offsets = effects.totals @ axes
        points, lengths = profiles @ axes - offsets[batches], model.squared_lengths(profiles)
        most = len(points) // (constants.partitions * len(set(types)))  # so that types do not mix
        size = max(min(most, constants.neighbourhood_cells), 1)

        def measure(own: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            centres = partition(points, size, own)
            used, codes = np.unique(nearest_centre(points, centres), return_inverse=True)
            sizes, means = np.bincount(codes), group_means(profiles, codes)
            scatter = np.bincount(codes, lengths) - sizes * dots(
                means, model.times_precision(means)
            )
            usual = (scatter.sum() + model.noise_length) / (len(codes) - len(sizes) + 1)
            shares = group_means(members, codes)
            shifts = effects.in_others(codes, best := shares.argmax(axis=1), batches)
            misfits = _misfits(model, means, (scatter + usual) / sizes**2, best, shifts, constants)
            uncertainty = np.log(model.uncertainty[best] + 1 / constants.sketch_cells)
            # Where others of its type and batch fit well, a misfit is no effect of the batch.
            peers = pd.Series(misfits[0]).groupby([best, batches[first_rows(codes)]])
            fitting = peers.transform("quantile", constants.usual_quantile)
            deep = np.bincount(codes, depth) / sizes
            measures = [*misfits, fitting, uncertainty, deep, 1 / sizes, shares]
            return centres[used], np.column_stack(measures).astype(np.float32), codes

        found = each(measure, rng.spawn(constants.partitions), THREADS.get())
        fits = pd.DataFrame(np.mean([values[codes, :2] for _, values, codes in found], axis=0))
        fits = fits.groupby(batches).quantile(constants.usual_quantile)
        usual = np.column_stack(
            [fits.reindex(range(count), fill_value=0), variety := effects.variety]
        )
        # A batch of one kind of cell cannot show what is usual, and borrows that from the others.
        others = normalised(variety + TINY, axis=0) @ usual
        usual += ((1 - variety) * variety.max())[:, None] * (others - usual)
        return cls(axes, offsets, [own[:2] for own in found], usual.astype(np.float32))

    def judge(self, profiles: sparse.csr_matrix, batches: np.ndarray, genes: float = 1) -> Judged:
        """`genes` is the share of a cell's sum of squares that the measured genes hold."""
        points = profiles @ self.axes - self.offsets[batches]
        found = [values[nearest_centre(points, centres)] for centres, values in self.partitions]
        measures, votes = np.split(np.mean(found, axis=0), [len(MEASURES)], axis=1)
        usual, reach = self.usual[batches], measures[:, MEASURES.index("reach")]
        varied = np.column_stack([usual[:, :2], reach]) * usual[:, -1:]
        fixed = np.tile(np.array([np.log(genes), 1], np.float32), (len(points), 1))
        return Judged(np.hstack([measures, usual, varied, fixed]), votes, points)
