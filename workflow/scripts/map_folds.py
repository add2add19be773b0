"""Label each left-out batch by one route."""

from itertools import repeat

from sida.benchmark.holdouts import folds, for_mapping
from sida.benchmark.mapping.routes import Fold, mapping_table
from sida.core.fit import Result
from sida.io.tables import write_tsv
from sida.model.reference import Reference
from sida.pipeline import store
from sida.pipeline.job import job
from sida.pipeline.tables import tagged

with job(snakemake):
    params, fitted = snakemake.params, snakemake.input.fit
    cells = for_mapping(store.load_cells(snakemake.input.cells), params.sample)
    results = store.load_results(fitted) if fitted else repeat(Result())
    saved = map(Reference.load, store.saved_references(fitted)) if params.saved else repeat(None)
    parts = zip(folds(cells, params.seed, params.queries), results, saved, strict=False)
    each = (Fold(holdout, result.embedding, reference) for holdout, result, reference in parts)
    table = mapping_table(cells, params.route, each, **params.ingest)
    write_tsv(tagged(table, method=snakemake.wildcards.method), snakemake.output[0])
