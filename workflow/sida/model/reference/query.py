"""Mapping one file onto a reference: what `sida map` and the workflow both do."""

from pathlib import Path
from typing import Any

import anndata as ad

from sida.core.columns import check_key
from sida.core.errors import warn
from sida.core.findings import Findings
from sida.harmonise.streaming import can_stream, opened, write_extended
from sida.io.h5ad import write_h5ad
from sida.model.reference import Reference
from sida.model.reference.model import CORRECTED


def map_file(
    reference: Reference,
    path: str | Path,
    out: str | Path,
    *,
    as_batch: str | None = None,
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

        adata = read_cells(path, slot=layer, **reading)
        reference.map(
            adata,
            as_batch,
            align=align,
            key_added=key_added,
            layer=layer,
            values=values,
            gene_column=gene_column,
            copy=False,
            _source=source,
        )
        write_h5ad(adata, out)
        return adata

    findings = Findings()
    with opened(path, layer) as stream:
        match = reference.match_genes(stream.genes, source, gene_column)
        kind = stream.kind_of_values(values, findings)
        warn(findings.warnings)
        mapped = reference.map_blocks(stream.blocks(kind), match, source, align)
    shell, layers = stream.shell, {}
    mapped.add_to(shell, as_batch, key_added)
    if as_batch is not None:
        if layer == "raw":  # a layer has the genes of X
            match = reference.match_genes(shell.var, source, gene_column)
        shell.var[CORRECTED] = match.positions >= 0
        layers[CORRECTED] = reference.corrected_blocks(mapped.embedding, as_batch, match)
    write_extended(path, out, shell, layers)
    return shell
