"""Label new cells from the saved reference, and draw them on its UMAP."""

from sida.core.messages import door
from sida.model.reference import Reference
from sida.model.reference.query import map_file
from sida.pipeline import store
from sida.pipeline.job import job
from sida.pipeline.types import load_types
from sida.report.figures import queries, style

with job(snakemake), door("query"):
    files, reference = snakemake.input, Reference.load(snakemake.input.reference)
    mapped = map_file(reference, out=snakemake.output.cells, **snakemake.params.options)
    colours = load_types(files.cells, files.fit)[1].palette
    atlas, own = store.load_embedding(files.umap), mapped.obsm["X_umap"]
    figure = queries.on_reference(snakemake.wildcards.query, atlas, own, mapped.obs, colours)
    style.save(figure, snakemake.output.figure)
