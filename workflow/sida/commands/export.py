"""Write an atlas in the CELLxGENE schema."""

import argparse
from pathlib import Path

from sida.commands import options
from sida.core.errors import InputError, warn
from sida.export import FIELDS

ATLAS = "integrated.h5ad"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="DIR_OR_FILE", help="the results, or an h5ad")
    parser.add_argument("--cellxgene", action="store_true", required=True, help="the schema")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="OUT.h5ad")
    parser.add_argument("--title", metavar="TEXT", help="as CELLxGENE is to show it")
    parser.add_argument("--label", metavar="COL", help="the cell types (default: inferred_term)")
    parser.add_argument("--keep", metavar="RULE", help="only these cells, as in 'dataset!=smith'")
    parser.add_argument("--layer", help="where the raw counts are (default: found in the file)")
    parser.add_argument("--values", choices=["counts"], help="round estimated counts")
    parser.add_argument("--gene-column", metavar="COL", help="the genes' column of symbols")
    group = parser.add_argument_group("what only you know, each as a value or a column's name")
    group.add_argument("--metadata", metavar="FILE", help="a table of these, by batch or data set")
    for field, (_, what) in FIELDS.items():
        group.add_argument(f"--{field.replace('_', '-')}", metavar="TEXT", help=what)


def _atlas(path: Path) -> Path:
    if not path.is_dir() or path.suffix == ".zarr":
        return path
    found = [each for under in ("", "*/", "results/*/") for each in path.glob(under + ATLAS)]
    if len(found) != 1:
        raise InputError(
            f"{path}: it has {len(found) or 'no'} files named {ATLAS}. Name the atlas."
        )
    return found[0]


def run(arguments: argparse.Namespace) -> None:
    path, out = _atlas(arguments.input), arguments.output
    if out.suffix != ".h5ad":
        raise InputError(f"{out}: CELLxGENE takes h5ad files. End the name with .h5ad.")
    ledger = out.with_suffix(".ledger.tsv")
    options.guard(arguments, [out, ledger], path, arguments.metadata)

    from sida.core.files import together
    from sida.core.findings import Findings
    from sida.export.cellxgene import cellxgene
    from sida.io.h5ad import write_h5ad
    from sida.io.readers import read_cells
    from sida.io.tables import write_tsv

    given = {name: text for name, text in vars(arguments).items() if isinstance(text, str)}
    made = cellxgene(read_cells(path), str(path), given, found := Findings())
    with together():
        write_h5ad(made, out, {"compression": "gzip"})
        write_tsv(found.ledger.frame(), ledger)
    warn(found.warnings)
    print(f"{out}: {made.n_obs:,} cells and {made.n_vars:,} genes. {ledger} lists every change.")
