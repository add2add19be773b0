"""The reference, and what it says of a query's cells."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sida.core.columns import categorical, check_key
from sida.core.errors import InputError, warn
from sida.core.files import atomic
from sida.core.findings import Findings
from sida.core.groups import capped_sample
from sida.core.messages import counted
from sida.harmonise.genes import name_genes
from sida.harmonise.values import linear_values, slot_genes
from sida.model.features import chunks
from sida.model.reference import archive
from sida.model.reference.classifier import NOVELTY_LIMIT, UNKNOWN, Classifier
from sida.model.reference.decoder import Decoder
from sida.model.reference.genes import GeneSpace, Match, Names
from sida.model.reference.placement import Centroids, Encoder, Landmarks

EMBEDDING, UMAP, CORRECTED, RECORD = "X_sida_plus", "X_umap", "corrected", "sida_map"
CORRECTED_CHUNK = 1_024
LANDMARKS = 5_000
GOOD_COVERAGE = 0.5


@dataclass(frozen=True, eq=False)
class Mapped:
    table: pd.DataFrame
    """best_label, predicted_label, confidence and novelty, with a row for each cell."""
    embedding: np.ndarray
    umap: np.ndarray | None
    match: Match
    reference: Reference

    @property
    def coverage(self) -> float:
        """The share of the model's genes that the query has."""
        return self.match.coverage

    def add_to(self, adata: AnnData, as_batch: str | None, key_added: str | None) -> None:
        """Add all but the corrected layer, which is large enough to need streaming."""
        for name, values in self.table.items():
            adata.obs[name] = values.array
        adata.obsm[key_added or EMBEDDING] = self.embedding
        if self.umap is not None:
            if UMAP in adata.obsm:
                adata.obsm.setdefault(f"{UMAP}_query", adata.obsm[UMAP])
            adata.obsm[UMAP] = self.umap
        record: dict[str, Any] = {
            "coverage": self.coverage,
            "genes_found": int(self.match.found.sum()),
            "genes_missing": self.reference.model_genes[~self.match.found].astype(object),
        }
        adata.uns[RECORD] = record | ({} if as_batch is None else {"as_batch": str(as_batch)})


@dataclass(frozen=True, eq=False)
class Reference:
    """A saved atlas. Each cell is mapped on its own, whatever else is in the query.

    Attributes
    ----------
    origin
        The seed, settings, label hierarchy and constants of its fit. Empty for format 1.

    Examples
    --------
    >>> sida.integrate(adata, "batch", "cell_type", model="atlas.sida")
    >>> sida.Reference.load("atlas.sida").origin["seed"]
    0
    """

    space: GeneSpace
    classifier: Classifier
    encoder: Encoder
    decoder: Decoder
    centroids: Centroids
    landmarks: Landmarks
    origin: dict[str, Any]

    def with_umap(
        self, embedding: np.ndarray, umap: np.ndarray, labels: np.ndarray, seed: int = 0
    ) -> Reference:
        """The same reference, able to place queries on a UMAP of the atlas's `embedding`."""
        if np.shape(umap) != (len(embedding), 2) or not np.isfinite(umap).all():
            raise InputError(
                f"The UMAP must be {len(embedding):,} × 2 finite numbers, a row a cell."
            )
        types = np.unique(labels, return_inverse=True)[1]
        rows = capped_sample(types, LANDMARKS, np.random.default_rng(seed))
        points = np.asarray(umap, dtype=np.float32)[rows]
        return replace(self, landmarks=Landmarks(embedding[rows], points))

    @classmethod
    def load(cls, path: str | Path | BytesIO) -> Reference:
        """Open a reference of this or any earlier release.

        Parameters
        ----------
        path
            A file from `integrate(model=...)`, `sida integrate --model` or the workflow.

        Examples
        --------
        >>> reference = sida.Reference.load("atlas.sida")
        """
        return archive.load(cls, path)

    def save(self, path: str | Path) -> None:
        """Write the reference, in the current format.

        Parameters
        ----------
        path
            It is replaced only once the whole file is written.

        Examples
        --------
        >>> reference.save("copy.sida")
        """
        with atomic(path) as scratch:
            scratch.write_bytes(self.to_bytes())

    def to_bytes(self) -> bytes:
        return archive.dump(self)

    @property
    def genes(self) -> np.ndarray:
        """Every gene that the reference measured. Corrected expression covers them all."""
        return self.space.names

    @property
    def model_genes(self) -> np.ndarray:
        """The variable genes, from which cells are labelled and embedded."""
        return self.space.names[self.space.modelled]

    @property
    def types(self) -> np.ndarray:
        """The cell types that it can name."""
        return self.classifier.type_names

    @property
    def batches(self) -> np.ndarray:
        """The batches of the atlas, any of which can be `as_batch`."""
        return self.decoder.batch_names

    def corrected(
        self, embedding: np.ndarray, as_batch: str, columns: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """Expression as one batch of the atlas would have measured it.

        Parameters
        ----------
        embedding
            Cells × dimensions, from `integrate` or `map`.
        as_batch
            One of `batches`.
        columns
            Positions in `genes`.

        Returns
        -------
        ndarray
            Cells × columns, as ln(1 + counts per 10,000).

        Examples
        --------
        >>> points = reference.map(query).obsm["X_sida_plus"]
        >>> reference.corrected(points, reference.batches[0], [0, 1]).shape[1]
        2
        """
        axes = self.space.widen(self.encoder.axes)
        return self.decoder.decode(embedding, as_batch, axes, columns)

    def corrected_blocks(
        self, embedding: np.ndarray, as_batch: str, match: Match
    ) -> Iterator[sparse.csr_matrix]:
        """The same by blocks of rows, in a query's columns. Those the reference lacks are empty."""
        columns = np.flatnonzero(match.positions >= 0)
        for rows in chunks(len(embedding), CORRECTED_CHUNK):
            block = sparse.csr_matrix(
                self.corrected(embedding[rows], as_batch, match.positions[columns])
            )
            shape = (block.shape[0], len(match.positions))
            yield sparse.csr_matrix((block.data, columns[block.indices], block.indptr), shape)

    def match_genes(self, var: pd.DataFrame, source: str, gene_column: str | None = None) -> Match:
        findings = Findings()
        genes = name_genes(var, source, findings, gene_column)
        match = self.space.match(genes.symbols, genes.ids, source)
        warn(findings.warnings)
        return match

    def add_corrected(
        self,
        adata: AnnData,
        embedding: np.ndarray,
        as_batch: str,
        source: str,
        gene_column: str | None = None,
    ) -> None:
        """Add `layers["corrected"]` from the embedding, and mark its genes in `var`."""
        match = self.match_genes(adata.var, source, gene_column)
        blocks = self.corrected_blocks(embedding, as_batch, match)
        adata.layers[CORRECTED] = sparse.vstack(list(blocks), format="csr")
        adata.var[CORRECTED] = match.positions >= 0

    def map_blocks(
        self, blocks: Iterable[sparse.csr_matrix], match: Match, source: str, align: bool = False
    ) -> Mapped:
        """Map consecutive blocks of rows of linear values, holding one block at a time."""
        read = self.classifier.scorer(match.found)
        encoder = self.encoder.restricted(match.found)
        constants, parts = self.classifier.constants, []
        for block in blocks:
            for rows in chunks(block.shape[0]):
                logged = match.logged(block[rows])
                proba, confidence, novelty = self.classifier.predict(evidence := read(logged))
                best = np.where(logged.any(axis=1), proba.argmax(axis=1), -1)
                points = encoder.embed(logged, proba, evidence.products)
                parts.append((best, confidence, novelty, points))
        if not parts:
            raise InputError(f"{source}: there are no cells in it.")
        best, confidence, novelty, embedding = map(np.concatenate, zip(*parts, strict=True))
        parts.clear()
        novelty[best < 0] = constants.empty_novelty
        predicted = np.where(novelty > NOVELTY_LIMIT, -1, best)
        if align:
            embedding = self.centroids.align(embedding, predicted, constants.query_prior_cells)
        names = [*self.types.tolist(), UNKNOWN]
        table = {
            "best_label": categorical(names, best),
            "predicted_label": categorical(names, predicted),
            "confidence": np.where((np.array(names) == UNKNOWN)[best], 0, confidence),
            "novelty": novelty,
        }
        _report(match, int((best < 0).sum()), source)
        umap = self.landmarks.place(embedding, int(constants.umap_neighbours))
        return Mapped(pd.DataFrame(table), embedding, umap, match, self)

    def map_values(self, values: sparse.csr_matrix, genes: Names) -> Mapped:
        """Map a cells × genes matrix of counts or per-million values."""
        return self.map_blocks([values], self.space.match(genes, None, "query"), "query")

    def map(
        self,
        adata: AnnData,
        as_batch: str | None = None,
        *,
        align: bool = False,
        key_added: str | None = None,
        layer: str | None = None,
        values: str = "auto",
        gene_column: str | None = None,
        copy: bool = True,
        _source: str = "query",
    ) -> AnnData:
        """Label new cells, and place them in the atlas's embedding.

        Parameters
        ----------
        adata
            Cells × genes. Genes are matched by id or name, in any order.
        as_batch
            Adds `layers["corrected"]`: expression as this batch would have measured it.
        align
            Take the query for one batch, and remove its offset from the embedding.
        key_added
            The embedding's key in `obsm`. By default `"X_sida_plus"`.
        layer, values, gene_column
            As for `integrate`.
        copy
            With `False`, change `adata` itself.

        Returns
        -------
        AnnData
            With [labels in `obs` and coordinates in `obsm`](reference.md#what-is-added).

        Examples
        --------
        >>> labelled = reference.map(query)
        >>> bool(labelled.obs["best_label"].isin(reference.types).all())
        True
        """
        check_key(key_added)
        source = _source
        if as_batch is not None:
            self.decoder.position(as_batch)
        match = self.match_genes(slot_genes(adata, layer), source, gene_column)
        findings = Findings()
        linear, _ = linear_values(adata, source, layer, values, findings)
        warn(findings.warnings)
        mapped = self.map_blocks([linear], match, source, align)
        if copy:
            adata = adata.to_memory() if adata.isbacked else adata.copy()
        mapped.add_to(adata, as_batch, key_added)
        if as_batch is not None:
            self.add_corrected(adata, mapped.embedding, as_batch, source, gene_column)
        return adata


def _report(match: Match, empty: int, source: str) -> None:
    messages = []
    if match.coverage < GOOD_COVERAGE:
        messages.append(
            f"{source}: has only {match.coverage:.0%} of the model's genes, so its labels are less "
            "sure. Map the data with all its genes, if you can."
        )
    if empty:
        messages.append(
            f"{source}: no counts in the model's genes for {counted(empty, 'cell')}. They keep "
            f"their rows, as {UNKNOWN!r}. Filter them out beforehand."
        )
    warn(messages)
