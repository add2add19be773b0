"""Options and guards that several subcommands share."""

import argparse
from pathlib import Path
from typing import Any

from sida.core.errors import InputError
from sida.core.messages import choices
from sida.core.outputs import guard_outputs
from sida.io.beside import read_with
from sida.io.sheet import LISTS, READING

INPUT = "h5ad, zarr, 10x, Matrix Market, loom, h5mu, R, or a table"
CELL_COLUMNS = ("batch", "label", "condition", "sample", "study")
KEYWORDS = {name: f"{name}_key" for name in CELL_COLUMNS} | {"labels": "label_table"}
KEYWORDS |= {"covariate": "covariate_key"}
ALIKE: tuple[str, ...] = ("baseline", "tissue", "layer", "values", "gene_column", "orthologues")
ALIKE += ("key_added", "as_batch", "align", "method", "seed", "umap", "device")
KEYWORDS |= {name: name for name in ALIKE}
"""The options that the Python API takes, and what it calls each."""


def add_results(parser: argparse.ArgumentParser) -> None:
    """Of the commands that write the cells with an embedding."""
    kinds = "an h5ad file, or with .csv or .tsv the cells' table"
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="OUT", help=kinds)
    parser.add_argument("--key-added", metavar="KEY", help="in obsm (default: X_<method>)")
    parser.add_argument(
        "--as-batch",
        metavar="NAME",
        help="add the layer 'corrected': expression as the atlas's batch NAME would measure it",
    )


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the input")
    group.add_argument(
        "--format",
        choices=["h5ad", "zarr", "10x_h5", "loom", "h5mu", "mtx", "table", "r", "npz"],
        help="of the input (default: told by its content and name)",
    )
    group.add_argument(
        "--layer", help="where expression is: a layer's name or raw (default: X, or the counts)"
    )
    group.add_argument(
        "--values",
        default="auto",
        choices=["auto", "counts", "per_million", "normalised", "log", "log2", "log10"],
        help="what the values are (default: decided from the matrix)",
    )
    group.add_argument("--gene-column", metavar="COL", help="the genes' column of symbols")
    group.add_argument("--cell-table", metavar="FILE", help="batches and labels, joined by cell id")
    for name in ("genes", "barcodes"):
        group.add_argument(
            f"--{name}", metavar="FILE", help="that list of a .mtx file, if not beside it"
        )
    group.add_argument(
        "--orientation",
        default="auto",
        choices=["auto", "genes_by_cells", "cells_by_genes"],
        help="of a CSV or TSV matrix (default: decided from the names)",
    )


def reading(arguments: argparse.Namespace) -> dict[str, Any]:
    """Keywords for `read_cells`."""
    given = {key: getattr(arguments, key) for key in READING}
    if "study" in arguments:
        named = (getattr(arguments, name, None) for name in CELL_COLUMNS[1:])
        several = [*(arguments.batch or ()), *(getattr(arguments, "covariate", None) or ())]
        given |= {"slot": arguments.layer, "cell_columns": [*several, *named]}
    return {key: value for key, value in given.items() if value not in (None, "auto")}


def declared(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those of `KEYWORDS` that the command has, for the function that does its work."""
    return {key: getattr(arguments, name) for name, key in KEYWORDS.items() if name in arguments}


def add_file_or_config(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("input", nargs="?", metavar="IN", help="one file of cells")
    source.add_argument("--config", type=Path, metavar="FILE", help="a workflow config")
    parser.add_argument("--collection", metavar="NAME", help="only this one of the config's")
    add_columns(parser, required=False)
    add_reading(parser)


def add_columns(parser: argparse.ArgumentParser, required: bool, design: bool = True) -> None:
    """Without `design` there is no condition, and so labels are required."""
    parser.add_argument(
        "--batch",
        action="append",
        required=required,
        metavar="COL",
        help="a column of batches to remove; repeat it for several, such as technology and donor",
    )
    parser.add_argument(
        "--label",
        required=not design,
        metavar="COL",
        help="the column of cell types; missing is unlabelled",
    )
    parser.add_argument("--study", metavar="COL", help="whose labels these are, in a joined file")
    parser.add_argument("--tissue", metavar="NAME", help="such as pancreas, to read the labels by")
    if design:
        parser.add_argument("--condition", metavar="COL", help="a treatment or disease to keep")
        parser.add_argument(
            "--sample", metavar="COL", help="the biological replicate (default: a lone --batch)"
        )
        parser.add_argument(
            "--baseline", metavar="NAME", help="the condition that the others are compared with"
        )


def add_covariates(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--covariate",
        action="append",
        metavar="COL",
        help="a column that the tests adjust for, such as age or sex; repeat it for several",
    )


def chosen_studies(arguments: argparse.Namespace) -> dict[str, Any]:
    """The collections that `add_file_or_config`'s options ask for: none, if they name a file."""
    path, name = arguments.config, arguments.collection
    if not path:
        if name:
            raise InputError("--collection goes with --config. Leave it out for one file.")
        return {}
    for option in (*KEYWORDS, *READING):
        if getattr(arguments, option, None) not in (None, "auto"):
            raise InputError(
                f"--{option.replace('_', '-')} is for one file. With --config, leave it out: the "
                "sample sheet or the config says it."
            )
    from sida.pipeline import config

    studies = config.studies(config.load(path), str(path))
    if name and name not in studies:
        raise InputError(f"{path}: there is no collection {name!r}. {choices(name, studies)}")
    return {name: studies[name]} if name else studies


def count(text: str, lowest: int = 1) -> int:
    if not (text.isdecimal() and lowest <= int(text) < 2**31):
        raise argparse.ArgumentTypeError(f"must be a whole number from {lowest} to {2**31 - 1}")
    return int(text)


def guard(
    arguments: argparse.Namespace, outputs: list[Path | None], *inputs: str | Path | None
) -> None:
    """Every file that these inputs stand for counts, such as the lists beside a matrix."""
    named = [*inputs, *(getattr(arguments, key, None) for key in (*LISTS, "labels"))]
    paths = (Path(str(path).partition("::")[0]) for path in named if path)
    guard_outputs(outputs, [each for path in paths for each in read_with(path)])
