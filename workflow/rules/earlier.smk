# Before the first job, files that would be lost or mistaken for this run's are moved aside.
import sys
import time
from types import SimpleNamespace

from snakemake.io import IOFile


def in_the_way(results, named_inputs):
    """Those that a job is about to replace although no job made them so, and outdated results."""
    dag, made = workflow.dag, workflow.persistence.rule
    wanted = {str(file): job for job in dag.jobs for file in job.output}
    kept = {*wanted, *map(str, rules.all.input)}
    outputs = [file for rule in workflow.rules for file in rule.output]
    collection = Path(results).name
    fixed = {str(file).replace("{collection}", collection) for file in outputs}
    for folder in ("", "tables", "figures", "queries"):
        for path in sorted(Path(results, folder).glob("*.*")):
            name, is_input = str(path), path.resolve() in named_inputs
            if name in wanted and dag.needrun(wanted[name]):
                if is_input:
                    raise WorkflowError(f"{path}: a result would replace this input. Move it.")
                if not made(IOFile(name)) or (
                    path == results / LABELS and has_edits(Path(results))
                ):
                    yield path
            elif f"{results}report.html" in wanted and name not in kept and not is_input:
                if name in fixed or made(IOFile(name)):
                    yield path


def move_aside():
    for name, options in STUDIES.items():
        results, wildcards = RESULTS.format(collection=name), SimpleNamespace(collection=name)
        inputs = source_files(wildcards) + contents.query_files(options["queries"].values())
        folder = Path(results, "earlier", time.strftime("%Y-%m-%d_%H%M%S"))
        for path in list(in_the_way(results, {file.resolve() for file in inputs})):
            (new := folder / path.relative_to(results)).parent.mkdir(parents=True, exist_ok=True)
            path.rename(new)
            print(f"sida: {path} is not of this run, and is now {new}.", file=sys.stderr)


onstart:
    move_aside()
