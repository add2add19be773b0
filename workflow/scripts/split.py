"""Choose the training, validation and test cells of one level of confounding."""

from typing import TYPE_CHECKING

from sida.classification.splits import make_split, save_split
from sida.mapping.folds import chosen_batches
from sida.pipeline import store
from sida.pipeline.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    params, cells = snakemake.params, store.load_cells(snakemake.input.cells)
    largest = chosen_batches(
        cells, "all" if isinstance(params.test, int) else params.test, "classification.test"
    )
    if isinstance(params.test, int):
        largest = [name for name in largest if name not in params.validation][: params.test]
    split = make_split(cells, largest, params.validation, snakemake.wildcards.split, params.bits)
    print(split.note or f"{split.reached:.3f} bits in {len(split.train)} training cells")
    save_split(split, snakemake.output[0])
