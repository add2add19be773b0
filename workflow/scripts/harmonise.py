"""Join the data sets."""

import json

import pandas as pd

from sida.core.files import write_text
from sida.core.findings import Findings
from sida.harmonise.collection import load_collection
from sida.io.h5ad import write_h5ad
from sida.io.tables import write_tsv
from sida.pipeline.job import job
from sida.pipeline.sources import source_checksums, sources_of

with job(snakemake):
    sources = sources_of(snakemake.params.sources)
    collection, ledger = load_collection(sources, findings := Findings())
    write_tsv(pd.DataFrame({"message": findings.caveats}), snakemake.output.caveats)
    write_h5ad(collection, snakemake.output.cells)
    write_tsv(ledger.frame(), snakemake.output.ledger)
    write_text(snakemake.output.checksums, json.dumps(source_checksums(sources), indent=2))
