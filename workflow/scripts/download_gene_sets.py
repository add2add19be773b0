"""Fetch and verify a GMT file that the config gives by URL."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from sida.core.files import write_text
from sida.io.download import fetch_all
from sida.io.sheet import Dataset, Location
from sida.pipeline.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    params = snakemake.params
    wanted = Dataset("gene sets", Location.parse(params.url, params.checksum))
    write_text(snakemake.output[0], json.dumps(fetch_all([wanted], Path(params.cache)), indent=2))
