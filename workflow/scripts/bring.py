"""Take a user's embedding from the data sets."""

from sida.core.fit import Result
from sida.harmonise.collection import load_collection
from sida.pipeline import store
from sida.pipeline.job import job
from sida.pipeline.sources import sources_of

with job(snakemake):
    key = snakemake.params.key
    collection, _ = load_collection(sources_of(snakemake.params.sources, embeddings=(key,)))
    store.save_results(snakemake.output[0], [Result(collection.obsm[key])])
