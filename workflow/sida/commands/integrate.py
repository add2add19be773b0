"""Integrate the batches of one file."""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import Any

from sida.commands import cluster, options
from sida.commands.summary import print_populations
from sida.methods import catalogue


def setting(text: str) -> tuple[str, Any]:
    key, _, value = text.partition("=")
    try:
        return key, int(value) if value.isdecimal() else float(value)
    except ValueError:
        return key, {"true": True, "false": False}.get(value.lower(), value)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help=options.INPUT)
    options.add_columns(parser, required=True)
    options.add_results(parser)
    parser.add_argument(
        "--method",
        default=catalogue.DEFAULT,
        metavar="NAME",
        help=f"{', '.join(catalogue.methods())} (default: %(default)s)",
    )
    parser.add_argument("--seed", type=partial(options.count, lowest=0), default=0, metavar="N")
    parser.add_argument("--model", type=Path, metavar="FILE", help="save a reference for sida map")
    parser.add_argument("--umap", action="store_true", help="add X_umap, to the reference too")
    parser.add_argument("--labels", type=Path, metavar="FILE", help="a label table to apply first")
    parser.add_argument(
        "--set",
        type=setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change one of the method's settings",
    )
    parser.add_argument(
        "--threads", type=options.count, metavar="N", help="default: OMP_NUM_THREADS, or all cores"
    )
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])
    options.add_reading(parser)
    cluster.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    catalogue.method(arguments.method).configured(dict(arguments.set))
    options.guard(arguments, [arguments.output, arguments.model], arguments.input)

    from sida.api import integrate
    from sida.core.files import free_path, together, write_text
    from sida.core.findings import Findings
    from sida.core.parallel import available, using
    from sida.io.readers import read_cells
    from sida.io.rewrite import Rewriter
    from sida.io.tables import tsv_text

    findings = Findings()
    adata = read_cells(arguments.input, findings=findings, **options.reading(arguments))
    rewriter, threads = Rewriter(arguments.input, adata), arguments.threads or available()
    with cluster.connected(arguments), using(threads), together():
        integrate(
            adata,
            **options.declared(arguments),
            settings=dict(arguments.set),
            model=arguments.model,
            threads=threads,
            _source=arguments.input,
            _findings=findings,
            _lazy=True,
        )
        rewriter.write(arguments.output)
        record = adata.uns["sida"][run := arguments.key_added or arguments.method]
        if "labels" in record:
            stem, text = arguments.output.name.removesuffix(".gz"), tsv_text(record["labels"])
            table = arguments.output.with_name(stem).with_suffix(".labels.tsv")
            write_text(table := free_path(table, text.encode()), text)
    if "labels" in record:
        print_populations(record["populations"], f"uns['sida'][{run!r}]")
        print(
            f"To correct the labels, edit {table}, and run again with it as --labels.",
            file=sys.stderr,
        )
