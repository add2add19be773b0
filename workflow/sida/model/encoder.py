"""From a cell's expression to its coordinates, by a linear map that keeps the types' distances.

It cannot open a gap where the cells show none.
"""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from scipy import sparse

from sida.model.alignment import batch_shifts
from sida.model.constants import Constants
from sida.model.discriminant import group_weights
from sida.model.linalg import TINY, leading_factors, normalised, squares, unit_rows


@dataclass(frozen=True, eq=False)
class Encoder:
    """Of a cell's principal components, its types' probabilities, and its products."""

    mean: Annotated[np.ndarray, "genes"]
    axes: Annotated[np.ndarray, "genes axes"]
    covariance: Annotated[np.ndarray, "axes axes"]
    noise: float
    """The variance per gene that the axes leave out."""
    from_axes: Annotated[np.ndarray, "axes dimensions"]
    from_types: Annotated[np.ndarray, "placing_types dimensions"]
    from_products: Annotated[np.ndarray, "placing_types dimensions"]

    def of_genes(self, found: np.ndarray) -> "Encoder":
        """For cells with only these genes: the others take their expected values, given these."""
        seen, unseen = self.axes[found].astype(np.float64), self.axes[~found]
        system = self.covariance @ seen.T @ seen + self.noise * np.eye(len(self.covariance))
        to_scores = np.linalg.solve(system, self.covariance @ seen.T).T
        axes = (seen + to_scores @ (unseen.T @ unseen)).astype(np.float32)
        return replace(self, mean=self.mean[found], axes=axes)

    def components(self, logged: sparse.csr_matrix) -> np.ndarray:
        return logged @ self.axes - self.mean @ self.axes

    def embed(self, logged: sparse.csr_matrix, products: np.ndarray) -> np.ndarray:
        weights = self.axes @ self.from_axes
        offset = self.from_types[0] - self.mean @ weights
        return logged @ weights + products @ self.from_products + offset


def principal_axes(logged: sparse.csr_matrix, count: int, rng: np.random.Generator) -> Encoder:
    """The encoder of plain principal components, which knows no types."""
    centred = logged.toarray()
    centred -= (mean := centred.mean(axis=0))
    factors = leading_factors(centred, count, rng) / len(centred) ** 0.5
    variance, axes = squares(centred).mean(), np.ascontiguousarray(unit_rows(factors).T)
    noise = max(float(variance - squares(factors).sum()), float(variance) / len(centred), TINY)
    same = np.eye(len(factors), dtype=np.float32)
    return Encoder(mean, axes, factors @ factors.T, noise / len(mean), same, same[:0], same[:0])


def with_types(
    encoder: Encoder,
    logged: sparse.csr_matrix,
    products: np.ndarray,
    batches: np.ndarray,
    members: np.ndarray,
    width: int,
    separation: float,
    constants: Constants,
) -> Encoder:
    """Shrink the variation within types on the first `width` axes, but not their centres.

    With y = (points, products), types' means M and covariance S within them, generalised least
    squares gives the best linear estimate of where a cell lies among the types' centres C:
    g = y S⁻¹Mᵀ (M S⁻¹Mᵀ)⁻¹ C. The coordinates are g + (points − g) / (1 + `separation`).
    """
    kept, axes = 1 / (1 + separation), len(encoder.covariance)
    both = np.hstack([encoder.components(logged)[:, : (width := min(width, axes))], products])
    centre = both.mean(axis=0)
    both = both - centre
    both = (both - batch_shifts(both, batches, members, constants.prior_cells)).astype(np.float64)
    both -= both.mean(axis=0)
    sizes, means = members.sum(axis=0), normalised(members, axis=0).T @ both
    total = both.T @ both / len(both)
    within = total - (means.T * sizes) @ means / len(both)
    within += np.diag(np.diag(total) / len(both) + TINY)
    means *= np.sqrt(group_weights(sizes, constants))[:, None]
    weighted = np.linalg.solve(within, means.T)
    system = means @ weighted + np.diag(
        constants.type_ridge * width / (sizes + constants.half_weight_cells)
    )
    moves = weighted @ np.linalg.solve(system, means[:, :width]) * (1 - kept)
    from_axes = np.pad(kept * np.eye(width) + moves[:width], ((0, axes - width), (0, 0)))
    return replace(
        encoder,
        from_axes=from_axes.astype(np.float32),
        from_types=np.tile(-centre @ moves, (len(means), 1)).astype(np.float32),
        from_products=moves[width:].astype(np.float32),
    )
