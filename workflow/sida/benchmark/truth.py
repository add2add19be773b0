"""What scores are taken against: the meanings of the labels, and not their spellings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sida.core.cells import Cells
from sida.labels.hierarchy import lineage, relabel, true_labels
from sida.labels.tree import Tree, studies_of, tree_of


@dataclass(frozen=True, eq=False)
class Truth:
    """Only the words decide. Otherwise a method would lose by joining a type across studies."""

    cells: Cells

    @cached_property
    def tree(self) -> Tree:
        return tree_of(self.cells.with_labels(true_labels(self.cells)))

    @cached_property
    def names(self) -> dict[str, str]:
        """Of each node that a label names. It is the atlas's name, less any study's."""
        return {node: self.tree.labels.get(node, node) for node in self.tree.nodes.values()}

    def spelled(self, labels: np.ndarray) -> np.ndarray:
        """With synonyms, such as "CD16 Mono" and "FCGR3A+ Mono", under one of them."""
        same = {label: self.names[node] for (_, label), node in self.tree.nodes.items()}
        return relabel(true_labels(self.cells, labels), same)

    @cached_property
    def labels(self) -> np.ndarray:
        return self.spelled(self.cells.labels)

    @cached_property
    def nested(self) -> set[tuple[str, str]]:
        """Each label with each finer one that it stands for, as one study's T does another's CD4 T.

        It does if half of its cells are in studies that use neither that one nor any between them.
        """
        counts = pd.crosstab(self.labels, studies_of(self.cells).to_numpy())
        pairs = set()
        for node in self.names:
            line = [self.names[up] for up in lineage(node, self.tree.parents) if up in self.names]
            for at, coarse in enumerate(line[1:], start=1):
                own = counts.loc[coarse]
                if 2 * own[counts.loc[line[:at]].any()].sum() <= own.sum():
                    pairs.add((coarse, line[0]))
        return pairs

    def read(self, calls: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """The `calls`, with each that is right at another depth put as its `truth` is."""
        right = [*self.nested, *(pair[::-1] for pair in self.nested)]
        return np.where(pd.MultiIndex.from_arrays([calls, truth]).isin(right), truth, calls)

    def may_be_same(self, first: str, second: str) -> bool:
        """Whether the words leave it open, as those of two studies' own names for states do."""
        nodes = {label: node for node, label in self.names.items()}
        return self.tree.may_be_same(nodes[first], nodes[second])


def groups_batches(obs: pd.DataFrame) -> bool:
    """Whether there are several studies, and they are not just the batches."""
    return "study" in obs and 1 < obs["study"].nunique() != obs["batch"].nunique()
