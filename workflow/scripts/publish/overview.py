"""Tabulate and draw the atlas's types: their tree, labels, markers, shares and mixing."""

from sida.io.tables import write_tsv
from sida.pipeline import store
from sida.pipeline.job import job
from sida.pipeline.types import load_types
from sida.report.figures import style
from sida.report.figures import types as figures
from sida.report.mixing import mixing

with job(snakemake):
    files, out = snakemake.input, snakemake.output
    obs, types = load_types(files.cells, files.fit)
    every = store.load_cells(files.cells).expression.all_genes
    markers = types.markers(every.matrix, every.measured)
    embeddings = zip(
        snakemake.params.methods, map(store.load_embedding, files.embeddings), strict=True
    )
    write_tsv(types.labels, out.labels)
    write_tsv(markers.table, out.markers)
    write_tsv(composition := types.composition(obs["batch"].array), out.composition)
    write_tsv(mixing(embeddings, obs, types.cells["type"].array), out.mixing)
    for draw, paths in ((figures.tree, out.tree_figure), (figures.labels, out.labels_figure)):
        drawn = draw(types).figure.figure if types.parents else style.notice("No cell has a type.")
        style.save(drawn, paths)
    style.save(figures.markers(markers, types), out.markers_figure)
    style.save(figures.composition(composition, types.palette), out.composition_figure)
