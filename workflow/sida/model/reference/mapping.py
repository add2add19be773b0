"""Mapping a query in a few passes over its blocks, sample by sample."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from sida.core.columns import categorical
from sida.core.groups import rows_by_group, sum_by_group
from sida.core.parallel import THREADS, each
from sida.labels.hierarchy import lineage
from sida.model.features import chunks
from sida.model.reference import populations
from sida.model.reference.classifier import NOVELTY_LIMIT, UNKNOWN, Prediction
from sida.model.reference.genes import Match
from sida.model.reference.neighbourhood import Context
from sida.model.reference.placement import on_island
from sida.preprocess import log_normalise

if TYPE_CHECKING:
    from sida.model.reference.model import Reference

FEWEST_CONTEXT_CELLS = 500
PIECES_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class Query:
    blocks: Callable[[], Iterable[sparse.csr_matrix]]
    """Gives consecutive blocks of rows of linear values, anew for each pass."""
    match: Match
    genes: np.ndarray
    """The name of each column, or "" for one that is no gene."""
    samples: pd.Categorical

    def pieces(self) -> Iterator[tuple[np.ndarray, sparse.csr_matrix]]:
        """Rows of one sample each, and their values."""
        start = 0
        for block in self.blocks():
            for rows in rows_by_group(self.samples.codes[start : start + block.shape[0]]):
                for chunk in chunks(len(rows)):
                    yield start + rows[chunk], block[rows[chunk]]
            start += block.shape[0]


class Mapped(NamedTuple):
    table: pd.DataFrame
    """The columns that `obs` gains."""
    embedding: np.ndarray
    umap: np.ndarray | None
    populations: pd.DataFrame
    found: np.ndarray
    """For each of the model's genes, whether every sample measured it."""
    empty: int
    """The number of cells without counts in those genes."""


class Reader:
    """The reference, set up for the samples that measured one set of genes."""

    def __init__(self, reference: Reference, match: Match) -> None:
        self.match, self.classifier, self.founding = match, reference.classifier, reference.founding
        self.read = self.classifier.scorer(match.found)
        self.place = self.founding and self.founding.scorer(match.found)
        self.encoder = reference.encoder.restricted(match.found)


class Sample:
    """One sample's context, and the populations in it."""

    def __init__(self, reader: Reader, logged: list[sparse.csr_matrix]) -> None:
        self.reader, self.context = reader, None
        self.populations, self.departures = np.full(1, -1), np.zeros((0, len(reader.match.found)))
        cells, classifier = sparse.vstack(logged, format="csr"), reader.classifier
        cells = cells[np.diff(cells.indptr) > 0]
        if cells.shape[0] < 2:
            return
        own = classifier.predict(evidence := reader.read(cells.toarray()))
        self.context = Context.of(reader.read, evidence, own)
        revised = self.context.revise(self.context.links, own, classifier.allowance)
        novelty = classifier.conclude(revised, evidence).novelty
        self.populations = populations.candidates(
            self.context.links, self.context.space.points, novelty, classifier.constants
        )
        groups, model = self.populations + 1, reader.read.part
        sums = sum_by_group(evidence.profiles, groups, groups.max() + 1)[1:]
        centred = sums / np.bincount(groups)[1:, None] - model.means.mean(axis=0)
        self.departures = np.zeros((len(sums), len(reader.match.found)))
        self.departures[:, reader.match.found] = centred / np.sqrt(model.variances)

    def answer(self, values: sparse.csr_matrix) -> tuple[Prediction, np.ndarray, np.ndarray]:
        """What is said of some of its cells, their populations and their embedding."""
        reader, classifier = self.reader, self.reader.classifier
        logged = reader.match.logged(values).toarray()
        found = own = classifier.predict(evidence := reader.read(logged))
        population = np.full(len(logged), -1)
        if self.context:
            links = self.context.space.links(evidence)
            found = self.context.revise(links, own, classifier.allowance)
        found, empty = classifier.conclude(found, evidence), ~logged.any(axis=1)
        if self.context:
            unknown = (found.novelty > NOVELTY_LIMIT) & ~empty
            population = populations.by_vote(links, self.populations, unknown)
        if reader.founding and reader.place:
            own = reader.founding.predict(evidence := reader.place(logged))
        embedding = reader.encoder.embed(logged, own.probabilities, evidence.products)
        found.novelty[empty] = classifier.constants.empty_novelty
        return (
            found._replace(probabilities=found.probabilities * ~empty[:, None]),
            population,
            embedding,
        )


@dataclass(frozen=True, eq=False)
class Mapping:
    reference: Reference
    query: Query

    def _readers(self) -> list[Reader]:
        query, constants = self.query, self.reference.classifier.constants
        count = len(query.samples.categories)
        if not self.reference.space.detection.any():
            return [Reader(self.reference, query.match)] * count
        seen = np.zeros((count, len(query.genes)), dtype=np.int32)
        for rows, values in query.pieces():
            columns = values.indices[values.data > 0]
            seen[query.samples.codes[rows[0]]] += np.bincount(columns, minlength=seen.shape[1])
        space, made = self.reference.space, {}
        matches = [space.without_filled(query.match, own, constants.zero_filled) for own in seen]
        for match in matches:
            if match.positions.tobytes() not in made:
                made[match.positions.tobytes()] = Reader(self.reference, match)
        return [made[match.positions.tobytes()] for match in matches]

    @cached_property
    def samples(self) -> list[Sample]:
        readers, constants = self._readers(), self.reference.classifier.constants
        codes, rng = self.query.samples.codes, np.random.default_rng(0)
        most = np.clip(
            constants.all_context_cells // len(readers),
            FEWEST_CONTEXT_CELLS,
            constants.context_cells,
        )
        drawn = np.zeros(len(codes), dtype=bool)
        for rows in rows_by_group(codes):
            drawn[rng.permutation(rows)[: int(most)]] = True
        logged = [[sparse.csr_matrix((0, r.match.found.sum()), dtype=np.float32)] for r in readers]
        for rows, values in self.query.pieces() if constants.neighbours else ():
            logged[codes[rows[0]]].append(readers[codes[rows[0]]].match.logged(values[drawn[rows]]))
        return each(lambda pair: Sample(*pair), zip(readers, logged, strict=True), THREADS.get())

    @cached_property
    def _ancestors(self) -> tuple[list[str], np.ndarray]:
        """The types' ancestors, narrowest first, and for each whether each type lies under it."""
        parents = self.reference.origin.get("parents", {})
        lines = [lineage(name, parents) for name in self.reference.types.tolist()]
        under = {up: [up in line for line in lines] for line in lines for up in line[1:]}
        names = sorted(under, key=lambda name: (sum(under[name]), -len(lineage(name, parents))))
        return names, np.array([under[name] for name in names], bool).reshape(-1, len(lines))

    def _confident(self, found: Prediction, best: np.ndarray) -> np.ndarray:
        """Each cell's position among the types and then their ancestors, or -1."""
        under, sure = self._ancestors[1], self.reference.classifier.constants.sure
        others = found.probabilities.astype(np.float64)
        others[np.arange(len(best)), best] = 0
        within = others @ under.T / (others.sum(axis=1, keepdims=True) + 1e-30)
        chances = found.confidence[:, None] + (found.known - found.confidence)[:, None] * within
        enough = np.c_[found.confidence >= sure, (chances >= sure) & under.T[best]]
        level = enough.argmax(axis=1)
        return np.where(enough.any(axis=1), np.where(level, under.shape[1] + level - 1, best), -1)

    def _answers(self) -> tuple[pd.DataFrame, np.ndarray]:
        """Codes and numbers for each cell, and the embedding."""
        codes, reference = self.query.samples.codes, self.reference
        counts = [len(sample.departures) for sample in self.samples]
        merged = populations.merged(
            np.vstack([sample.departures for sample in self.samples]),
            np.repeat(np.arange(len(counts)), counts),
            reference.classifier.constants,
        )
        own_codes = [np.append(part, -1) for part in np.split(merged, np.cumsum(counts)[:-1])]
        labels, numbers = np.empty((len(codes), 3), np.int32), np.empty((len(codes), 2), np.float32)
        embedding = np.empty((len(codes), reference.centroids.centres.shape[1]), dtype=np.float32)

        def answer(piece: tuple[np.ndarray, sparse.csr_matrix]) -> None:
            rows, values = piece
            found, population, embedding[rows] = self.samples[codes[rows[0]]].answer(values)
            best = found.probabilities.argmax(axis=1)
            named = found.probabilities.any(axis=1)
            confident = np.where(named, self._confident(found, best), -1)
            labels[rows] = np.c_[
                np.where(named, best, -1), confident, own_codes[codes[rows[0]]][population]
            ]
            numbers[rows] = np.c_[
                found.confidence * (named & (reference.types[best] != UNKNOWN)), found.novelty
            ]

        pieces = self.query.pieces()
        while some := list(islice(pieces, PIECES_AT_ONCE)):
            each(answer, some, THREADS.get())
        table = pd.DataFrame(labels, columns=["best", "confident", "population"])
        table[["confidence", "novelty"]] = numbers
        table["predicted"] = table["best"].mask(table["novelty"] > NOVELTY_LIMIT, -1)
        sizes = table["population"][table["population"] >= 0].value_counts()
        ranks = pd.Series(np.arange(len(sizes)), sizes.index)
        table["population"] = table["population"].map(ranks).fillna(-1).astype(int)
        return table, embedding

    def _describe(self, answers: pd.DataFrame, names: list[str]) -> pd.DataFrame:
        """Genes must be raised against the nearest type, all known cells and other populations.

        Where the query has no cells of that type, the reference's stand for them.
        """
        if not names:
            return populations.table([])
        query, reference, count = self.query, self.reference, len(names)
        population, predicted = (answers[key].to_numpy() for key in ("population", "predicted"))
        groups = np.where(predicted >= 0, count + predicted, population)
        markers = populations.Markers(count + len(reference.types), len(query.genes))
        shared = query.match.positions >= 0
        for rows, values in query.pieces():
            markers.add(
                log_normalise(values @ sparse.diags(1.0 * (query.genes != ""))), groups[rows]
            )
        known, records = list(range(count, len(markers.sizes))), []
        for code, cells in answers[population >= 0].groupby("population"):
            nearest = int(cells["best"].mode().iloc[0])
            others = [other for other in range(count) if other != code]
            enough = reference.classifier.constants.population_cells
            rivals = [
                markers.moments(g)
                for g in ([count + nearest], known, others)
                if markers.sizes[g].sum() >= enough
            ]
            if markers.sizes[count + nearest] < enough:
                centre = reference.centroids.centres[[nearest]]
                decoded = reference.corrected(centre, reference.batches[0])[0][
                    query.match.positions
                ]
                rivals.append(
                    (np.where(shared, decoded, 0 if rivals else np.inf), np.zeros(len(shared)))
                )
            samples = query.samples[cells.index].value_counts().sort_values(ascending=False)
            records.append(
                (
                    names[code],
                    len(cells),
                    ", ".join(samples.index[samples > 0]),
                    str(reference.types[nearest]),
                    cells["novelty"].median(),
                    ", ".join(query.genes[markers.leading(code, rivals)]),
                )
            )
        return populations.table(records)

    def _umap(self, embedding: np.ndarray, answers: pd.DataFrame) -> np.ndarray | None:
        landmarks, constants = self.reference.landmarks, self.reference.classifier.constants
        if (umap := landmarks.place(embedding, int(constants.umap_neighbours))) is None:
            return None
        for kind in np.flatnonzero(landmarks.islands[:, 2]):
            if len(rows := np.flatnonzero(answers["predicted"] == kind)):
                umap[rows] = on_island(embedding[rows], landmarks.islands[kind])
        taken = np.zeros((0, 3))
        for code in range(answers["population"].max() + 1):
            rows = np.flatnonzero(answers["population"] == code)
            taken = np.vstack([taken, landmarks.island(np.median(umap[rows], axis=0), taken)])
            umap[rows] = on_island(embedding[rows], taken[-1])
        return umap

    def run(self, align: bool) -> Mapped:
        (answers, embedding), reference = self._answers(), self.reference
        if align:
            prior = reference.classifier.constants.query_prior_cells
            for rows in rows_by_group(self.query.samples.codes):
                predicted = answers["predicted"].to_numpy()[rows]
                embedding[rows] = reference.centroids.align(embedding[rows], predicted, prior)
        names = [*reference.types.tolist(), *self._ancestors[0], UNKNOWN]
        new = [f"new {number + 1}" for number in range(answers["population"].max() + 1)]
        table = {
            "best_label": categorical(names, answers["best"]),
            "predicted_label": categorical(names, answers["predicted"]),
            "confidence": answers["confidence"],
            "novelty": answers["novelty"],
            "confident_label": categorical(names, answers["confident"]),
            "population": pd.Categorical.from_codes(answers["population"], pd.Index(new, object)),
        }
        found = np.all([sample.reader.match.found for sample in self.samples], axis=0)
        umap, described = self._umap(embedding, answers), self._describe(answers, new)
        return Mapped(
            pd.DataFrame(table), embedding, umap, described, found, int((answers["best"] < 0).sum())
        )
