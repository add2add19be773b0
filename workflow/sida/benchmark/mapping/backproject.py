"""From an embedding back to one batch's gene space, through anchors found in the embedding."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sida.benchmark.mapping.anchors import anchor_weights, find_anchors
from sida.core.cells import Expression

K_ANCHOR, K_SCORE, K_WEIGHT = 3, 10, 15


@dataclass(frozen=True)
class BackProjection:
    """Corrected expression, held as sparse factors so that only the genes asked for are dense."""

    logged: sparse.csc_matrix
    differences: sparse.csr_matrix
    """Anchors × cells: 1 at the anchor's cell in the batch to correct, −1 at its target cell."""
    weights: sparse.csr_matrix
    """Cells × anchors; empty for the target's own cells."""

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        measured = self.logged[:, columns].toarray()
        return measured - self.weights @ (self.differences @ measured)


def back_project(expression: Expression, embedding: np.ndarray, target: str) -> BackProjection:
    """Correct every other batch against `target` alone. Negative values are not clipped."""
    identity = sparse.identity(len(embedding), dtype=np.float32, format="csr")
    target_rows = np.flatnonzero(expression.batches == target)
    differences, weights = [identity[:0]], [identity[:, :0]]
    for batch in expression.batch_names[expression.batch_names != target]:
        rows = np.flatnonzero(expression.batches == batch)
        anchors = find_anchors(embedding[rows], embedding[target_rows], K_ANCHOR, K_SCORE)
        differences.append(identity[rows[anchors.source]] - identity[target_rows[anchors.target]])
        within = anchor_weights(embedding[rows], anchors.source, anchors.scores, K_WEIGHT)
        weights.append(identity[rows].T @ within.astype(np.float32))
    return BackProjection(
        expression.logged.tocsc(),
        sparse.vstack(differences, format="csr"),
        sparse.hstack(weights, format="csr"),
    )
