"""Find every problem with the input, each with its fix."""

import argparse
from pathlib import Path

from sida.commands import options
from sida.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_file_or_config(parser)
    options.add_covariates(parser)
    parser.add_argument("--labels", type=Path, metavar="FILE", help="a label table to apply first")


def run(arguments: argparse.Namespace) -> None:
    studies = options.chosen_studies(arguments)

    from sida.pipeline.contents import inputs
    from sida.pipeline.preflight import check_file, check_study

    checked = {
        f"{arguments.config}, collection {name}": check_study(inputs(study))
        for name, study in studies.items()
    }
    if not studies:
        path, declared = arguments.input, options.declared(arguments)
        checked[path] = check_file(path, options.reading(arguments), **declared)
    for title, findings in checked.items():
        print(f"== {title}\n\n{findings.text()}")
    if errors := [error for findings in checked.values() for error in findings.errors]:
        more = f" ({len(errors) - 1:,} more in the list of errors.)" if len(errors) > 1 else ""
        raise InputError(errors[0] + more)
