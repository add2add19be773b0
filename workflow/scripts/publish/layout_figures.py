"""Draw every method's layout, by type and by batch."""

from sida.pipeline import store
from sida.pipeline.job import job
from sida.report.figures import scatter, style

with job(snakemake):
    obs = store.load_obs(snakemake.input.cells)
    layouts = dict(
        zip(
            snakemake.params.methods,
            map(store.load_embedding, snakemake.input.layouts),
            strict=True,
        )
    )
    name = style.LAYOUT_TITLES[snakemake.wildcards.kind]
    types, batches = (obs[column].to_numpy(dtype=str) for column in ("label", "batch"))
    style.save(
        scatter.grid(layouts, types, style.palette(obs["cell_type"]), f"{name}, by cell type"),
        snakemake.output.by_type,
    )
    style.save(
        scatter.grid(layouts, batches, style.palette(batches), f"{name}, by batch"),
        snakemake.output.by_batch,
    )
