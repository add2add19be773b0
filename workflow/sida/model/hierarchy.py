"""The model's types on the tree of labels, and what each study's labels may stand for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from sida.core.columns import categorical
from sida.core.groups import sum_by_group
from sida.labels.hierarchy import lineage
from sida.labels.ontology import ontology
from sida.labels.tree import Tree, untold
from sida.model.constants import Constants

UNKNOWN = "unknown"
POPULATION = ""
"""The name of a type that no label names."""


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A type is a leaf, a parent's cells that fit none of its children, or a population."""

    types: Sequence[str]
    parents: Mapping[str, str]
    terms: Mapping[str, str]

    @cached_property
    def nodes(self) -> list[str]:
        """The named types and their ancestors, deepest first."""
        lines = {
            up: lineage(up, self.parents) for n in self.types for up in lineage(n, self.parents)
        }
        return sorted(lines.keys() - {POPULATION}, key=lambda node: (-len(lines[node]), node))

    def below(self, names: Sequence[str]) -> np.ndarray:
        """Nodes × names: whether each is the node, or lies under it."""
        lines = [set(lineage(name, self.parents)) for name in names]
        found = [[node in line for line in lines] for node in self.nodes]
        return np.array(found, dtype=bool).reshape(len(self.nodes), len(names))

    @cached_property
    def holds(self) -> np.ndarray:
        """Nodes × types."""
        return self.below(self.types)

    def term(self, node: str) -> str:
        """The ontology id of a node, or of its nearest ancestor that has one."""
        return next(filter(None, map(self.terms.get, lineage(node, self.parents))), "")

    def vouched(self) -> tuple[list[str], list[str]]:
        """Each node's name and term, as far as the types can vouch for them.

        With no other CD4 type among them, "naive CD4 T" was never told from memory: it is "CD4 T".
        """
        names, terms = list(self.nodes), list(map(self.term, self.nodes))
        named, known = (
            {term: node for node, term in self.terms.items()},
            list(map(self.term, self.types)),
        )
        for at, name in enumerate(self.types):
            if name and (wider := untold(known[at], known[:at] + known[at + 1 :])):
                node = self.nodes.index(name)
                names[node], terms[node] = named.get(wider, ontology().names[wider]), wider
        return names, terms

    def under(self, distances: np.ndarray, nearest: np.ndarray, apart: np.ndarray) -> np.ndarray:
        """New types × nodes, for new types that lie so far `apart` from their `nearest` known one.

        One lies under a node if two of that node's own types have at least that distance, and
        the node is no type itself: a cell that fits no type must not get the name of one.
        """
        widths = [
            distances[np.ix_(own, own)].max() if own.sum() > 1 else -np.inf for own in self.holds
        ]
        return self.holds.T[nearest] & (apart[:, None] < widths) & ~np.isin(self.nodes, self.types)


def term_column(terms: Sequence[str], codes: np.ndarray) -> pd.Categorical:
    """It is missing where there is none."""
    found = categorical([*terms, ""], codes)
    return found.remove_categories([""] if "" in found.categories else [])


def deepest(eligible: np.ndarray) -> np.ndarray:
    """For each row of cells × nodes, the deepest eligible node, or -1."""
    padded = np.column_stack([eligible, np.ones(len(eligible), dtype=bool)]).argmax(axis=1)
    return np.where(padded < eligible.shape[1], padded, -1)


@dataclass(frozen=True, eq=False)
class Groups:
    """A group is the cells that one study gives one node of the tree."""

    nodes: list[str]
    studies: np.ndarray
    sizes: np.ndarray
    matched: np.ndarray
    """Whether a group got its node from expression, and so makes no claim of its own."""
    locked: np.ndarray
    """Whether the label table locks all of a group's cells, so that its label is believed."""
    tree: Tree

    def locking(self, codes: np.ndarray, locked: np.ndarray) -> "Groups":
        """From each cell's group, or -1, and whether it is locked."""
        return replace(self, locked=np.bincount(codes + 1, ~locked, len(self.nodes) + 1)[1:] == 0)

    def _open_to(self, types: Sequence[str]) -> np.ndarray:
        """Groups × types: those under its node, less those under the study's finer labels."""
        groups = {
            key: at for at, key in enumerate(zip(self.studies.tolist(), self.nodes, strict=True))
        }
        found = np.zeros((len(groups) + 1, len(types)), dtype=bool)
        lines = [lineage(name, self.tree.parents) for name in types]
        for study in set(self.studies.tolist()):
            owners = [
                next((groups[study, n] for n in line if (study, n) in groups), -1) for line in lines
            ]
            found[owners, np.arange(len(types))] = True
        return found[:-1]

    def hierarchy(self, rests: Collection[str] = (), populations: int = 0) -> Hierarchy:
        """A label is a type of its own if it is in `rests`, or some study can mean by it
        fewer than two finer ones: one named subtype cannot show that it is all of its parent."""
        types, nodes = set[str](), np.array(self.nodes)
        depths = np.array([len(lineage(node, self.tree.parents)) for node in self.nodes])
        for depth in range(depths.max(), 0, -1):
            lacking = self._open_to(sorted(types)).sum(axis=1) < 2
            types.update(nodes[(depths == depth) & lacking].tolist())
        named = sorted(types.union(rests))
        return Hierarchy([*named, *[POPULATION] * populations], self.tree.parents, self.tree.terms)

    def untold(self, hierarchy: Hierarchy) -> np.ndarray:
        """For each node: whether it lies under a type, from whose other cells no study tells it.

        If one study says "Kupffer cell" and others "macrophage", those differ as the studies do.
        """
        count = self.studies.max(initial=0) + 1
        labels = sum_by_group(1.0 * hierarchy.below(self.nodes).T, self.studies, count)
        under = hierarchy.below(hierarchy.nodes) & ~np.eye(len(hierarchy.nodes), dtype=bool)
        found = np.zeros(len(under), dtype=bool)
        for up in np.flatnonzero(np.isin(hierarchy.nodes, hierarchy.types) & under.any(axis=1)):
            found |= under[up] & ~((labels > 0) & (labels < labels[:, [up]])).any(axis=0)
        return found

    def contestable(self, named: np.ndarray, meant: np.ndarray) -> np.ndarray:
        """Groups × types, as the arguments are: whether a type can take a cell from its label.

        One that no other study names has the advantage of this study's own batch effect. So it
        contests only the labels that have that too.
        """
        studies = sum_by_group(named.astype(np.float32), self.studies, self.studies.max() + 1) > 0
        elsewhere = studies.sum(axis=0) > studies[self.studies]
        alone = ~(elsewhere & meant).any(axis=1, keepdims=True)
        return (elsewhere | alone | meant) & ~self.locked[:, None]

    def least_shares(self, types: Sequence[str], lumps: bool, constants: Constants) -> np.ndarray:
        """Groups × types: the share of a group's cells that a type must hold for it to count.

        That is 0 for the types that its label means. Another one needs a study that tells it from
        them: `least_lump` if this study has no name for it, and half if it has, as after a swap.
        """
        meant, count = self._open_to(types), self.studies.max() + 1
        plain = meant & ((meant.sum(axis=1) == 1) & (self.sizes >= constants.enough_cells))[:, None]
        told = sum_by_group(plain.astype(np.float32), self.studies, count)
        witnesses = (
            meant @ (told.T @ told)
            - (meant * told[self.studies]).sum(1)[:, None] * told[self.studies]
        )
        named = sum_by_group(meant.astype(np.float32), self.studies, count)[self.studies] > 0
        others = np.where(named, 1 / 2, constants.least_lump)
        possible = (witnesses > 0) & lumps & ~self.locked[:, None]
        return np.where(meant, 0, np.where(possible, others, np.inf))
