"""Take a user's embedding from the data sets."""

from typing import TYPE_CHECKING

from sida.harmonise.collection import load_collection
from sida.pipeline import store
from sida.pipeline.job import job
from sida.pipeline.sources import sources_of

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    key = snakemake.params.key
    collection, _ = load_collection(sources_of(snakemake.params.sources, embeddings=(key,)))
    ids = collection.obs_names.to_numpy(dtype=str)
    store.save_arrays(snakemake.output[0], {"cell_ids": ids, "embedding": collection.obsm[key]})
