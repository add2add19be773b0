"""Fetch and verify the files that a sample sheet gives by URL."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from sida.core.files import write_text
from sida.io.download import fetch_all
from sida.io.sheet import read_samples
from sida.pipeline.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    digests = fetch_all(read_samples(snakemake.params.samples), Path(snakemake.params.cache))
    write_text(snakemake.output[0], json.dumps(digests, indent=2))
