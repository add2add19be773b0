"""Record what a collection's results were made from."""

import json

from sida.core.files import write_text
from sida.pipeline.job import job
from sida.pipeline.provenance import provenance

with job(snakemake):
    record = provenance(
        snakemake.params.study,
        snakemake.input.checksums,
        snakemake.params.envs,
        snakemake.input.fits,
    )
    write_text(snakemake.output[0], json.dumps(record, indent=2, ensure_ascii=False))
