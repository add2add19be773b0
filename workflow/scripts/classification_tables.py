"""Score every classifier on every split."""

from typing import TYPE_CHECKING

from sida.classification import summary
from sida.classification.outcome import load_outcomes
from sida.classification.splits import load_split
from sida.io.tables import write_tsv
from sida.pipeline import store
from sida.pipeline.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    cells = store.load_cells(snakemake.input.cells)
    splits = [load_split(path) for path in snakemake.input.splits]
    outcomes = [outcome for path in snakemake.input.outcomes for outcome in load_outcomes(path)]
    write_tsv(summary.classification_table(cells, splits, outcomes), snakemake.output.scores)
    write_tsv(summary.type_table(cells, splits, outcomes), snakemake.output.by_type)
