"""From the sketch's labels and expression to its types."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from sida.core.groups import pair_codes, sum_by_group
from sida.labels.tree import Tree
from sida.model import matching
from sida.model.annotators import Labels, annotate
from sida.model.constants import Constants
from sida.model.discriminant import Discriminant, fit_types, group_weights, leave_one_out
from sida.model.hierarchy import Groups, Hierarchy
from sida.model.linalg import (
    TINY,
    codes_of,
    first_rows,
    group_means,
    nearest_centre,
    normalised,
    partition,
    squares,
)
from sida.model.novelty import Neighbourhoods
from sida.model.populations import Populations
from sida.model.transform import relative_depth, usual_detected


def uninformative(
    points: np.ndarray,
    labels: np.ndarray,
    batches: np.ndarray,
    studies: np.ndarray,
    constants: Constants,
) -> np.ndarray:
    """The studies whose labels differ, within batches, by little more than random ones would."""
    points, labels, batches, studies = (a[labels >= 0] for a in (points, labels, batches, studies))
    if not len(points):
        return studies
    blocks = pair_codes(batches, studies)
    groups = pair_codes(blocks, labels)
    means = group_means(points, groups)[groups]
    parts = (means - group_means(points, blocks)[blocks], points - means)
    between, within = (np.bincount(studies, squares(part)) for part in parts)
    cells = np.bincount(studies)
    count, wholes = (np.bincount(studies[first_rows(codes)]) for codes in (groups, blocks))
    alike = between * (cells - count) < constants.least_f_ratio * within * (count - wholes)
    return np.flatnonzero(alike & (cells >= constants.enough_cells * count))


@dataclass(frozen=True, eq=False)
class Evidence:
    """The sketch's cells, and all that is known of them without labels."""

    profiles: sparse.csr_matrix
    batches: np.ndarray
    studies: np.ndarray
    conditions: np.ndarray
    aligned: np.ndarray
    clusters: np.ndarray
    variety: np.ndarray
    model: Discriminant
    constants: Constants
    seed: int

    @property
    def rng(self) -> np.random.Generator:
        """A new one for each step, so that a change to one label alters no other draw."""
        return np.random.default_rng(self.seed)

    def groups(
        self, tree: Tree, uses: np.ndarray, nodes: list[str], studies: np.ndarray, merge: bool
    ) -> tuple[Groups, np.ndarray, pd.DataFrame]:
        """`uses` is each cell's (study, label), or -1, and `nodes` and `studies` are each use's.

        Returns the groups, each use's group, and the table of related types.
        """
        codes, names = pd.factorize(pd.Series(nodes, dtype=object))
        rows, used = np.flatnonzero(uses >= 0), np.zeros((studies.max() + 1, len(names)), bool)
        own, used[studies, codes] = codes[uses[rows]], True
        sizes = np.bincount(pairs := pair_codes(own, self.studies[rows]))
        weights = (group_weights(sizes, self.constants) / sizes)[pairs].astype(np.float32)
        cells = sparse.csr_matrix((weights, (own, rows)), (len(names), len(uses)))
        means = matching.Means.of(self.model, self.profiles, cells)
        into = np.arange(len(names))
        if merge:
            seen = pd.crosstab(own, self.conditions[rows]).to_numpy()
            into = matching.match_names(tree, names.tolist(), used, seen, means, self.constants)
        tree, renamed = tree.merged(dict(zip(names, names[into], strict=True)))
        final = [renamed[name] for name in names]
        used[studies, into[codes]] = True
        related = matching.related(final, used, means.pooled(into), self.constants)

        of_uses = pair_codes(studies, into[codes])
        first = first_rows(of_uses)
        groups = Groups(
            [final[code] for code in codes[first]],
            studies[first],
            np.bincount(of_uses[uses[rows]], minlength=len(first)),
            (into[codes] != codes)[first],
            np.zeros(len(first), dtype=bool),
            tree,
        )
        return groups, of_uses, related

    def _posterior(
        self, members: np.ndarray, codes: np.ndarray, labels: Labels
    ) -> tuple[Discriminant, np.ndarray]:
        """Each cell is scored by the means of the others."""
        model, shares = fit_types(self.model, self.profiles, members, self.studies, self.constants)
        lengths = model.squared_lengths(self.profiles)
        products = leave_one_out(shares, self.profiles @ model.weights, lengths)
        scores = model.scores(self.profiles, products, self.constants.scale_precision)
        return model, annotate(scores, codes, self.batches, labels, self.constants).given_label

    def _votes(self, labelled: np.ndarray) -> np.ndarray:
        """Cells × types: the labelled cells of each one's cluster, in which studies count alike."""
        pairs, half = pair_codes(self.clusters, self.studies), self.constants.half_weight_cells
        sizes = np.bincount(pairs, labelled.sum(axis=1))[pairs, None] + half
        votes = sum_by_group(labelled / sizes, self.clusters, self.clusters.max() + 1)
        return (votes + 1 / (half * len(labelled.T)))[self.clusters]

    def _novelty(
        self, model: Discriminant, members: np.ndarray, free: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The probability that each cell is of no known type, and its place among such cells."""
        constants, types, detected = (
            self.constants,
            members.argmax(axis=1),
            np.diff(self.profiles.indptr),
        )
        depth = relative_depth(detected, usual_detected(detected, members)[types])
        cells = self.profiles, members, depth, self.batches, self.batches.max() + 1
        judged = Neighbourhoods.of(model, *cells, constants, self.rng).judge(
            self.profiles, types, self.batches
        )
        # Cells that the alignment has put among those of a labelled type are of no new one.
        centres = partition(self.aligned, constants.state_cells, self.rng)
        near = codes_of(nearest_centre(self.aligned, centres))
        company = np.bincount(near, ~free) / np.bincount(near) / (~free).mean()
        company = np.minimum(company, 1)[near] * self.variety
        # A batch of one kind shows no batch effect, so only the others' misfit can excuse it.
        unexcused = (1 - self.variety) * judged.unusual()
        return np.maximum(judged.novelty(constants) * (1 - company), unexcused), judged.points

    def infer(
        self, groups: Groups, codes: np.ndarray, doubt: bool, lumps: bool
    ) -> tuple[Hierarchy, Labels, np.ndarray, np.ndarray, np.ndarray]:
        """The types, cells × types weights that teach them, and each cell's type and novelty."""
        constants, nodes = self.constants, np.append(groups.nodes, "")[codes]

        def start(hierarchy: Hierarchy) -> tuple[Labels, np.ndarray]:
            """With the cells whose label is one type, or may be if no other label teaches it."""
            least = groups.least_shares(hierarchy.types, doubt and lumps, constants)
            named = np.array(groups.nodes)[:, None] == hierarchy.types
            alone = named & ((least == 0).sum(axis=1) == 1)[:, None]
            seeds = np.pad(np.where(alone.any(axis=0), alone, named), ((0, 1), (0, 0)))[codes]
            return Labels(least, groups.studies, doubt & ~groups.locked), seeds.astype(np.float32)

        labels, seeds = start(hierarchy := groups.hierarchy())
        # A stray label, which few others of its cluster share, teaches little at first.
        model, members = self._posterior(seeds * normalised(self._votes(seeds)), codes, labels)
        votes = self._votes(members * (codes >= 0)[:, None]) ** constants.vote_power
        members = normalised(members * np.where(seeds.any(axis=1, keepdims=True), 1, votes))
        novelty = np.zeros(len(codes), dtype=np.float32)
        if (free := np.isin(nodes, hierarchy.types, invert=True)).any():
            novelty, points = self._novelty(model, members, free)
            novelty *= free
            new, found = novelty > constants.population_limit, np.full(len(codes), -1)
            points = points[nameless := new & (codes < 0)]
            found[nameless] = Populations.among(points, constants, self.rng).of(points)
            sizes = Counter(nodes[new & (codes >= 0)].tolist())
            rests = [node for node, size in sizes.items() if size >= constants.enough_cells]
            known, hierarchy = hierarchy.types, groups.hierarchy(rests, found.max() + 1)
            (labels, seeds), types = start(hierarchy), np.array(hierarchy.types)
            members = members @ (np.array(known)[:, None] == types)
            found[found >= 0] += len(known) + len(rests)
            for node in rests:
                found[new & (nodes == node)] = hierarchy.types.index(node)
            members[found >= 0] = np.eye(len(types))[found[found >= 0]]

        # A cell that has left its label teaches nothing, or it would be its own evidence.
        weights = np.vstack(
            [labels.least_shares == 0, np.full(len(seeds.T), constants.unlabelled_weight)]
        )
        weights = weights.astype(np.float32)[codes]
        members = self._posterior(members * weights + TINY * seeds, codes, labels)[1]
        return hierarchy, labels, members * weights + TINY * seeds, members.argmax(axis=1), novelty
