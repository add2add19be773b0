"""A linear discriminant that discounts the ways in which batches differ.

Each type is a Gaussian. All share a variance per gene, factors of variation within a type, and the
factors along which types differ from batch to batch; each adds a few batch factors of its own. In
this form a subset of the genes has a model too, which is how missing genes are handled.

Only NumPy is needed to apply it; `training` fits it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np


@dataclass(frozen=True, eq=False)
class Discriminant:
    means: Annotated[np.ndarray, "types genes"]
    variances: Annotated[np.ndarray, "genes"]
    factors: Annotated[np.ndarray, "factors genes"]
    """The shared covariance is diag(variances) + factorsᵀ factors."""
    own_factors: Annotated[np.ndarray, "types own_factors genes"]
    noise: Annotated[np.ndarray, "genes"]
    """Each gene's variance within a type and batch, before any regularisation."""
    uncertainty: Annotated[np.ndarray, "types"]
    """The variance of each type's mean, as a multiple of `noise`."""

    def restricted(self, genes: np.ndarray | slice) -> "Discriminant":
        return Discriminant(
            self.means[:, genes],
            self.variances[genes],
            self.factors[:, genes],
            self.own_factors[:, :, genes],
            self.noise[genes],
            self.uncertainty,
        )

    @cached_property
    def _discount(self) -> np.ndarray:
        """D such that the inverse covariance is diag(1 / variances) − D Dᵀ (Woodbury)."""
        scaled = self.factors.astype(np.float64) / self.variances
        root = np.linalg.cholesky(np.eye(len(scaled)) + scaled @ self.factors.T)
        return (np.linalg.inv(root) @ scaled).T.astype(np.float32)

    def _times_precision(self, rows: np.ndarray) -> np.ndarray:
        flat = rows.reshape(-1, rows.shape[-1])
        return (flat / self.variances - flat @ self._discount @ self._discount.T).reshape(
            rows.shape
        )

    @cached_property
    def weights(self) -> np.ndarray:
        """Genes × types: Σ⁻¹μ."""
        return self._times_precision(self.means).T

    @cached_property
    def _allowance(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """With own factors F and LLᵀ = I + FΣ⁻¹Fᵀ: the weights L⁻¹FΣ⁻¹, those times μ, log|L|."""
        weighted = self._times_precision(self.own_factors)
        system = np.eye(weighted.shape[1]) + weighted @ self.own_factors.transpose(0, 2, 1)
        weights = (np.linalg.inv(np.linalg.cholesky(system)) @ weighted).astype(np.float32)
        centres = np.einsum("tfg,tg->tf", weights, self.means)
        return weights.reshape(-1, len(self.variances)).T, centres, np.linalg.slogdet(system)[1] / 2

    @cached_property
    def gram(self) -> np.ndarray:
        """Types × types: `products` of the means themselves."""
        return self.means.astype(np.float64) @ self.weights

    @cached_property
    def mean_square(self) -> float:
        """A typical cell's sum of squares over these genes."""
        return float(np.square(self.means).sum(axis=1).mean() + self.noise.sum())

    def squared_lengths(self, profiles: np.ndarray) -> np.ndarray:
        """Under the inverse shared covariance."""
        whole = np.einsum("ij,ij->i", profiles, profiles / self.variances)
        return whole - np.square(profiles @ self._discount).sum(axis=1)

    def products(self, profiles: np.ndarray) -> np.ndarray:
        """Cells × types: inner products with the means, under the inverse shared covariance."""
        return profiles @ self.weights

    @cached_property
    def readout(self) -> np.ndarray:
        """Genes × all that the scores need of a profile, with `weights` first."""
        return np.ascontiguousarray(np.hstack([self.weights, self._allowance[0]]))

    def scores_of(self, read: np.ndarray, scale_precision: float) -> np.ndarray:
        """Cells × types log likelihoods of profiles times `readout`, each cell's best at zero."""
        # Noise lengthens the mean of a rare type, which would put it farther from every cell.
        excess = (self.noise / self.variances).sum() * self.uncertainty
        lengths = np.maximum(np.diag(self.gram) - excess, 0)
        products, along = np.split(read, [len(lengths)], axis=1)
        scores = (products + scale_precision) ** 2 / (lengths + scale_precision) / 2
        _, centres, cost = self._allowance
        along = along.reshape(-1, *centres.shape) - centres
        scores += np.einsum("ctf,ctf->ct", along, along) / 2 - cost
        return (scores - scores.max(axis=1, keepdims=True)).astype(np.float32)

    def read(self, profiles: np.ndarray, scale_precision: float) -> tuple[np.ndarray, np.ndarray]:
        """The scores and the products."""
        read = profiles @ self.readout
        return self.scores_of(read, scale_precision), read[:, : len(self.means)]
