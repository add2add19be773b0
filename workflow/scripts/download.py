"""Fetch and verify files that are given by URL."""

import json
from pathlib import Path

from sida.core.files import write_text
from sida.io.download import fetch_all
from sida.io.sheet import Location
from sida.pipeline.job import job

with job(snakemake):
    places = [Location(url, checksum=checksum) for url, checksum in snakemake.params.urls]
    digests = fetch_all(places, Path(snakemake.params.cache))
    write_text(snakemake.output[0], json.dumps(digests, indent=2))
