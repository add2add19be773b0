"""Tabulate what was made of the labels, as a table to edit too, and what differs from last time."""

from pathlib import Path

import pandas as pd

from sida.core.findings import Findings
from sida.core.fit import Result
from sida.io.tables import write_tsv
from sida.labels import rounds
from sida.labels.table import read_label_table
from sida.pipeline import atlas, store
from sida.pipeline.job import job

with job(snakemake):
    (fit,), out = store.load_results(snakemake.input.fit, "embedding"), snakemake.output
    obs = store.load_obs(snakemake.input.cells).assign(**fit.annotations)
    write_tsv(atlas.doubted_labels(obs, snakemake.input.fit), out.doubted)
    for name in ("label_types", "tree", "related_types", "populations"):
        write_tsv(fit.tables[name], out[name])

    given = read_label_table(snakemake.params.labels or None, Findings())
    table = rounds.conclusions(obs.set_index("barcode"), fit.tables, given)
    write_tsv(table, out.labels)
    write_tsv(table, out.as_written)

    # It is no output, as Snakemake removes those before the job starts.
    memory, last = Path(out.as_written).with_name("last_run.npz"), None
    if memory.exists():
        (earlier,) = store.load_results(memory)
        cells = pd.DataFrame(earlier.annotations).set_index("cell")
        last = cells["inferred_label"], earlier.tables["tree"]
    obs.index = pd.util.hash_array(obs.index.to_numpy(dtype=object), categorize=False)
    write_tsv(rounds.since_last_run(last, obs, fit.tables["tree"]), out.changes)
    notes = {"cell": obs.index, "inferred_label": fit.annotations["inferred_label"]}
    store.save_results(memory, [Result(annotations=notes, tables={"tree": fit.tables["tree"]})])
