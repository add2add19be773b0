"""Placing new cells in the reference's embedding, and on its UMAP."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from scipy.spatial import KDTree

from sida.core.groups import sum_by_group
from sida.model.features import chunks

PLACING_CHUNK = 256
RESPONSE_ROUNDING = 1e-3
ISLAND_RADIUS, GRID = 0.05, 80
"""As a share of the UMAP's width; and the points along each side at which one is tried."""
TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Encoder:
    """A linear map from a cell's scores on the axes, its type probabilities and its products."""

    mean: Annotated[np.ndarray, "genes"]
    axes: Annotated[np.ndarray, "genes axes"]
    covariance: Annotated[np.ndarray, "axes axes"]
    noise: float
    """The variance per gene that the axes leave out."""
    from_axes: Annotated[np.ndarray, "axes dimensions"]
    from_types: Annotated[np.ndarray, "founding_types dimensions"]
    from_products: Annotated[np.ndarray, "founding_types dimensions"]

    def restricted(self, found: np.ndarray) -> "Encoder":
        """For cells with only these genes: the others take their expected values, given these."""
        seen, unseen = self.axes[found].astype(np.float64), self.axes[~found]
        system = self.covariance @ seen.T @ seen + self.noise * np.eye(len(self.covariance))
        to_scores = np.linalg.solve(system, self.covariance @ seen.T).T
        axes = (seen + to_scores @ (unseen.T @ unseen)).astype(np.float32)
        return replace(self, mean=self.mean[found], axes=axes)

    def embed(
        self, logged: np.ndarray, probabilities: np.ndarray, products: np.ndarray
    ) -> np.ndarray:
        scores = logged @ self.axes - self.mean @ self.axes
        return (
            scores @ self.from_axes
            + probabilities @ self.from_types
            + products @ self.from_products
        )


@dataclass(frozen=True, eq=False)
class Centroids:
    """Where each type lies in the embedding."""

    centres: Annotated[np.ndarray, "types dimensions"]
    spreads: Annotated[np.ndarray, "types"]
    """The mean squared distance from the centre."""
    responses: Annotated[np.ndarray, "types conditions dimensions"]
    """Each condition's offset from the centre, where the atlas kept one."""

    def _responses(self, offsets: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """For each type, the part of its mean offset that lies along the atlas's conditions."""
        sizes = np.maximum(np.bincount(codes, minlength=len(self.centres)), 1)
        means = sum_by_group(offsets, codes, len(sizes)) / sizes[:, None]
        projections = np.linalg.pinv(self.responses, RESPONSE_ROUNDING) @ self.responses
        return np.einsum("td,tde->te", means, projections).astype(np.float32)

    def align(self, embedding: np.ndarray, types: np.ndarray, prior_cells: float) -> np.ndarray:
        """Give a batch's types these centres and spreads. Cells of type -1 follow the batch."""
        known, count = types >= 0, len(self.centres)
        codes = types[known]
        sizes = np.bincount(codes, minlength=count) + prior_cells
        offsets = embedding[known] - self.centres[codes]
        kept = self._responses(offsets, codes)[codes]
        offsets -= kept
        whole = offsets.sum(axis=0) / (len(codes) + prior_cells)
        shifts = (sum_by_group(offsets, codes, count) + prior_cells * whole) / sizes[:, None]
        offsets -= shifts.astype(np.float32)[codes]
        ratios = np.einsum("ij,ij->i", offsets, offsets) / (self.spreads[codes] + TINY)
        usual = (ratios.sum() + prior_cells) / (len(codes) + prior_cells)
        ratios = (np.bincount(codes, ratios, count) + prior_cells * usual) / sizes
        offsets /= np.sqrt(ratios)[codes, None]
        aligned = embedding - whole
        aligned[known] = self.centres[codes] + kept + offsets
        return aligned


@dataclass(frozen=True, eq=False)
class Landmarks:
    """A sample of the reference's cells; empty if it has no UMAP."""

    embedding: Annotated[np.ndarray, "landmarks dimensions"]
    umap: Annotated[np.ndarray, "landmarks plane"]
    islands: Annotated[np.ndarray, "types circle"]
    """The centre and radius of each type that was learned after the UMAP was made, or zeros."""

    def island(self, near: np.ndarray, taken: np.ndarray) -> np.ndarray:
        """The free circle that is nearest to a point, beside the circles `taken`."""
        radius = ISLAND_RADIUS * float(np.ptp(self.umap, axis=0).max() or 1)
        taken = np.vstack([self.islands[self.islands[:, 2] > 0], taken])
        occupied = np.vstack([self.umap, taken[:, :2]])
        ends = occupied.min(axis=0) - 3 * radius, occupied.max(axis=0) + 3 * radius
        grid = np.stack(np.meshgrid(*np.linspace(*ends, GRID).T), axis=-1).reshape(-1, 2)
        free = KDTree(self.umap).query(grid)[0] > 1.5 * radius
        if len(taken):
            free &= KDTree(taken[:, :2]).query(grid)[0] > 2.5 * radius
        return np.r_[grid[free][np.square(grid[free] - near).sum(axis=1).argmin()], radius]

    def place(self, embedding: np.ndarray, neighbours: int) -> np.ndarray | None:
        if not len(self.umap):
            return None
        pieces = chunks(len(embedding), PLACING_CHUNK)
        return np.vstack([self._place(embedding[rows], neighbours) for rows in pieces])

    def _place(self, embedding: np.ndarray, neighbours: int) -> np.ndarray:
        """The middle of the nearest landmarks. Outlying ones would pull it between islands."""
        count = min(neighbours, len(self.umap))
        distances = np.square(self.embedding).sum(axis=1) / 2 - embedding @ self.embedding.T
        nearest = self.umap[np.argpartition(distances, count - 1, axis=1)[:, :count]]
        offsets = np.linalg.norm(nearest - np.median(nearest, axis=1, keepdims=True), axis=2)
        close = (offsets <= np.median(offsets, axis=1, keepdims=True)).astype(np.float32)
        return np.einsum("cn,cnd->cd", close, nearest) / close.sum(axis=1, keepdims=True)


def on_island(embedding: np.ndarray, circle: np.ndarray) -> np.ndarray:
    """Cells that have no place on the UMAP, spread over a circle by their first components."""
    centred = embedding - embedding.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1].take([-1, -2], axis=1, mode="wrap")
    points = centred @ axes
    points /= 2.5 * points.std(axis=0) + TINY
    return circle[:2] + circle[2] * points / np.maximum(np.linalg.norm(points, axis=1), 1)[:, None]
