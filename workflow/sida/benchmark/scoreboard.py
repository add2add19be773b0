"""Scores of an integration that are taken on something that the method was not told."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from sida.benchmark.holdouts import Holdout, as_given, spoiled
from sida.benchmark.truth import Truth
from sida.core.cells import UNLABELLED, Cells
from sida.core.design import CLEAR_SHARE
from sida.core.groups import rows_by_group
from sida.core.neighbours import mixed, nearest, nearest_others
from sida.core.sampling import deep_sample, stratified_sample
from sida.preprocess import principal_components

VOTERS = 15
FEWEST_TO_LEARN = 20
FEWEST_TO_SCORE = 10
STRUCTURE_NEIGHBOURS = 15
STRUCTURE_COMPONENTS = 30
FEWEST_WITH_STRUCTURE = 60
MERGED_RISE = 0.15
GAP_BELOW = 0.5

ByType = list[tuple[str, float]]
"""The values that a score averages, each with its cell type."""


def _between(points: np.ndarray, upper: np.ndarray) -> float:
    """The share of cells in the middle half of the way from one half's centre to the other's."""
    low, high = points[~upper].mean(axis=0), points[upper].mean(axis=0)
    length = np.square(high - low).sum()
    return float((np.abs((points - low) @ (high - low) - length / 2) < length / 4).mean())


class Trial(NamedTuple):
    """What a method made of one holdout. Both have a row for every cell."""

    embedding: np.ndarray
    scored: np.ndarray


@dataclass
class Scoreboard:
    """One draw of hidden and shuffled cells, on which any number of methods can be scored."""

    cells: Cells
    seed: int = 0
    max_cells: int = 20_000

    def with_seed(self, seed: int) -> "Scoreboard":
        """Another draw, which shares all that no seed changes."""
        other = copy(self)
        other.seed = seed
        vars(other).pop("holdouts", None)
        return other

    @cached_property
    def holdouts(self) -> dict[str, Holdout]:
        every = (as_given(self.cells, self.seed), *spoiled(self.cells, self.seed))
        return {holdout.name: holdout for holdout in every}

    @cached_property
    def meanings(self) -> Truth:
        return Truth(self.cells)

    @property
    def truth(self) -> np.ndarray:
        return self.meanings.labels

    @cached_property
    def rows(self) -> np.ndarray:
        """The labelled cells, or a stratified sample of them."""
        labelled = np.flatnonzero(self.truth != UNLABELLED)
        return labelled[stratified_sample(self.truth[labelled], self.max_cells)]

    @cached_property
    def types(self) -> np.ndarray:
        return self.truth[self.rows]

    @cached_property
    def batches(self) -> np.ndarray:
        return self.cells.expression.batch_codes[self.rows]

    @cached_property
    def structure_rows(self) -> np.ndarray:
        """Spread over many batches, `rows` would hold too few cells of each for `structure`."""
        labelled = np.flatnonzero(self.truth != UNLABELLED)
        batches = self.cells.expression.batch_codes[labelled]
        return labelled[deep_sample(self.truth[labelled], batches, self.max_cells)]

    @cached_property
    def own_neighbours(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each large (batch, type): its rows, and their neighbours in the batch's own PCA."""
        expression, groups = self.cells.expression, []
        batches = expression.batch_codes[self.structure_rows]
        logged = expression.sample(self.structure_rows).logged_variable
        for batch in np.unique(batches):
            members = self.structure_rows[batches == batch]
            names, sizes = np.unique(self.truth[members], return_counts=True)
            if sizes.max() < FEWEST_WITH_STRUCTURE:
                continue
            own = principal_components(logged[batches == batch], STRUCTURE_COMPONENTS)
            for name in names[sizes >= FEWEST_WITH_STRUCTURE]:
                inside = self.truth[members] == name
                groups.append(
                    (members[inside], nearest_others(own[inside], STRUCTURE_NEIGHBOURS)[1])
                )
        return groups

    def _votes(self, trial: Trial) -> tuple[np.ndarray, np.ndarray]:
        """Scored cells' true type, and that of most of their nearest cells in other batches."""
        points, scored = (part[self.rows] for part in trial)
        names, codes = np.unique(self.types, return_inverse=True)
        voted = np.full(len(codes), -1)
        for batch in np.unique(self.batches):
            outside = self.batches != batch
            learnable = np.bincount(codes[outside], minlength=len(names)) >= FEWEST_TO_LEARN
            asked = scored & ~outside & learnable[codes]
            if asked.any():
                ballots = codes[outside][nearest(points[outside], points[asked], VOTERS)[1]]
                voted[asked] = [np.bincount(ballot).argmax() for ballot in ballots]
        truth = self.types[voted >= 0]
        return truth, self.meanings.read(names[voted[voted >= 0]], truth)

    def transfer(self, trial: Trial) -> ByType:
        """F1 of the vote."""
        from sklearn.metrics import f1_score

        truth, voted = self._votes(trial)
        names, sizes = np.unique(truth, return_counts=True)
        if not len(names := names[sizes >= FEWEST_TO_SCORE]):
            return []
        return list(zip(names, f1_score(truth, voted, labels=names, average=None), strict=True))

    def recall(self, trial: Trial) -> ByType:
        """The share of a type's scored cells that the vote puts right."""
        truth, voted = self._votes(trial)
        return [(name, (voted[truth == name] == name).mean()) for name in np.unique(truth)]

    def transfer_and_mixing(self, trial: Trial) -> ByType:
        """The geometric mean of the two scores, which belongs to no one type."""
        parts = [[value for _, value in score(trial)] for score in (self.transfer, self.mixing)]
        return [("", np.sqrt(np.mean(parts[0]) * np.mean(parts[1])))] if all(parts) else []

    def _between_halves(self, whole: Trial, halved: Trial) -> list[tuple[str, float, float]]:
        """For each type that was cut, the share of cells between its halves, uncut and cut."""
        shares = []
        for name in np.unique(self.truth[halved.scored]):
            rows = self.truth == name
            before, after = (
                _between(t.embedding[rows], halved.scored[rows]) for t in (whole, halved)
            )
            if before:
                shares.append((name, before, after))
        return shares

    def continuity(self, whole: Trial, halved: Trial) -> ByType:
        shares = self._between_halves(whole, halved)
        return [(name, min(1.0, after / before)) for name, before, after in shares]

    def mixing(self, trial: Trial, between: str = "batch") -> ByType:
        """Within a type and condition: the share of neighbours from other batches, over chance.

        A type's cells are joined by those of the finer labels that it stands for.
        """
        (points, scored), ratios = (part[self.rows] for part in trial), []
        design, sources = self.cells.expression.design, self.cells.obs[between].iloc[self.rows]
        conditions = design.cell_conditions[self.rows] if design else np.zeros(len(points), int)
        codes = pd.factorize(sources)[0]
        for name in np.unique(self.types):
            finer = [fine for coarse, fine in self.meanings.nested if coarse == name]
            rows = np.flatnonzero(np.isin(self.types, [name, *finer]))
            for members in map(rows.__getitem__, rows_by_group(conditions[rows])):
                asked = scored[members] & (self.types[members] == name)
                if not np.isnan(ratio := mixed(points[members], codes[members], asked)):
                    ratios.append((name, ratio))
        return ratios

    def study_mixing(self, trial: Trial) -> ByType:
        return self.mixing(trial, "study")

    @cached_property
    def responding(self) -> dict[str, np.ndarray]:
        """The rows of each type whose conditions differ beyond their samples, unintegrated."""
        if not (design := self.cells.expression.design):
            return {}
        found = {}
        for name in np.unique(self.types):
            moments = design.sample_means(self.cells.expression.pcs, 1.0 * (self.truth == name))
            if design.effects(*moments).replicated() >= CLEAR_SHARE:
                found[name] = self.rows[(self.types == name) & (design.codes[self.rows] >= 0)]
        return found

    def response(self, trial: Trial) -> ByType:
        """Within a type: the neighbours in other samples that share the condition, above chance."""
        design, found = self.cells.expression.design, []
        for name, rows in self.responding.items():
            assert design
            samples, conditions, shares = design.codes[rows], design.cell_conditions[rows], []
            for own in rows_by_group(samples):
                same, others = conditions == conditions[own[0]], samples != samples[own[0]]
                if not (same & others).any():  # its condition's only sample: half ask, half answer
                    others[own[::2]], own = True, own[1::2]
                same = same[others]
                if (
                    len(own) >= FEWEST_TO_SCORE
                    and min(same.sum(), (~same).sum()) >= FEWEST_TO_LEARN
                ):
                    around = nearest(
                        trial.embedding[rows[others]], trial.embedding[rows[own]], VOTERS
                    )
                    shares.append((same[around[1]].mean() - same.mean()) / (1 - same.mean()))
            if shares:
                found.append((name, float(np.mean(shares))))
        return found

    def structure(self, trial: Trial) -> ByType:
        """Within a batch and type: the share of its own neighbours kept, above chance."""
        shares = []
        for members, before in self.own_neighbours:
            _, after = nearest_others(trial.embedding[members], STRUCTURE_NEIGHBOURS)
            kept = (after[:, :, None] == before[:, None, :]).any(axis=2).mean()
            chance = STRUCTURE_NEIGHBOURS / (len(members) - 1)
            shares.append((self.truth[members[0]], (kept - chance) / (1 - chance)))
        return shares

    @cached_property
    def unintegrated_neighbours(self) -> np.ndarray:
        return nearest_others(self.cells.expression.pcs[self.rows], VOTERS)[1]

    def _neighbour_shares(self, neighbours: np.ndarray, scored: np.ndarray) -> pd.Series:
        """For each pair of types, the share of the second among the first's neighbours."""
        around = self.types[neighbours]
        own = np.repeat(self.types[scored], around.shape[1])
        pairs = pd.DataFrame(
            {"cell_type": own, "merged_with": self.meanings.read(around.ravel(), own)}
        )
        return pairs.groupby("cell_type")["merged_with"].value_counts(normalize=True)

    def overcorrection(self, embeddings: Mapping[str, np.ndarray]) -> pd.DataFrame:
        """Types whose cells have many more neighbours of another type than before integration,
        types in which a gap opened when each half had a name, and those whose response was erased.
        """
        halves = (Trial(embeddings[n], self.holdouts[n].scored) for n in ("given", "halved"))
        gaps = pd.DataFrame(self._between_halves(*halves), columns=["cell_type", "before", "after"])
        tables = [
            gaps[gaps["after"] < GAP_BELOW * gaps["before"]].assign(test="halved", merged_with="")
        ]
        kept = (self.cells.expression.pcs, embeddings["hidden"])
        shares = [dict(self.response(Trial(e, self.holdouts["hidden"].scored))) for e in kept]
        lost = pd.DataFrame({"before": shares[0], "after": shares[1]}).rename_axis("cell_type")
        lost = lost[
            lost["after"] < np.minimum(GAP_BELOW * lost["before"], lost["before"] - MERGED_RISE)
        ]
        tables.append(lost.reset_index().assign(test="condition", merged_with=""))
        for test in ("hidden", "subtype"):
            scored = self.holdouts[test].scored[self.rows]
            after = self._neighbour_shares(
                nearest_others(embeddings[test][self.rows], VOTERS, scored)[1], scored
            )
            before = self._neighbour_shares(self.unintegrated_neighbours[scored], scored)
            table = pd.DataFrame(
                {"before": before.reindex(after.index, fill_value=0), "after": after}
            )
            table = table.reset_index().assign(test=test)
            table["cells"] = table["cell_type"].map(pd.Series(self.types[scored]).value_counts())
            risen = table["after"] - table["before"] >= MERGED_RISE
            table = table[risen & (table["cells"] >= FEWEST_TO_LEARN)]
            same = map(self.meanings.may_be_same, table["cell_type"], table["merged_with"])
            tables.append(table[~np.fromiter(same, bool)])
        table = pd.concat(tables)[["test", "cell_type", "merged_with", "before", "after"]]
        return table.astype({"before": float, "after": float})
