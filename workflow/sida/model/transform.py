"""The one route of every cell, of the atlas or of a query: its scores and its coordinates."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from sida.core.groups import sum_by_group
from sida.model.constants import Constants
from sida.model.discriminant import Discriminant, cell_weights, leave_one_out
from sida.model.encoder import Encoder
from sida.model.linalg import TINY, normalised, profiles


@dataclass(frozen=True, eq=False)
class Classifier:
    type_names: Annotated[np.ndarray, "types"]
    discriminant: Discriminant
    log_prior: Annotated[np.ndarray, "types"]
    detected: Annotated[np.ndarray, "types"]
    """How many of the model's genes a cell of each type usually expresses."""
    weight: float
    """The inverse temperature of the scores."""
    support: Annotated[np.ndarray, "types"]
    """The summed weight of the batches that taught each type: about their number."""

    def of_types(self, types: np.ndarray) -> "Classifier":
        own = {
            n: getattr(self, n)[types] for n in ("type_names", "log_prior", "detected", "support")
        }
        return replace(self, **own, discriminant=self.discriminant.of_types(types))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.weight * (scores + self.log_prior), axis=1).astype(np.float32)


def usual_detected(detected: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Each type's mean number of expressed genes."""
    return (detected @ normalised(members, axis=0)).astype(np.float32)


def relative_depth(detected: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """ln of the share of its usual genes that each cell expresses, up to 0."""
    return np.log(np.minimum((detected + 1) / (usual + 1), 1))


class Reading(NamedTuple):
    profiles: sparse.csr_matrix
    products: np.ndarray


@dataclass(frozen=True, eq=False)
class Scorer:
    """A classifier, set up for cells that have the genes `found`."""

    classifier: Classifier
    found: np.ndarray
    constants: Constants

    @cached_property
    def model(self) -> Discriminant:
        whole = self.classifier.discriminant
        return whole if self.found.all() else whole.of_genes(self.found)

    @cached_property
    def share(self) -> float:
        """Of a cell's sum of squares, in these genes."""
        return (self.model.mean_square + TINY) / (self.classifier.discriminant.mean_square + TINY)

    @cached_property
    def to_all_genes(self) -> np.ndarray:
        """Types × types: from products on these genes to those that all genes would give."""
        part, whole = (
            each.means.astype(np.float64) @ each.weights
            for each in (self.model, self.classifier.discriminant)
        )
        ridge = self.constants.missing_gene_ridge * np.eye(len(part))
        ratio = (np.trace(whole) + TINY) / (np.trace(part) + TINY)
        return np.linalg.solve(part + ridge, whole + ratio * ridge).astype(np.float32)

    def read(self, logged: sparse.csr_matrix, shares: np.ndarray | None = None) -> Reading:
        """Cells that have `shares` in the types' means are read as if they had none."""
        own = profiles(logged) * np.float32(self.share**0.5)
        products = own @ self.model.weights
        if shares is not None:
            products = leave_one_out(shares, products, self.model.squared_lengths(own))
        return Reading(own, products)

    def scores(self, read: Reading, shifts: np.ndarray | float = 0) -> np.ndarray:
        model, constants = self.model, self.constants
        found = model.scores(read.profiles, read.products - shifts, constants.scale_precision)
        return model.tempered(found, self.classifier.weight, constants.drift)

    def batch_shifts(self, read: Reading, batches: np.ndarray, count: int) -> np.ndarray:
        """Batches × types: how far each batch's products lie from those of its cells' types."""
        shifts = np.zeros((count, read.products.shape[1]), dtype=np.float32)
        for _ in range(self.constants.em_rounds):
            members = self.classifier.probabilities(self.scores(read, shifts[batches]))
            weights = cell_weights(members, batches, self.constants).sum(axis=1)
            residuals = (read.products - members @ self.model.gram) * weights[:, None]
            total = np.bincount(batches, weights, count) + self.constants.shift_prior
            shifts = (sum_by_group(residuals, batches, count) / total[:, None]).astype(np.float32)
        return shifts


class Transformed(NamedTuple):
    embedding: np.ndarray
    """Not yet aligned, so that it depends on the cell alone."""
    scores: np.ndarray
    profiles: sparse.csr_matrix


@dataclass(frozen=True, eq=False)
class Transform:
    scorer: Scorer
    placer: Scorer
    """Whose types the encoder reads. It stays the same when a reference learns more."""
    encoder: Encoder
    shifts: np.ndarray

    def __call__(
        self, logged: sparse.csr_matrix, batches: np.ndarray, shares: np.ndarray | None = None
    ) -> Transformed:
        placer, read = self.placer, self.scorer.read(logged, shares)
        own = read if placer is self.scorer else placer.read(logged)
        products = own.products if placer.found.all() else own.products @ placer.to_all_genes
        embedding, moves = self.encoder.embed(logged, products), self.encoder.from_types
        if np.ptp(moves, axis=0).any():  # a fit gives all types one move, but a saved file may not
            embedding += placer.classifier.probabilities(placer.scores(own)) @ (moves - moves[0])
        return Transformed(embedding, self.scorer.scores(read, self.shifts[batches]), read.profiles)
