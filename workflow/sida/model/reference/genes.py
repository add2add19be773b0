"""Matching a query's genes to the reference's, and normalising on those that both have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from scipy import sparse

from sida.core.cells import Expression
from sida.core.errors import InputError
from sida.core.messages import listed, option
from sida.harmonise.gene_tables import species_of
from sida.harmonise.genes import Genes, split_names, take_genes
from sida.harmonise.identity import as_orthologues, identities, positions_in
from sida.model.constants import Constants
from sida.model.linalg import TINY

FEWEST_GENES = 20
"""Of the model's, that a query must have."""
LEAST_KNOWN = 0.25
"""The share of the model's genes, or of a query's own, that must match for names to be trusted."""
COMMON_GENES = 200
Names = Sequence[str] | np.ndarray


def _genes(names: Names, ids: Names | None) -> Genes:
    split = split_names(map(str, names))
    given = split.ids if ids is None else map(str, ids)
    return Genes(split.symbols, [a or b for a, b in zip(given, split.ids, strict=True)])


def summed_into(values: sparse.csr_matrix, places: np.ndarray, count: int) -> sparse.csr_matrix:
    """Each column added to its place among `count` new ones, or left out if that is -1."""
    columns = np.flatnonzero(places >= 0)
    ones = np.ones(len(columns), dtype=np.float32)
    return values @ sparse.csr_matrix((ones, (columns, places[columns])), (len(places), count))


@dataclass(frozen=True, eq=False)
class Match:
    """How to read one query. It depends on which genes it measured, and not on their values."""

    positions: np.ndarray
    """For each of the query's columns, its position among the reference's genes, or -1."""
    targets: np.ndarray
    """The same, among the model's genes."""
    found: np.ndarray
    """For each of the model's genes, whether the query has it."""
    total: float
    """What the shared genes sum to in a normalised reference cell."""

    @property
    def usable(self) -> bool:
        """A targeted panel has few of the model's genes, but most of its own are known."""
        known = max(self.found.mean(), (self.positions >= 0).mean())
        return bool(self.found.sum() >= min(FEWEST_GENES, len(self.found)) and known >= LEAST_KNOWN)

    def logged(self, values: sparse.csr_matrix) -> sparse.csr_matrix:
        """Log expression of the model's genes that were found. Repeats are summed."""
        places = np.append(np.cumsum(self.found) - 1, -1)[self.targets]
        totals = values @ (self.positions >= 0).astype(np.float32)
        picked = summed_into(values, places, self.found.sum())
        scale = self.total / np.where(totals > 0, totals, 1)
        picked.data = np.log1p(picked.data * np.repeat(scale, np.diff(picked.indptr)))
        return picked.astype(np.float32, copy=False)


@dataclass(frozen=True, eq=False)
class GeneSpace:
    names: Annotated[np.ndarray, "measured"]
    ids: Annotated[np.ndarray, "measured"]
    """Empty text where there is none."""
    levels: Annotated[np.ndarray, "measured"]
    """Each gene's mean in counts per 10,000."""
    modelled: Annotated[np.ndarray, "genes"]
    """The positions of the model's genes."""
    detection: Annotated[np.ndarray, "measured"]
    """The share of cells that express each gene, in the type where that is least."""

    def __post_init__(self) -> None:
        if not np.isin(self.modelled, np.arange(len(self.names))).all():
            raise ValueError("a modelled gene is not among the measured ones")

    def widen(self, rows: np.ndarray) -> np.ndarray:
        """From a row for each of the model's genes to one for each measured gene."""
        wide = np.zeros((len(self.names), rows.shape[1]), dtype=rows.dtype)
        wide[self.modelled] = rows
        return wide

    def at(self, positions: np.ndarray) -> Match:
        in_model = np.full(len(self.names) + 1, -1)
        in_model[self.modelled] = np.arange(len(self.modelled))
        return Match(
            positions=positions,
            targets=in_model[positions],
            found=np.isin(self.modelled, positions),
            total=float(self.levels[np.unique(positions[positions >= 0])].sum()),
        )

    def without_filled(self, match: Match, seen: np.ndarray, constants: Constants) -> Match:
        """Take a sample's silent genes for unmeasured, if many that all types express are.

        `seen` is the number of its cells that express each of its columns.
        """
        shared = match.positions >= 0
        seen, usual = (
            np.bincount(match.positions[shared], seen[shared], len(self.names)),
            self.detection * np.isin(np.arange(len(self.names)), match.positions),
        )
        common = np.argsort(usual)[-COMMON_GENES:]
        expected = usual[common] * seen[common].sum() / (usual[common] @ (seen[common] > 0) + TINY)
        silent = seen[common][expected >= constants.enough_cells] == 0
        if len(silent) < constants.enough_cells or silent.mean() <= constants.zero_filled:
            return match
        measured = self.at(np.where(shared & (seen[match.positions] > 0), match.positions, -1))
        return measured if measured.found.sum() >= FEWEST_GENES else match

    def limited(self, match: Match, found: np.ndarray) -> Match:
        """Without the model's genes that are not `found`."""
        return self.at(np.where(np.append(found, True)[match.targets], match.positions, -1))

    def match(
        self, names: Names, ids: Names | None, source: str, orthologues: bool = False
    ) -> Match:
        own, genes = _genes(self.names, self.ids), _genes(names, ids)
        if orthologues:
            levels = dict(zip(identities(own), self.levels.tolist(), strict=True))
            genes = as_orthologues(genes, species_of(own.symbols), levels)
        match = self.at(positions_in(own, genes))
        if not match.usable:
            named = [name for name in map(str, names) if name]
            raise InputError(
                f"{source}: has {match.found.sum():,} of the reference's {len(self.modelled):,} "
                "model genes, which is too few. It has "
                f"{listed(named[:3])}; the reference has {listed(self.names[self.modelled[:3]])}. "
                + _likely_cause(own, genes, (match.positions >= 0).mean())
            )
        return match

    def as_own(self, expression: Expression, source: str) -> Expression:
        """Another species' cells, in those of these genes that they have an orthologue of."""
        positions = self.match(expression.genes, expression.gene_ids, source, True).positions
        shared = np.unique(positions[positions >= 0])
        keys, wanted = list(map(str, positions)), list(map(str, shared))
        matrix = take_genes(expression.matrix, keys, wanted)
        return replace(
            expression, matrix=matrix, genes=self.names[shared], gene_ids=self.ids[shared]
        )


def _likely_cause(own: Genes, genes: Genes, known_share: float) -> str:
    ours, theirs = species_of(own.symbols), species_of(genes.symbols)
    if ours and theirs and ours != theirs:
        return f"Its genes are {theirs}, and the reference's {ours}. Set {option('orthologues')}."
    if known_share >= LEAST_KNOWN or (ours and theirs):
        return "It seems to be cut down to a few genes. Map the data with all its genes."
    folded = {name.casefold() for name in genes.symbols}
    if np.mean([name.casefold() in folded for name in own.symbols]) >= LEAST_KNOWN:
        return "The names differ in letter case. Correct it, or rename them to their orthologues."
    if own.symbols == own.ids and not genes.has_ids:
        return "It has symbols, and the reference ids. Add a column of Ensembl ids to `var`."
    return (
        f"If a column holds its symbols, name it with {option('gene_column')}. If it is of "
        "another species, and that is not mouse or human, rename its genes to their orthologues."
    )
