"""Find every problem with the input."""

from sida.core.files import write_text
from sida.pipeline.job import job
from sida.pipeline.preflight import check_study

with job(snakemake):
    findings = check_study(snakemake.params.inputs)
    print(findings.text())
    findings.raise_errors()
    write_text(snakemake.output[0], findings.text())
