"""From the sketch's labels and expression to its types."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import fdtrc

from sida.core.groups import pair_codes, sum_by_group
from sida.labels.tree import Tree
from sida.model import matching
from sida.model.annotators import Labels, annotate
from sida.model.constants import Constants
from sida.model.discriminant import Discriminant, cell_weights, leave_one_out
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
    """The studies whose labels differ, within batches, by no more than random ones might."""
    points, labels, batches, studies = (a[labels >= 0] for a in (points, labels, batches, studies))
    if not len(points):
        return studies
    blocks = pair_codes(batches, studies)
    groups = pair_codes(blocks, labels)
    means = group_means(points, groups)[groups]
    parts = (means - group_means(points, blocks)[blocks], points - means)
    between, within = (np.bincount(studies, squares(part)) for part in parts)
    cells, scatter = np.bincount(studies), parts[1].T @ parts[1]
    count, wholes = (np.bincount(studies[first_rows(codes)]) for codes in (groups, blocks))
    # An F test, in as many dimensions as the points' scatter fills (Box 1954)
    ratio = between * (cells - count) / (within * (count - wholes) + TINY)
    axes = np.trace(scatter) ** 2 / (squares(scatter).sum() + TINY)
    chance = fdtrc(axes * (count - wholes), axes * (cells - count), ratio)
    return np.flatnonzero(
        (chance > constants.significance) & (cells >= constants.enough_cells * count)
    )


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
    lengths: np.ndarray
    """The profiles' squared lengths under the model."""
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
        rows, into = np.flatnonzero(uses >= 0), np.arange(len(names))
        means = matching.Means.of(
            self.profiles[rows], self.aligned[rows], uses[rows], self.constants
        )
        if merge:
            seen = pd.crosstab(codes[uses[rows]], self.conditions[rows]).to_numpy()
            known = (studies, codes), seen, means, self.model, self.constants
            into = matching.match_names(tree, names.tolist(), *known)
        tree, renamed = tree.merged(dict(zip(names, names[into], strict=True)))
        final, kept = [renamed[name] for name in names], into[codes]
        apart = matching.dissimilarities(self.model, means.pooled(np.arange(len(kept)), kept))
        used = pd.crosstab(studies, kept).to_numpy() > 0
        related = matching.related(
            [final[at] for at in np.unique(kept)], used, apart, self.constants
        )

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

    def teaching(self, members: np.ndarray, named: np.ndarray) -> np.ndarray:
        """Cells × types weights in the means, in which every study counts alike.

        A cell that its label has not `named` teaches only a type that it is likely of. Together,
        a study's such cells move every type by the same share, or the rarest would recruit most.
        """
        members = members * (named[:, None] | (members > 1 / 2))
        weights = cell_weights(members, 2 * self.studies + named, self.constants)
        support = weights[named].sum(axis=0)
        support /= min(support.max() + TINY, 1)
        weights[~named] *= np.where(support > self.constants.least_membership, support, 1)
        return weights

    def _posterior(
        self, weights: np.ndarray, codes: np.ndarray, labels: Labels
    ) -> tuple[Discriminant, np.ndarray]:
        """Each cell is scored by the means of the others."""
        model = self.model.with_means(self.profiles, shares := normalised(weights, axis=0))
        products = leave_one_out(shares, self.profiles @ model.weights, self.lengths)
        scores = model.scores(self.profiles, products, self.constants.scale_precision)
        found = annotate(scores, codes, self.batches, labels, self.constants, model)
        return model, found.given_label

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
            self.profiles, self.batches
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
    ) -> tuple[Hierarchy, Labels, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The fields of `Types`, from `hierarchy` to `novelty`."""
        constants, nodes = self.constants, np.append(groups.nodes, "")[codes]

        def start(hierarchy: Hierarchy) -> tuple[Labels, np.ndarray]:
            """With the cells whose label is one type, or may be if no other label teaches it."""
            least = groups.least_shares(hierarchy.types, doubt and lumps, constants)
            named = np.array(groups.nodes)[:, None] == hierarchy.types
            alone = named & ((least == 0).sum(axis=1) == 1)[:, None]
            seeds = np.pad(np.where(alone.any(axis=0), alone, named), ((0, 1), (0, 0)))[codes]
            slips = doubt & groups.contestable(named, least == 0)
            return Labels(least, groups.studies, slips), seeds.astype(np.float32)

        labels, seeds = start(hierarchy := groups.hierarchy())
        # A stray label, which few others of its cluster share, teaches little at first.
        first = self.teaching(seeds * normalised(self._votes(seeds)), seeds.sum(axis=1) > 0)
        model, members = self._posterior(first, codes, labels)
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
        meant = np.pad(labels.least_shares == 0, ((0, 1), (0, 0)), constant_values=True)[codes]
        teaching = partial(self.teaching, named=seeds.sum(axis=1) > 0)
        members = self._posterior(teaching(members * meant + TINY * seeds), codes, labels)[1]
        likeliest, members = members.argmax(axis=1), members * meant + TINY * seeds
        return hierarchy, labels, members, teaching(members), likeliest, novelty
