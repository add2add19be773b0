"""A linear discriminant that discounts the ways in which batches differ.

Each type is a Gaussian in a cell's profile. All share a variance for each gene, factors of
variation within a type, and the factors along which types differ from batch to batch. In this form
a subset of the genes has a model too, which is how missing genes are handled.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
from scipy import sparse

from sida.core.groups import capped_sample, pair_codes, sum_by_group
from sida.model.constants import Constants
from sida.model.linalg import (
    TINY,
    codes_of,
    first_rows,
    group_means,
    leading_factors,
    normalised,
    squares,
)


@dataclass(frozen=True, eq=False)
class Discriminant:
    means: Annotated[np.ndarray, "types genes"]
    variances: Annotated[np.ndarray, "genes"]
    factors: Annotated[np.ndarray, "factors genes"]
    """The shared covariance is Σ = diag(variances) + factorsᵀ factors."""
    own_factors: Annotated[np.ndarray, "types own_factors genes"]
    """Further factors of each type's covariance. A fit gives none, but a saved file may."""
    noise: Annotated[np.ndarray, "genes"]
    """Each gene's variance within a type and batch, before any regularisation."""
    uncertainty: Annotated[np.ndarray, "types"]
    """The variance of each type's mean, as a multiple of `noise`."""

    def of_genes(self, genes: np.ndarray) -> "Discriminant":
        names = ("means", "variances", "factors", "own_factors", "noise")
        return replace(self, **{name: getattr(self, name)[..., genes] for name in names})

    def of_types(self, types: np.ndarray) -> "Discriminant":
        names = ("means", "own_factors", "uncertainty")
        return replace(self, **{name: getattr(self, name)[types] for name in names})

    def with_means(self, profiles: sparse.csr_matrix, shares: np.ndarray) -> "Discriminant":
        """`shares` is cells × types, and each type's sum to 1."""
        none = np.zeros((shares.shape[1], 0, profiles.shape[1]), dtype=np.float32)
        means, uncertainty = (profiles.T @ shares).T, squares(shares.T)
        made = replace(self, means=means, own_factors=none, uncertainty=uncertainty)
        vars(made)["discount"] = self.discount
        return made.bounded()

    def bounded(self) -> "Discriminant":
        """Noise can be only a part of what the other types do not explain of a rare type's mean."""
        gram = self.means.astype(np.float64) @ self.weights + np.eye(len(self.means))
        most = 1 / np.diag(np.linalg.inv(gram)) / (2 * self.noise_length + TINY)
        made = replace(self, uncertainty=np.minimum(self.uncertainty, most, dtype=np.float32))
        vars(made).update(discount=self.discount, weights=self.weights)
        return made

    @cached_property
    def discount(self) -> np.ndarray:
        """D such that Σ⁻¹ = diag(1 / variances) − D Dᵀ (Woodbury)."""
        scaled = self.factors.astype(np.float64) / self.variances
        root = np.linalg.cholesky(np.eye(len(scaled)) + scaled @ self.factors.T)
        return np.ascontiguousarray((np.linalg.inv(root) @ scaled).T, dtype=np.float32)

    def times_precision(self, rows: np.ndarray) -> np.ndarray:
        return rows / self.variances - rows @ self.discount @ self.discount.T

    def squared_lengths(self, profiles: sparse.csr_matrix) -> np.ndarray:
        """uᵀΣ⁻¹u for each row."""
        return profiles.power(2) @ (1 / self.variances) - squares(profiles @ self.discount)

    @cached_property
    def noise_length(self) -> float:
        """The squared length that noise adds to one cell."""
        return float((self.noise / self.variances).sum())

    @cached_property
    def weights(self) -> np.ndarray:
        """Genes × types: Σ⁻¹μ. A profile times these gives its *products*."""
        return np.ascontiguousarray(self.times_precision(self.means).T)

    @cached_property
    def gram(self) -> np.ndarray:
        """Types × types: μᵀΣ⁻¹μ, less the length that noise adds to the mean of a rare type."""
        gram = self.means.astype(np.float64) @ self.weights
        excess = self.noise_length * self.uncertainty
        return gram - np.diag(np.minimum(excess, np.diag(gram)))

    @cached_property
    def distances(self) -> np.ndarray:
        """Types × types: their squared distances under Σ⁻¹."""
        return np.add.outer(self.gram.diagonal(), self.gram.diagonal()) - 2 * self.gram

    @cached_property
    def mean_square(self) -> float:
        """A typical cell's sum of squares over these genes."""
        return float(squares(self.means).mean() + self.noise.sum())

    @cached_property
    def _own(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """With own factors F and LLᵀ = I + FΣ⁻¹Fᵀ: the weights L⁻¹FΣ⁻¹, those times μ, log|L|."""
        weighted = self.times_precision(self.own_factors)
        system = np.eye(weighted.shape[1]) + weighted @ self.own_factors.transpose(0, 2, 1)
        weights = (np.linalg.inv(np.linalg.cholesky(system)) @ weighted).astype(np.float32)
        centres = np.einsum("tfg,tg->tf", weights, self.means)
        return weights.reshape(-1, len(self.variances)).T, centres, np.linalg.slogdet(system)[1] / 2

    def scores(
        self, profiles: sparse.csr_matrix, products: np.ndarray, scale_precision: float
    ) -> np.ndarray:
        """Cells × types log likelihoods, with each cell's best at zero."""
        lengths = (np.diag(self.gram) + scale_precision).astype(np.float32)
        scores = (products + scale_precision) ** 2 / (2 * lengths)
        if self.own_factors.size:
            weights, centres, cost = self._own
            along = (profiles @ weights).reshape(-1, *centres.shape) - centres
            scores += np.einsum("ctf,ctf->ct", along, along) / 2 - cost
        return scores - scores.max(axis=1, keepdims=True)

    def tempered(self, scores: np.ndarray, weight: float, drift: float) -> np.ndarray:
        """The scores, as they count under an inverse temperature `weight`.

        A new batch may move a type by a share of the way to another, so far types are told apart
        less surely than their noise alone would have it. Between near types, the part of the
        difference that is the noise in their means counts for nothing.
        """
        if not drift:
            return scores
        apart = np.maximum(self.distances, 0) + TINY
        noise = self.noise_length * np.add.outer(self.uncertainty, self.uncertainty)
        kept = apart / (apart + noise) / (1 + weight * drift * apart)
        return scores * kept.astype(np.float32)[scores.argmax(axis=1)]


def group_weights(sizes: np.ndarray, constants: Constants) -> np.ndarray:
    return (sizes / (sizes + constants.half_weight_cells)).astype(np.float32)


def cell_weights(members: np.ndarray, batches: np.ndarray, constants: Constants) -> np.ndarray:
    """Cells × types, such that each batch's n cells of a type together have the weight of n."""
    sizes = sum_by_group(members, batches, batches.max() + 1)
    return (members / (sizes + constants.half_weight_cells)[batches]).astype(np.float32)


def leave_one_out(shares: np.ndarray, products: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The products as if each cell had no share in the means. A type's only cell keeps its own."""
    own = np.minimum(shares, 1 / 2)
    return (products - own * lengths[:, None]) / (1 - own)


def covariance(
    profiles: sparse.csr_matrix,
    types: np.ndarray,
    batches: np.ndarray,
    trust: np.ndarray,
    constants: Constants,
    rng: np.random.Generator,
) -> Discriminant:
    """One with no types yet, from the groups of cells that share a type and a batch.

    `trust` says for each cell how far its batch's departures from the types are batch effects.
    """
    groups = pair_codes(types, batches)
    means, weights = group_means(profiles, groups), group_weights(np.bincount(groups), constants)
    rows = capped_sample(batches, constants.covariance_cells, rng)
    residuals = profiles[rows].toarray()
    residuals -= means[groups[rows]]
    freedom = max(float((1 - 1 / np.bincount(groups))[groups[rows]].sum()), 1)
    noise = squares(residuals.T) / freedom
    # Groups of one cell show no noise, and then one more cell's worth of spread stands for it.
    least = means.var(axis=0).mean() / freedom + TINY
    spread = np.sqrt(noise + constants.variance_floor * noise.mean() + least, dtype=np.float32)
    residuals /= spread
    within = leading_factors(residuals, constants.within_factors, rng) / freedom**0.5

    kinds, scale = codes_of(types[first_rows(groups)]), np.linalg.norm(weights)
    weights = weights * np.sqrt(trust[first_rows(groups)], dtype=np.float32)
    shares = normalised((np.arange(kinds.max() + 1)[:, None] == kinds) * weights)
    effects = (means - (shares @ means)[kinds]) / spread
    effects *= (weights / scale)[:, None]
    factors = np.vstack([within, leading_factors(effects, constants.batch_factors, rng)]) * spread
    return Discriminant(means[:0], spread**2, factors, means[:0, None], noise, noise[:0])
