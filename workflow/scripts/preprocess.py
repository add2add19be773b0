"""Reduce a collection once, for all methods and whatever its label table says."""

from pathlib import Path
from tempfile import TemporaryDirectory

from sida.core.measured import ALL_GENES
from sida.harmonise.collection import load_collection
from sida.io.h5ad import write_h5ad
from sida.pipeline import store
from sida.pipeline.job import job
from sida.pipeline.sources import sources_of

with job(snakemake), TemporaryDirectory(dir=Path(snakemake.output.cells).parent) as spill:
    out = snakemake.output
    collection, _ = load_collection(sources_of(snakemake.params.sources, spill=Path(spill)))
    for slot in (collection.obsm, collection.uns):  # no fit reads them
        slot.pop(ALL_GENES, None)
    write_h5ad(collection, out.cells)
    store.save_reductions(out.reductions, store.load_cells(out.cells).expression)
