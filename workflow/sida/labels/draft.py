"""`sida labels`: a label table proposed from spelling and expression, for the user to edit."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from sida.core.cells import UNLABELLED
from sida.core.errors import InputError
from sida.core.messages import counted, listed
from sida.labels.likeness import likeness, mutual_best, profiles
from sida.labels.spelling import is_cluster_number, markers_clash, narrows, words
from sida.labels.table import fold
from sida.preprocess import log_normalise

ALIKE = 0.5
"""The least correlation at which two groups are proposed as the same, or as nested."""
NESTED = 0.8
"""A subtype is at least this much as like the coarse label as its sibling is."""
DOUBTED = 0.5
"""A label is doubted if its batches agree under this much as well as the median label's do."""
BATCHES_PER_LABEL = 4
CELLS_PER_GROUP = 300


class Original(NamedTuple):
    label: str
    dataset: str
    """Empty, unless the label means something else in each data set."""


class Row(NamedTuple):
    original: str
    cell_type: str
    parent: str
    dataset: str
    evidence: str

    def place(self) -> tuple[str, ...]:
        return (self.parent or self.cell_type).casefold(), self.parent, self.cell_type


@dataclass(eq=False)
class Term:
    """The original labels that are spelled alike, and all that is known of them."""

    originals: Counter[Original] = field(default_factory=Counter)
    batches: Counter[str] = field(default_factory=Counter)
    scores: dict["Term", float] = field(default_factory=dict)
    """Its mean likeness to each term, over the pairs of batches that compared them."""
    nearest: dict[str, list["Term"]] = field(default_factory=lambda: defaultdict(list))
    """In each other batch, the terms that were most like it."""
    mutual: set["Term"] = field(default_factory=set)

    @property
    def name(self) -> str:
        label, dataset = self.originals.most_common(1)[0][0]
        return f"{dataset}:{label}" if dataset else label

    def meets(self, other: "Term") -> bool:
        """Whether some batch uses both, and so holds them to be different."""
        return not self.batches.keys().isdisjoint(other.batches)

    def score(self, other: "Term") -> float:
        return self.scores.get(other, 0.0)


Group = tuple[Term, ...]
"""Terms that are proposed to be the same type."""


def draft_labels(
    values: sparse.csr_matrix,
    batches: np.ndarray,
    labels: np.ndarray,
    datasets: np.ndarray | None = None,
) -> pd.DataFrame:
    """A label table with one row for each label, and each family's rows together."""
    terms, rows = _terms(batches, labels, datasets)
    if not terms:
        raise InputError("No cell has a label, so there is nothing to draft. Name a label column.")
    _compare(terms, rows, values)
    groups = _same(terms)
    table = pd.DataFrame(sorted(_rows(groups, _nested(groups)), key=Row.place))
    return table if any(table["dataset"]) else table.drop(columns="dataset")


def _terms(
    batches: np.ndarray, labels: np.ndarray, datasets: np.ndarray | None
) -> tuple[list[Term], dict[tuple[str, Term], list[int]]]:
    """The terms, and some rows of each in each batch."""
    frame = pd.DataFrame(
        {"label": labels, "dataset": "" if datasets is None else datasets, "batch": batches}
    )
    several = frame["dataset"].nunique() > 1
    places = sorted(frame.groupby(list(frame)).indices.items())
    # "CD14++ CD16+" and "CD14+ CD16++" have the same words; a batch that uses both means two types.
    spellings = defaultdict(set)
    for (label, _, batch), _ in places:
        spellings[words(label), batch].add(fold(label))
    told_apart = {key for (key, _), used in spellings.items() if len(used) > 1}
    terms: dict[object, Term] = defaultdict(Term)
    rows: dict[tuple[str, Term], list[int]] = defaultdict(list)
    for (label, dataset, batch), found in places:
        if label == UNLABELLED:
            continue
        scope = dataset if several and is_cluster_number(label) else ""
        term = terms[fold(label) if words(label) in told_apart else words(label), scope]
        term.originals[Original(label, scope)] += len(found)
        term.batches[batch] += len(found)
        rows[batch, term] += found[:: -(-len(found) // CELLS_PER_GROUP)].tolist()
    return list(terms.values()), rows


def _compare(
    terms: list[Term], rows: dict[tuple[str, Term], list[int]], values: sparse.csr_matrix
) -> None:
    """Compare the batches that hold the most of each term, pair by pair."""
    chosen = {batch for term in terms for batch, _ in term.batches.most_common(BATCHES_PER_LABEL)}
    held = {batch: [term for term in terms if batch in term.batches] for batch in sorted(chosen)}
    described = {}
    for batch, own in held.items():
        # A batch's only label has nothing to stand out against.
        if len(own) > 1:
            parts = [rows[batch, term] for term in own]
            codes = np.repeat(np.arange(len(own)), [len(part) for part in parts])
            described[batch] = profiles(log_normalise(values[np.concatenate(parts)]), codes)
    position = {term: index for index, term in enumerate(terms)}
    places = {batch: [position[term] for term in own] for batch, own in held.items()}
    sums, counts = np.zeros((2, len(terms), len(terms)))
    for one, other in combinations(described, 2):
        scores = likeness(described[one], described[other])
        for here, there, table in (one, other, scores), (other, one, scores.T):
            block = np.ix_(places[here], places[there])
            sums[block] += table
            counts[block] += 1
            for term, best in zip(held[here], table.argmax(axis=1), strict=True):
                term.nearest[there].append(held[there][best])
            for at, to in zip(*mutual_best(table), strict=True):
                held[here][at].mutual.add(held[there][to])
    for at, to in np.argwhere(counts):
        terms[at].scores[terms[to]] = float(sums[at, to] / counts[at, to])


def _same(terms: list[Term]) -> list[Group]:
    """Join terms that chose each other, the likest first, unless a batch tells them apart."""
    group_of: dict[Term, Group] = {term: (term,) for term in terms}
    pairs = [(one, other) for one, other in combinations(terms, 2) if other in one.mutual]
    for one, other in sorted(pairs, key=lambda pair: -pair[0].score(pair[1])):
        across = [(left, right) for left in group_of[one] for right in group_of[other]]
        if any(left.meets(right) for left, right in across):
            continue
        if np.mean([left.score(right) for left, right in across if right in left.scores]) >= ALIKE:
            joined = group_of[one] + group_of[other]
            group_of.update(dict.fromkeys(joined, joined))
    return list(dict.fromkeys(group_of.values()))


def _nested(groups: list[Group]) -> dict[Group, tuple[Group, str]]:
    """For each group that is part of another, that group and the evidence. One level deep."""
    group_of = {term: group for group in groups for term in group}
    proposals = []
    for group in groups:
        own = {batch for term in group for batch in term.batches}
        votes = Counter(
            group_of[match]
            for term in group
            for batch, matches in term.nearest.items()
            if batch not in own
            for match in matches
        )
        for whole, count in votes.most_common(1):
            if 2 * count > votes.total() and (found := _part_of(group, whole)):
                proposals.append((*found, group, whole))
    nested: dict[Group, tuple[Group, str]] = {}
    for _, evidence, group, whole in sorted(proposals, key=lambda proposal: -proposal[0]):
        if whole not in nested and all(parent != group for parent, _ in nested.values()):
            nested[group] = whole, evidence
    return nested


def _part_of(group: Group, whole: Group) -> tuple[float, str] | None:
    """The likeness and the evidence, if `whole` has a term that covers `group` too."""
    if any(markers_clash(term.name, other.name) for term in group for other in whole):
        return None
    for term in group:
        for coarse in whole:
            score = term.score(coarse)
            if narrows(term.name, coarse.name) and score >= NESTED * ALIKE:
                return (
                    score,
                    f"its name holds {coarse.name!r}, and it is most like it (r={score:.2f})",
                )
            if any(coarse.meets(member) for member in group):
                continue
            for sibling in filter(term.meets, whole):
                if score >= max(ALIKE, NESTED * sibling.score(coarse)):
                    return score, (
                        f"{coarse.name!r} is like both it (r={score:.2f}) and {sibling.name!r} "
                        f"(r={sibling.score(coarse):.2f})"
                    )
    return None


def _rows(groups: list[Group], nested: dict[Group, tuple[Group, str]]) -> list[Row]:
    parts: dict[Group, list[Term]] = defaultdict(list)
    for group, (whole, _) in nested.items():
        parts[whole] += group
    heads = {group: _head(group, parts[group]) for group in groups}
    agreement = [term.score(term) for group in groups for term in group if term in term.scores]
    floor = DOUBTED * max(float(np.median(agreement or 0)), 0)
    rows: list[Row] = []
    for group in groups:
        head = heads[group]
        for term in group:
            name, parent, evidence = head.name, "", _evidence(term, group, floor)
            if group in nested:
                parent, evidence = heads[nested[group][0]].name, f"nested: {nested[group][1]}"
            elif term is not head and _always_beside(term, parts[group]):
                name, parent = term.name, head.name
                siblings = listed(part.name for part in parts[group] if part.meets(term))
                evidence = (
                    f"nested: with {siblings} it makes up {parent!r} (r={term.score(head):.2f})"
                )
            elif parts[group] and len(group) == 1:
                evidence = f"coarse: holds {listed(part.name for part in parts[group])}"
            for (label, dataset), cells in term.originals.items():
                size = counted(cells, "cell")
                rows.append(Row(label, name, parent, dataset, f"{evidence}; {size}"))
    return rows


def _always_beside(term: Term, parts: list[Term]) -> bool:
    return all(any(batch in part.batches for part in parts) for batch in term.batches)


def _head(group: Group, parts: list[Term]) -> Term:
    """The term that names a group: a coarse one, a word rather than a number, a common one."""
    return max(
        group,
        key=lambda term: (
            any(narrows(part.name, term.name) for part in parts),
            not _always_beside(term, parts),
            not is_cluster_number(next(iter(term.originals)).label),
            len(term.batches),
            term.batches.total(),
        ),
    )


def _evidence(term: Term, group: Group, floor: float) -> str:
    clues = [
        f"it and {other.name!r} are each other's best match (r={term.score(other):.2f})"
        for other in group
        if other is not term and other in term.mutual
    ]
    if len(term.batches) > 1 or len(term.originals) > 1:
        alike = f"spelled alike in {counted(len(term.batches), 'batch')}"
        if term in term.scores:
            alike += f" (r={term.score(term):.2f})"
            if term.score(term) < floor:
                return f"check: {alike}, but its expression differs between them"
        clues.append(alike)
    if clues:
        return "same: " + "; ".join(clues)
    if not term.scores:
        return "alone: no other batch to compare it with"
    nearest = max(term.scores, key=term.score)
    return f"alone: nearest is {nearest.name!r} (r={term.score(nearest):.2f})"
