"""From each cell's probabilities to the name that it is given."""

from typing import NamedTuple

import numpy as np

from sida.model.annotators import Labels
from sida.model.constants import Constants
from sida.model.hierarchy import POPULATION, Groups, Hierarchy, deepest


class Calls(NamedTuple):
    """For each cell."""

    nodes: np.ndarray
    """Its position in `Hierarchy.nodes`, or -1 for unknown."""
    types: np.ndarray
    """The likeliest."""
    confidence: np.ndarray
    """The probability that its node is right."""
    trust: np.ndarray
    """The probability that its label is right."""

    @classmethod
    def empty(cls, count: int) -> "Calls":
        return cls(*np.full((2, count), -1, np.int16), *np.full((2, count), np.nan, np.float32))


class Caller:
    """A label stands, unless the evidence for a subtype or for another branch is strong."""

    def __init__(
        self, hierarchy: Hierarchy, groups: Groups, labels: Labels, constants: Constants
    ) -> None:
        nodes, least = hierarchy.nodes, labels.least_shares
        self.holds, self.constants = hierarchy.holds.astype(np.float32), constants
        self.populations = np.array(hierarchy.types) == POPULATION
        self.own = np.array([*map(nodes.index, groups.nodes), -1])
        # A type whose name says nothing may be a kind of any label's, and a matched label of any.
        placed = np.array([bool(hierarchy.term(node)) for node in groups.nodes], dtype=bool)
        unplaced = [name in groups.tree.unplaced for name in hierarchy.types]
        meant = (least == 0) | np.isfinite(least) & (
            groups.matched[:, None] | np.outer(placed, unplaced)
        )
        self.meant = np.pad(meant, ((0, 1), (0, 0)))
        finer, self.untold = hierarchy.below(nodes)[self.own[:-1]], groups.untold(hierarchy)
        finer &= (self.holds[self.own[:-1]].sum(axis=1) > 1)[:, None]
        self.open = np.pad(finer | groups.matched[:, None], ((0, 1), (0, 0)), constant_values=True)

    def __call__(self, posterior: np.ndarray, groups: np.ndarray, novelty: np.ndarray) -> Calls:
        """`novelty` is cells × types: the chance that what seems of a type is of a new one."""
        chances, types = (posterior * (1 - novelty)) @ self.holds.T, posterior.argmax(axis=1)
        chances[self.untold & (np.arange(len(self.holds)) != self.own[groups, None])] = 0
        trust = np.where(groups < 0, np.nan, np.einsum("ij,ij->i", posterior, self.meant[groups]))
        doubted, rows = trust < 1 - self.constants.sure, np.arange(len(groups))
        eligible = self.open[groups] | doubted[:, None]
        nodes = deepest((chances >= self.constants.likely) & eligible)
        stands = (nodes < 0) & (groups >= 0) & ~doubted
        likeliest = deepest(
            (chances >= chances.max(axis=1, initial=0)[:, None]) & (chances > 1 / 2)
        )
        nodes = np.where(stands, self.own[groups], np.where(nodes < 0, likeliest, nodes))
        nodes[self.populations[types] & ~stands] = -1
        chances = np.column_stack([chances, posterior @ self.populations])
        confidence = np.where(stands, np.maximum(trust, chances[rows, nodes]), chances[rows, nodes])
        return Calls(nodes, types, np.minimum(confidence, 1), trust)
