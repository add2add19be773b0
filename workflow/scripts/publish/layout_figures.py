"""Draw every method's layout, in each colouring that the rule asks for."""

from sida.pipeline import store
from sida.pipeline.job import job
from sida.pipeline.types import load_types
from sida.report.figures import scatter, style

with job(snakemake):
    obs, types = load_types(snakemake.input.cells, snakemake.input.fit)
    obs["type"] = types.cells["type"].array
    points = map(store.load_embedding, snakemake.input.layouts)
    layouts = dict(zip(snakemake.params.methods, points, strict=True))
    for output, paths in snakemake.output.items():
        if (column := output.removeprefix("by_")) not in obs:
            style.save(style.notice(f"No {column} was named."), paths)
            continue
        heading = f"{style.LAYOUT_TITLES[snakemake.wildcards.kind]}, by {column}"
        colours = types.palette if column == "type" else style.palette(obs[column].unique())
        style.save(scatter.grid(layouts, obs[column].to_numpy(dtype=str), colours, heading), paths)
