"""Test what the condition changed, with samples as the replicates."""

from sida.benchmark.enrichment import read_gmt
from sida.changes.study import changes, comparisons_of
from sida.io.h5ad import write_h5ad
from sida.io.tables import write_tsv
from sida.pipeline import atlas, store
from sida.pipeline.job import job
from sida.report.figures import changes as figures
from sida.report.figures import style

with job(snakemake):
    given, params, out = snakemake.input, snakemake.params, snakemake.output
    cells = store.load_cells(given.cells)
    result = changes(
        cells.expression,
        atlas.tested_types(cells, given.fit if params.labels == "inferred" else ""),
        comparisons_of(cells.expression.design, params.trend),
        store.load_embedding(given.fit) if given.fit else None,
        read_gmt(params.gene_sets) if params.gene_sets else (),
        params.seed,
    )
    write_h5ad(result.pseudobulk, out.pseudobulk)
    for name, table in result.tables.items():
        write_tsv(table, out[name])
    layout = store.load_embedding(given.layout[0]) if given.layout else None
    for name, figure in figures.every(result, layout).items():
        style.save(figure, out[f"{name}_figure"])
