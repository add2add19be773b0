"""Mapping one file onto a reference: what `sida map` and the workflow both do."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anndata as ad
import numpy as np

from sida.core.additions import add_columns, set_aside
from sida.core.columns import check_key
from sida.core.errors import warn
from sida.core.findings import Findings
from sida.harmonise.streaming import can_stream, opened, write_extended
from sida.io.h5ad import compression_of, write_cells
from sida.io.tables import is_table
from sida.model.reference import Reference
from sida.model.reference.mapping import Query
from sida.model.reference.outputs import CORRECTED, OwnColumns, add_to, is_stale


def map_file(
    reference: Reference,
    path: str | Path,
    out: str | Path,
    *,
    as_batch: str | None = None,
    batch_key: str | Sequence[str] | None = None,
    label_key: str | None = None,
    align: bool = False,
    key_added: str | None = None,
    layer: str | None = None,
    values: str = "auto",
    gene_column: str | None = None,
    **reading: Any,
) -> ad.AnnData:
    """Write the query at `path` to `out`, with all that `Reference.map` adds.

    An h5ad file that is stored by rows is streamed; any other is read whole, with `reading` as the
    keywords of `read_cells`. Returns the output's `obs`, coordinates and `uns["sida_map"]`.
    """
    if as_batch is not None:
        reference.decoder.position(as_batch)
    check_key(key_added)
    source = str(path)
    if reading or not can_stream(path, layer):
        from sida.io.readers import read_cells

        adata = read_cells(
            path, slot=layer, cell_columns=[*np.atleast_1d(batch_key or []), label_key], **reading
        )
        reference.map(
            adata,
            as_batch,
            batch_key=batch_key,
            label_key=label_key,
            align=align,
            key_added=key_added,
            layer=layer,
            values=values,
            gene_column=gene_column,
            copy=False,
            _source=source,
        )
        write_cells(adata, out, compression_of(path))
        return adata

    findings = Findings()
    with opened(path, layer) as stream:
        layer = stream.prefer_counts(values, findings)
        own = OwnColumns.of(stream.shell.obs, batch_key, label_key, source)
        match, genes = reference.match_genes(stream.genes, source, gene_column)
        kind = stream.kind_of_values(values, findings)
        warn(findings.warnings)
        query = Query(lambda: stream.blocks(kind), match, genes, own.samples)
        mapped = reference.map_query(query, source, align)
    shell, layers, names = stream.shell, {}, dict(zip(stream.layers, stream.layers, strict=True))
    if CORRECTED in names and (as_batch is not None or is_stale(stream.records)):
        set_aside(names, CORRECTED, "layers")
    add_to(shell, mapped, reference.model_genes, own, as_batch, key_added)
    if is_table(out):
        write_cells(shell, out)
        return shell
    if as_batch is not None:
        if layer == "raw":  # a layer has the genes of X
            match, _ = reference.match_genes(shell.var, source, gene_column)
        add_columns(shell.var, {CORRECTED: match.positions >= 0}, "var")
        layers[CORRECTED] = reference.corrected_blocks(mapped.embedding, as_batch, match)
    write_extended(path, out, shell, layers, {old: new for new, old in names.items() if new != old})
    return shell
