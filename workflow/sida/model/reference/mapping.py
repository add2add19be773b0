"""Mapping a query: the atlas's own route, with the types fixed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from sida.core import blocks
from sida.core.columns import categorical
from sida.core.groups import rows_by_group, sum_by_group
from sida.model import populations, sketch
from sida.model.alignment import align
from sida.model.constants import Constants
from sida.model.hierarchy import UNKNOWN, Hierarchy, deepest, term_column
from sida.model.linalg import normalised
from sida.model.novelty import Judged, Neighbourhoods, radius
from sida.model.populations import Populations
from sida.model.reference.genes import Match
from sida.model.reference.landmarks import on_island
from sida.model.transform import Scorer, Transform, relative_depth
from sida.preprocess import log_normalise

if TYPE_CHECKING:
    from sida.model.reference.model import Reference

SHARPNESS = ("1", "depth", "genes", "temperature")
CONFIDENCE_TERMS = ("odds of neighbours", *SHARPNESS[1:-1], *(f"odds × {n}" for n in SHARPNESS))
"""There is no constant, so that a tie between two types can never be made to look sure."""


class Query(NamedTuple):
    matrix: blocks.Matrix
    """Linear values."""
    match: Match
    genes: np.ndarray
    """The name of each column, or "" for one that is no gene."""
    samples: pd.Categorical


class Mapped(NamedTuple):
    table: pd.DataFrame
    """The columns that `obs` gains."""
    embedding: np.ndarray
    umap: np.ndarray | None
    populations: pd.DataFrame
    found: np.ndarray
    """For each of the model's genes, whether every sample measured it."""
    empty: int
    """The number of cells that express too few of those genes."""


class Evidence(NamedTuple):
    """For each cell, before the two logistic models."""

    embedding: np.ndarray
    probabilities: np.ndarray
    judged: Judged
    confidence_terms: np.ndarray
    usable: np.ndarray


@dataclass(frozen=True, eq=False)
class Route:
    """The reference, set up for the samples of a query that measured one set of genes."""

    match: Match
    transform: Transform
    hierarchy: Hierarchy
    around: Neighbourhoods
    constants: Constants

    @classmethod
    def of(
        cls,
        reference: Reference,
        match: Match,
        logged: sparse.csr_matrix,
        batches: np.ndarray,
        count: int,
    ) -> Route:
        """From a sketch of the query, and its cells' samples among `count`."""
        constants, classifier = reference.constants, reference.classifier
        if (usable := np.diff(logged.indptr) >= constants.enough_genes).any():
            logged, batches = logged[usable], batches[usable]
        scorer, placer = (
            Scorer(own, match.found, constants) for own in (classifier, reference.placer)
        )
        shifts = scorer.batch_shifts(read := scorer.read(logged), batches, count)
        members = classifier.probabilities(scorer.scores(read, shifts[batches]))
        usual = classifier.detected[members.argmax(axis=1)] * scorer.share
        cells = read.profiles, members, relative_depth(np.diff(logged.indptr), usual), batches
        around = Neighbourhoods.of(scorer.model, *cells, count, constants, np.random.default_rng(0))
        transform = Transform(scorer, placer, reference.encoder.of_genes(match.found), shifts)
        return cls(match, transform, reference.hierarchy, around, constants)

    def evidence(self, logged: sparse.csr_matrix, batches: np.ndarray) -> Evidence:
        done, scorer = self.transform(logged, batches), self.transform.scorer
        best, detected = done.scores + scorer.classifier.log_prior, np.diff(logged.indptr)
        best, proba = best.argmax(axis=1), scorer.classifier.probabilities(done.scores)
        judged = self.around.judge(done.profiles, batches, scorer.share)
        least = self.constants.least_membership
        own, votes = (each[np.arange(len(best)), best] for each in (proba, judged.votes))
        odds, agreed = (np.log((each + least) / (1 - each + least)) for each in (own, votes))
        depth = relative_depth(detected, scorer.classifier.detected[best] * scorer.share)
        fixed = np.log([scorer.share, 1 / scorer.classifier.weight])
        sharpness = np.column_stack([np.ones(len(best)), depth, np.tile(fixed, (len(best), 1))])
        terms = np.column_stack([agreed, sharpness[:, 1:-1], odds[:, None] * sharpness])
        return Evidence(
            done.embedding, proba, judged, terms, detected >= self.constants.enough_genes
        )

    def answer(
        self, found: Populations, block: sparse.csr_matrix, batches: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Codes and numbers for each cell."""
        constants, holds = self.constants, self.hierarchy.holds
        embedding, proba, judged, terms, usable = self.evidence(self.match.logged(block), batches)
        best, right = proba.argmax(axis=1), expit(terms @ constants.confidence_weights)[:, None]
        usable &= np.array(self.hierarchy.types)[best] != UNKNOWN
        new = np.where(usable, judged.novelty(constants), 1)[:, None]
        others = normalised(proba * (np.arange(len(holds.T)) != best[:, None])) @ holds.T
        model = self.transform.scorer.model
        under = self.hierarchy.under(model.distances, best, judged.excess() * radius(model.gram))
        chances = (right + (1 - right) * others) * ((1 - new) * holds.T[best] + new * under)
        unknown = new[:, 0] > constants.novelty_limit
        return {
            "best": np.where(usable, best, -1),
            "predicted": np.where(unknown, -1, best),
            "confident": deepest((chances >= constants.confident) & usable[:, None]),
            "under": deepest(under),
            "population": np.where(unknown & usable, found.of(judged.points), -1),
            "confidence": ((1 - new) * right)[:, 0].astype(np.float32),
            "novelty": (new[:, 0] / constants.novelty_limit).astype(np.float32),
            "embedding": embedding,
        }


def _seen(count: int, block: sparse.csr_matrix, samples: np.ndarray) -> sparse.csr_matrix:
    return sum_by_group(block.sign(), samples, count)


def _by_genes(reference: Reference, query: Query) -> list[tuple[Match, np.ndarray]]:
    """The rows of the samples that measured each set of genes."""
    space, codes = reference.space, query.samples.codes.astype(int)
    counts = blocks.over(query.matrix, partial(_seen, codes.max() + 1), codes)
    seen, constants = reduce(add, (own for _, own in counts)), reference.constants
    matches = [space.without_filled(query.match, own.toarray()[0], constants) for own in seen]
    sets = pd.factorize(pd.Series([match.positions.tobytes() for match in matches]))[0]
    return [(matches[codes[rows[0]]], rows) for rows in rows_by_group(sets[codes])]


def _answers(
    reference: Reference, query: Query, match: Match, rows: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """For these rows, with those of them that were in the sketch."""
    constants, rng = reference.constants, np.random.default_rng(0)
    whole = len(rows) == query.matrix.shape[0]
    matrix = query.matrix if whole else blocks.sorted_rows(query.matrix, rows)
    batches = np.unique(query.samples.codes[rows], return_inverse=True)[1]
    drawn, logged, ranks = sketch.draw(matrix, match.logged, batches, [], constants, rng)
    batches = ranks[batches]
    route = Route.of(reference, match, logged, batches[drawn], len(ranks))
    *_, judged, _, usable = route.evidence(logged, batches[drawn])
    strange = judged.points[usable & (judged.novelty(constants) > constants.novelty_limit)]
    answer = partial(route.answer, Populations.among(strange, constants, rng))
    parts = [part for _, part in blocks.over(matrix, answer, batches)]
    return {key: np.concatenate([p.pop(key) for p in parts]) for key in [*parts[0]]}, rows[drawn]


def _aligned(
    reference: Reference, embedding: np.ndarray, types: np.ndarray, batches: np.ndarray
) -> np.ndarray:
    """Onto the atlas's targets, but for what lies along its conditions."""
    targets, responses, aligned = reference.targets, reference.responses, np.empty_like(embedding)
    along = np.linalg.pinv(responses, reference.constants.least_membership) @ responses
    for rows in rows_by_group(batches):
        members = (types[rows, None] == np.arange(len(responses))).astype(np.float32)
        offsets = normalised(members, axis=0).T @ embedding[rows] - targets.centres
        kept = members @ np.einsum("td,tde->te", offsets, along)
        moved = align(
            embedding[rows] - kept, batches[rows], (members, members), reference.constants, targets
        )
        aligned[rows] = moved[0] + kept
    return aligned


def _umap(
    reference: Reference, embedding: np.ndarray, types: np.ndarray, new: np.ndarray
) -> np.ndarray | None:
    if (umap := (landmarks := reference.landmarks).place(embedding)) is None:
        return None
    for kind in np.flatnonzero(landmarks.islands[:, -1]):
        if len(rows := np.flatnonzero(types == kind)):
            umap[rows] = on_island(embedding[rows], landmarks.islands[kind])
    taken = landmarks.islands[:0]
    for code in range(new.max() + 1):
        taken = np.vstack([taken, landmarks.island(np.median(umap[new == code], axis=0), taken)])
        umap[new == code] = on_island(embedding[new == code], taken[-1])
    return umap


def map_query(reference: Reference, query: Query, aligned: bool) -> Mapped:
    sets, parts, count = _by_genes(reference, query), [], 0
    for match, rows in sets:
        own, drawn = _answers(reference, query, match, rows)
        own["population"][own["population"] >= 0] += count
        parts.append((own, drawn))
        count = max(count, own["population"].max() + 1)
    order = np.argsort(np.concatenate([rows for _, rows in sets]))
    found = {key: np.concatenate([own.pop(key) for own, _ in parts])[order] for key in [*own]}
    embedding, hierarchy = found["embedding"], reference.hierarchy
    if aligned:
        embedding = _aligned(reference, embedding, found["predicted"], query.samples.codes)
    types, (nodes, terms) = [*hierarchy.types, UNKNOWN], hierarchy.vouched()
    table = pd.DataFrame(
        {
            "best_label": categorical(types, found["best"]),
            "predicted_label": categorical(types, found["predicted"]),
            "confidence": found["confidence"],
            "novelty": found["novelty"],
            "confident_label": categorical([*nodes, UNKNOWN], found["confident"]),
            "confident_term": term_column(terms, found["confident"]),
            "population": (
                new := populations.by_size(found["population"], reference.constants.enough_cells)
            ),
        }
    )
    cells = table[["population", "novelty"]].assign(
        sample=query.samples,
        nearest_type=table["best_label"],
        under=categorical([*hierarchy.nodes, ""], found["under"]),
    )
    rows = np.sort(np.concatenate([drawn for _, drawn in parts])) if count else np.zeros(0, int)
    logged = log_normalise(
        blocks.take(query.matrix, rows) @ sparse.diags(1.0 * (query.genes != ""))
    )
    usual = np.log1p(np.append(reference.space.levels, np.inf))[query.match.positions]
    described = populations.describe(
        cells, rows, logged, query.genes, reference.constants, usual=usual
    )
    measured = np.all([match.found for match, _ in sets], axis=0)
    empty = int((found["best"] < 0).sum()) * (UNKNOWN not in hierarchy.types)
    umap = _umap(reference, embedding, found["predicted"], new.codes)
    return Mapped(table, embedding, umap, described, measured, empty)
