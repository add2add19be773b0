"""Test what a condition changed in each type: genes, abundance and states."""

import argparse
from functools import partial
from pathlib import Path

from sida.commands import options
from sida.core.errors import InputError, warn
from sida.core.outputs import check_writable

OWN = ("trend", "formula", "contrast", "level", "use_rep", "gene_sets", "threads")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="IN", help=options.INPUT)
    add("--sample", required=True, metavar="COL", help="the biological replicate")
    add("--condition", required=True, metavar="COL", help="the treatment or disease")
    add("--label", required=True, metavar="COL", help="the column of cell types or clusters")
    add("-o", "--output", required=True, type=Path, metavar="DIR", help="a new or empty folder")
    add("--baseline", metavar="NAME", help="the condition that the others are compared with")
    options.add_covariates(parser)
    add("--batch", action="append", metavar="COL", help="a technical column to compare within")
    add("--study", metavar="COL", help="the studies of a joined file")
    add(
        "--trend",
        action=argparse.BooleanOptionalAction,
        help="test the conditions as a trend (default: if the column is numeric or ordered)",
    )
    add("--formula", help="a design of your own, such as '~ sex * condition'")
    add(
        "--contrast",
        nargs="+",
        metavar="WORD",
        help="with --formula: COLUMN TESTED BASELINE, a coefficient's name, or a weight for each",
    )
    add("--level", type=options.count, metavar="N", help="depth in the tree; 1 is the broadest")
    add("--use-rep", metavar="KEY", help="the embedding for states (default: sida integrate's)")
    add("--gene-sets", type=Path, metavar="GMT", help="sets to test among the changed genes")
    add("--labels", type=Path, metavar="FILE", help="a label table to apply first")
    add("--tissue", metavar="NAME", help="such as pancreas, to read the labels by")
    add("--seed", type=partial(options.count, lowest=0), default=0, metavar="N")
    add("--threads", type=options.count, metavar="N", help="default: OMP_NUM_THREADS, or all cores")
    options.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    check_writable(folder := arguments.output, folder=True)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: it is not empty. Choose a new folder, or remove this one.")
    options.guard(arguments, [folder / "pseudobulk.h5ad"], arguments.input)

    from sida.changes.api import compare
    from sida.core.files import together
    from sida.core.findings import Findings
    from sida.io.readers import read_cells
    from sida.report.figures import changes as figures
    from sida.report.figures import style

    adata = read_cells(
        arguments.input, findings=(found := Findings()), **options.reading(arguments)
    )
    warn(found.warnings)
    given = options.declared(arguments) | {name: getattr(arguments, name) for name in OWN}
    given["covariate_keys"] = given.pop("covariate_key")
    result = compare(adata, **given, _source=arguments.input)
    with together():
        result.write(folder)
        for name, figure in figures.every(result, adata.obsm.get("X_umap")).items():
            style.save(figure, [folder / "figures" / f"{name}.{kind}" for kind in ("png", "pdf")])
    print(f"{result}\nTables and figures: {folder}")
