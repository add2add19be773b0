"""Fitting the model to a sketch of the cells, and taking every cell through it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from sida.core import blocks
from sida.core.cells import Cells
from sida.core.design import Design
from sida.core.groups import pair_codes, sum_by_group
from sida.core.parallel import each
from sida.labels.tree import Tree, studies_of, tree_of
from sida.model import matching
from sida.model import sketch as sketches
from sida.model.alignment import align_clusters, variety_of
from sida.model.annotators import Labels, annotate
from sida.model.calls import Caller, Calls
from sida.model.conditions import Aligner
from sida.model.constants import Constants
from sida.model.discriminant import covariance
from sida.model.encoder import Encoder, principal_axes, with_types
from sida.model.hierarchy import POPULATION, Groups, Hierarchy
from sida.model.inference import Evidence, uninformative
from sida.model.linalg import SPARE_AXES, codes_of, normalised, profiles
from sida.model.populations import joined
from sida.model.transform import Classifier, Scorer, Transform, Transformed, usual_detected
from sida.preprocess import log_normalise


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Those that a user may change. docs/sida-plus.md explains them."""

    dimensions: int
    separation: float
    states: bool
    doubt: bool
    infer_depth: bool


class Types(NamedTuple):
    """What was made of the labels. Without usable ones, every type is a population."""

    hierarchy: Hierarchy
    labels: Labels
    members: np.ndarray
    """The sketch's cells × types: the probabilities of the types that each one's label allows."""
    weights: np.ndarray
    """The same, as weights in the types' means."""
    likeliest: np.ndarray
    novelty: np.ndarray
    groups: Groups
    codes: np.ndarray
    """Every cell's group, or -1."""
    related: pd.DataFrame
    set_aside: np.ndarray
    """The studies whose labels have nothing to do with expression."""


@dataclass(frozen=True, eq=False)
class Atlas:
    """A fitted model, and what it says of every cell."""

    sketch: sketches.Sketch
    types: Types
    transform: Transform
    aligner: Aligner
    embedding: np.ndarray
    calls: Calls
    constants: Constants


def _types(cells: Cells, rows: np.ndarray, evidence: Evidence, settings: Settings) -> Types:
    constants, labels = evidence.constants, cells.label_codes
    studies, names = pd.factorize(studies_of(cells))
    order = pd.unique(studies[rows])
    studies, names = np.argsort(order)[studies], np.array(names, dtype=str)[order]
    aside = uninformative(
        evidence.aligned, labels[rows], evidence.batches, studies[rows], constants
    )
    labels = np.where(np.isin(studies, aside), -1, labels)
    if len(np.unique(labels[rows][labels[rows] >= 0])) < 2:
        found = joined(evidence.aligned, evidence.clusters, constants)[evidence.clusters]
        hierarchy = Hierarchy([POPULATION] * (found.max() + 1), {}, {})
        none, members = np.zeros(0, dtype=int), np.eye(found.max() + 1, dtype=np.float32)[found]
        groups = Groups([], none, none, none > 0, none > 0, Tree({}, {}, {}))
        unused, codes = Labels(members[:0], none, False), np.full(len(cells), -1, np.int8)
        novelty, related = np.full(len(rows), np.nan), matching.related_table([])
        inferred = (
            hierarchy,
            unused,
            members,
            evidence.teaching(members, found >= 0),
            found,
            novelty,
        )
        return Types(*inferred, groups, codes, related, names[aside])

    tree = tree_of(
        cells.with_labels(np.where(labels < 0, "", cells.labels)) if len(aside) else cells
    )
    table = np.full((len(names), len(cells.types) + 1), -1)
    table[studies[rows], labels[rows]] = 0
    table[:, -1] = -1
    uses = np.nonzero(table == 0)
    table[uses] = np.arange(len(uses[0]))
    nodes = [
        tree.nodes[names[study], cells.types[label]] for study, label in zip(*uses, strict=True)
    ]
    groups, of_uses, related = evidence.groups(
        tree, table[studies[rows], labels[rows]], nodes, uses[0], settings.doubt
    )
    codes = np.append(of_uses, -1).astype(np.int32)[table][studies, labels]
    groups = groups.locking(codes, cells.is_locked)
    inferred = evidence.infer(groups, codes[rows], settings.doubt, settings.infer_depth)
    return Types(*inferred, groups, codes, related, names[aside])


def _sketch(cells: Cells, constants: Constants, rng: np.random.Generator) -> sketches.Sketch:
    expression, labels = cells.expression, cells.label_codes + 1
    logarithm = partial(log_normalise, columns=expression.variable)
    groups = pair_codes(pd.factorize(studies_of(cells))[0], labels)
    strata = [(labels, constants.label_cells), (groups, constants.enough_cells)]
    if design := expression.embedding_design:
        strata.append((pair_codes(design.codes + 1, labels), constants.enough_cells))
    return sketches.draw(
        expression.matrix, logarithm, expression.batch_codes, strata, constants, rng
    )


def _read(
    genes: np.ndarray, transform: Transform, block: sparse.csr_matrix, batches: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    done = transform(log_normalise(block, genes), batches)
    return done.embedding, _halved(done.scores)


def _halved(scores: np.ndarray) -> np.ndarray:
    return np.maximum(scores, np.finfo(np.float16).min).astype(np.float16)


def design_of_rows(design: Design | None, rows: np.ndarray) -> Design | None:
    return design and replace(
        design, codes=design.codes[rows], cell_conditions=design.cell_conditions[rows]
    )


def survey(
    cells: Cells, dimensions: int, constants: Constants, seed: int
) -> tuple[sketches.Sketch, Encoder, Evidence]:
    """Without labels: principal axes, clusters across batches, and how the batches differ."""
    expression, rng = cells.expression, np.random.default_rng(seed)
    rows, logged, ranks = sketch = _sketch(cells, constants, rng)
    batches, unit = ranks.astype(np.int32)[expression.batch_codes[rows]], profiles(logged)
    encoder = principal_axes(logged, max(dimensions, constants.cluster_axes) + SPARE_AXES, rng)
    points = encoder.components(logged)[:, : constants.cluster_axes]
    aligned, clusters = align_clusters(points, batches, constants, rng)
    variety = variety_of(points, aligned, clusters, batches)
    model = covariance(unit, clusters, batches, constants.cluster_trust * variety, constants, rng)
    studies = pd.factorize(pd.factorize(studies_of(cells))[0][rows])[0]  # in no name's order
    design = expression.embedding_design
    conditions = design.cell_conditions[rows] if design else 0 * rows
    known = (
        unit,
        batches,
        studies,
        conditions,
        aligned,
        clusters,
        variety,
        model,
        model.squared_lengths(unit),
    )
    return sketch, encoder, Evidence(*known, constants, seed)


def _transform(
    sketch: sketches.Sketch, encoder: Encoder, evidence: Evidence, types: Types, settings: Settings
) -> tuple[Transform, Transformed]:
    """The route that every cell takes, and where it takes the sketch."""
    constants, unit, batches = evidence.constants, evidence.profiles, evidence.batches
    logged, members, rng = sketch.logged, types.members, np.random.default_rng(evidence.seed)
    model = covariance(unit, types.likeliest, batches, np.ones(len(batches)), constants, rng)
    model = model.with_means(unit, shares := normalised(types.weights, axis=0))
    log_sizes = np.log(members.sum(axis=0) + 1) * np.float32(constants.prior_power)
    detected, names = usual_detected(np.diff(logged.indptr), members), types.hierarchy.types
    classifier = Classifier(
        np.array(names), model, log_sizes, detected, 1, types.weights.sum(axis=0)
    )
    scorer = Scorer(classifier, np.ones(logged.shape[1], bool), constants)
    read, codes = scorer.read(logged, shares), types.codes[sketch.rows]
    scores = model.scores(*read, constants.scale_precision)
    weight = annotate(scores, codes, batches, types.labels, constants, model).weight
    classifier = replace(classifier, weight=weight, log_prior=log_sizes / weight)
    scorer = replace(scorer, classifier=classifier)
    shifts = scorer.batch_shifts(read, batches, len(sketch.ranks))
    taught = logged, read.products, batches, normalised(members)
    encoder = with_types(encoder, *taught, settings.dimensions, settings.separation, constants)
    transform = Transform(scorer, scorer, encoder, shifts)
    return transform, transform(logged, batches, shares)


def fit_atlas(
    cells: Cells, settings: Settings, constants: Constants, seed: int, threads: int
) -> Atlas:
    sketch, encoder, evidence = survey(cells, settings.dimensions, constants, seed)
    types = _types(cells, sketch.rows, evidence, settings)
    transform, own = _transform(sketch, encoder, evidence, types, settings)

    expression, rows, codes = cells.expression, sketch.rows, types.codes
    every, design = (
        sketch.ranks.astype(np.int32)[expression.batch_codes],
        expression.embedding_design,
    )
    embedding = np.empty((len(cells), own.embedding.shape[1]), dtype=np.float32)
    scores = np.empty((len(cells), own.scores.shape[1]), dtype=np.float16)
    if len(rows) < len(cells):
        read = partial(_read, expression.variable, transform)
        for part, done in blocks.over(expression.matrix, read, every):
            embedding[part], scores[part] = done
    embedding[rows], scores[rows] = own.embedding, _halved(own.scores)

    # Each batch's confusion of types and its moves come from all of its cells.
    aligner = Aligner(
        constants if settings.states else replace(constants, most_states=1),
        np.random.default_rng(seed),
    )
    caller = Caller(types.hierarchy, types.groups, types.labels, constants)
    calls, classifier = Calls.empty(len(cells)), transform.scorer.classifier
    named = np.eye(len(scores.T), dtype="f4")[types.likeliest] * (
        classifier.type_names != POPULATION
    )
    novelty = sum_by_group(named * types.novelty[:, None], evidence.batches, len(sketch.ranks))
    novelty /= sum_by_group(named, evidence.batches, len(sketch.ranks)) + 1

    def wave(some: np.ndarray) -> None:
        local = scores[some].astype(np.float32), codes[some], codes_of(every[some])
        found = annotate(*local, types.labels, constants, classifier.weight)
        both = found.given_label, found.predicted
        moved = aligner(embedding[some], every[some], both, design_of_rows(design, some))
        if some is rows and len(rows) < len(cells):
            return
        embedding[some] = moved
        made = caller(found.given_label, codes[some], novelty[every[some]])
        for whole, part in zip(calls, made, strict=True):
            whole[some] = part

    wave(rows)
    if len(rows) < len(cells):
        each(wave, sketches.waves(every, constants.wave_cells), threads)
    return Atlas(sketch, types, transform, aligner, embedding, calls, constants)
